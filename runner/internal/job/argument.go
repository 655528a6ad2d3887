package job

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

const (
	pointerBytes = 8
	maxParams    = 1 << 16 // more than CUDA allows, which the launch's own check reports
)

func (p *planner) arguments(given []argument, kernel *sim.Signature, s *step) error {
	if len(given) != len(kernel.Params) {
		var types []string
		for _, param := range kernel.Params {
			types = append(types, describe(param))
		}
		return fmt.Errorf("%s takes %d arguments (%s), but args has %d", kernel.Name, len(types), strings.Join(types, ", "), len(given))
	}
	if kernel.ParamBytes > maxParams {
		return fmt.Errorf("%s has %d bytes of parameters, which is more than CUDA allows", kernel.Name, kernel.ParamBytes)
	}
	s.Launch.Params = make([]byte, kernel.ParamBytes)
	for i, param := range kernel.Params {
		var err error
		switch a := given[i]; {
		case param.Array && a.fields == nil:
			err = errors.New(`give its fields, like [{ s32 = 4 }, { ptr = "x" }]`)
		case param.Array:
			err = p.fields(a.fields, param, s)
		default:
			err = p.scalar(a, param.Type, param.Offset, s)
		}
		if err != nil {
			return fmt.Errorf("argument %d of %s, a %s: %w", i+1, kernel.Name, describe(param), err)
		}
	}
	return nil
}

func describe(param sim.Param) string {
	if param.Array {
		return fmt.Sprintf("struct of %d bytes", param.Size)
	}
	return param.Type
}

// fields lays a struct out as C does.
func (p *planner) fields(fields []argument, param sim.Param, s *step) error {
	offset, widest := 0, 1
	roundUp := func(unit int) { offset = (offset + unit - 1) / unit * unit }
	for _, field := range fields {
		if strings.EqualFold(field.typ, "ptr") {
			field.typ = "u64"
		}
		e, known := elementNamed(field.typ)
		if !known {
			return fmt.Errorf("%q is not a type%s", field.typ, input.Suggest(field.typ, append(elementNames(), "ptr")))
		}
		roundUp(e.Size)
		if offset+e.Size > param.Size {
			return errors.New("its fields take more than that")
		}
		if err := p.scalar(field, field.typ, param.Offset+offset, s); err != nil {
			return err
		}
		offset, widest = offset+e.Size, max(widest, e.Size)
	}
	roundUp(widest)
	if offset != param.Size {
		return fmt.Errorf("its fields take %d bytes", offset)
	}
	return nil
}

func (p *planner) scalar(a argument, typ string, offset int, s *step) error {
	e, known := elementNamed(typ)
	switch {
	case !known:
		return errors.New("a job cannot give a value of that type")
	case a.fields != nil:
		return errors.New("it is not a struct")
	case a.buffer != "" && (e.Size != pointerBytes || e.Kind == 'f'):
		return fmt.Errorf("it is not a pointer, so it cannot be %q", a.buffer)
	case a.buffer != "":
		index, displacement, err := p.address(a.buffer)
		if err != nil {
			return err
		}
		a.number, s.Pointers = integer(displacement), append(s.Pointers, pointer{offset, index})
	case a.number.IsFloat && strings.HasPrefix(typ, "b") && e.Size > 1:
		e.Kind = 'f'
	case a.number.Float < 0 && e.Kind == 'u':
		e.Kind = 'i' // nvcc declares signed parameters as unsigned
	}
	copy(s.Launch.Params[offset:], e.append(nil, a.number))
	return e.check(a.number)
}

// address reads "name" or "name+N", where N counts elements.
func (p *planner) address(text string) (buffer int, bytes int64, err error) {
	name, after, displaced := strings.Cut(text, "+")
	name = strings.TrimSpace(name)
	buffer = slices.Index(p.bufferNames(), name)
	if buffer < 0 {
		return 0, 0, fmt.Errorf("there is no buffer %q%s", name, input.Suggest(name, p.bufferNames()))
	}
	if !displaced {
		return buffer, 0, nil
	}
	b := p.Buffers[buffer]
	elements, err := strconv.ParseInt(strings.TrimSpace(after), 10, 64)
	if err != nil || elements < 0 || elements > b.count() {
		return 0, 0, fmt.Errorf("%q is not within the %d elements of %s", text, b.count(), name)
	}
	return buffer, elements * int64(b.Element.Size), nil
}
