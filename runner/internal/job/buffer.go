package job

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/input"
)

const maxDimensions = 32

var bufferName = regexp.MustCompile(`^[\pL\pN_$]+$`)

type buffer struct {
	Name     string       `cbor:"name"`
	Element  Element      `cbor:"element"`
	Shape    []int64      `cbor:"shape"`
	Module   *int         `cbor:"module,omitempty"` // that has a variable of this name
	Contents Contents     `cbor:"contents"`
	Expect   *Expectation `cbor:"expect,omitempty"`
	Save     bool         `cbor:"save,omitempty"`
	SaveAs   string       `cbor:"save_as,omitempty"` // absolute
}

func (b *buffer) count() int64 { return volume(b.Shape) }

func (b *buffer) bytes() int64 { return b.count() * int64(b.Element.Size) }

func (p *planner) bufferNames() (names []string) {
	for _, b := range p.Buffers {
		names = append(names, b.Name)
	}
	return names
}

func (p *planner) addBuffer(t *bufferTable) (err error) {
	b := &buffer{Name: t.Name, Shape: t.Shape, Contents: t.Contents, Expect: t.Expect, Save: t.Save}
	var known bool
	b.Element, known = elementNamed(t.Type)
	switch {
	case !bufferName.MatchString(t.Name):
		return errors.New("it needs a name of letters, digits and underscores")
	case slices.Contains(p.bufferNames(), t.Name):
		return errors.New("another buffer has that name")
	case t.Type != "" && !known:
		return fmt.Errorf("%q is not a type%s", t.Type, input.Suggest(t.Type, elementNames()))
	case t.Count != nil && t.Shape != nil:
		return errors.New("give count or shape, not both")
	case t.Count != nil:
		count, whole := t.Count.whole()
		b.Shape = []int64{count}
		if !whole {
			return fmt.Errorf("its count %v is not a whole number", t.Count)
		}
	case t.Shape == nil && t.Values != nil:
		b.Shape = []int64{int64(len(t.Values))}
	}
	if t.SaveAs != "" {
		b.SaveAs, err = filepath.Abs(input.Beside(p.document.Name, t.SaveAs))
		if err != nil {
			return err
		}
	}
	if err := p.checkContents(b, &b.Contents); err != nil {
		return err
	}
	if err := p.checkExpectation(b); err != nil {
		return fmt.Errorf("expect: %w", err)
	}
	p.Buffers = append(p.Buffers, b)
	if t.Variable {
		return p.findVariable(b)
	}
	return nil
}

func (p *planner) checkExpectation(b *buffer) error {
	switch e := b.Expect; {
	case e == nil:
		return nil
	case e.ways() == 0:
		return errors.New("give one of file, fill, values, ramp and random")
	case !(e.RelativeTolerance >= 0 && e.AbsoluteTolerance >= 0):
		return errors.New("a tolerance cannot be negative")
	}
	return p.checkContents(b, &b.Expect.Contents)
}

func (p *planner) checkContents(b *buffer, c *Contents) error {
	if c.File != "" {
		c.File = input.Beside(p.document.Name, c.File)
		if err := b.agreeWith(c.File); err != nil {
			return err
		}
	}
	free := int64(p.gpu.DRAM.Size)
	for _, earlier := range p.Buffers {
		free -= earlier.bytes()
	}
	switch {
	case b.Element.Kind == 0:
		return errors.New(`it needs a type, such as type = "f32"`)
	case b.Shape == nil:
		return errors.New("it needs a count or a shape")
	case b.count() == 0 || len(b.Shape) > maxDimensions || slices.ContainsFunc(b.Shape, func(n int64) bool { return n < 0 }):
		return fmt.Errorf("its shape %v must have at most %d dimensions, each at least 1", b.Shape, maxDimensions)
	case b.count() < 0 || b.bytes() > free:
		return fmt.Errorf("%v elements of %v, with the buffers before it, do not fit in the %v of %s (dram.size)", b.Shape, b.Element, p.gpu.DRAM.Size, p.gpu.Name)
	}
	return c.check(b.Element, b.count())
}

// agreeWith takes a type and a shape from a file where the buffer has none, and otherwise checks them.
func (b *buffer) agreeWith(path string) error {
	f, err := openData(path)
	if err != nil {
		return err
	}
	if b.Element.Kind == 0 {
		b.Element = f.element
	}
	switch {
	case b.Element.Kind == 0:
	case f.element.Kind != 0 && f.element != b.Element:
		err = fmt.Errorf("it is of %v, but %s holds %v", b.Element, path, f.element)
	case b.Shape == nil && f.shape != nil:
		b.Shape = f.shape
	case b.Shape == nil && f.bytes%int64(b.Element.Size) == 0:
		b.Shape = []int64{f.bytes / int64(b.Element.Size)}
	case b.bytes() != f.bytes:
		err = fmt.Errorf("%s has %d bytes of data, which is not %v elements of %v", path, f.bytes, b.Shape, b.Element)
	}
	return errors.Join(err, f.Close())
}

func (p *planner) findVariable(b *buffer) error {
	for i, m := range p.Modules {
		if size, found := m.parsed.VariableSize(b.Name); found {
			b.Module = &i
			if b.bytes() > size {
				return fmt.Errorf("it has %d bytes, but that variable of %s has only %d", b.bytes(), m.Name, size)
			}
			return nil
		}
	}
	return errors.New("no module has a .global or .const variable of that name")
}
