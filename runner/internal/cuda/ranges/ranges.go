// Package ranges is the parts of itself that a program names, with NVTX or the profiler's calls.
package ranges

import (
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
)

// Ranges has the NVTX ranges that are open, by name.
type Ranges struct {
	caller *api.Caller
	gpu    *api.GPU

	Stacks  map[stackKey][]string
	Started map[uint64]string
	Made    uint64
	// Texts are the registered strings and domains, whose handles count from 1.
	Texts []string
}

// stackKey names a stack of ranges: every thread has one in each domain.
type stackKey struct {
	Thread uint32
	Domain uint64
}

// New returns a Ranges with none open.
func New(caller *api.Caller, gpu *api.GPU) *Ranges {
	return &Ranges{caller: caller, gpu: gpu, Stacks: map[stackKey][]string{}, Started: map[uint64]string{}}
}

// Calls are those of NVTX and the profiler.
func (r *Ranges) Calls() api.Calls {
	all := api.Calls{
		"cudaProfilerStart cuProfilerStart": r.profiler(true),
		"cudaProfilerStop cuProfilerStop":   r.profiler(false),
		"nvtxDomainRangePushEx":             r.push(r.attributeText),
		"nvtxDomainRangeStartEx":            r.start(r.attributeText),
		"nvtxRangePushEx":                   inDefaultDomain(r.push(r.attributeText)),
		"nvtxRangeStartEx":                  inDefaultDomain(r.start(r.attributeText)),
		"nvtxDomainRangePop":                r.pop,
		"nvtxDomainRangeEnd":                r.end,
		"nvtxRangePop":                      inDefaultDomain(r.pop),
		"nvtxRangeEnd":                      inDefaultDomain(r.end),
	}
	for form, read := range map[string]textReader{"A": r.narrowText, "W": r.wideText} {
		all["nvtxRangePush"+form] = inDefaultDomain(r.push(read))
		all["nvtxRangeStart"+form] = inDefaultDomain(r.start(read))
		all["nvtxDomainRegisterString"+form] = r.registerText(read)
		all["nvtxDomainCreate"+form] = inDefaultDomain(r.registerText(read))
	}
	return all
}

// inDefaultDomain makes the plain form of a call from the one whose first argument is a domain.
func inDefaultDomain(full api.Handler) api.Handler {
	return func(a api.Args) error {
		a[0], a[1] = 0, a[0]
		return full(a)
	}
}

// textReader gets a range's name from an argument.
type textReader func(address uint64) (string, error)

func (r *Ranges) narrowText(address uint64) (string, error) { return r.caller.Link.ReadString(address) }

func (r *Ranges) wideText(address uint64) (string, error) {
	var text strings.Builder
	for ; address != 0; address += 4 {
		char, err := api.Read[rune](r.caller, address)
		if err != nil || char == 0 {
			return text.String(), err
		}
		text.WriteRune(char)
	}
	return "", nil
}

// attributeText reads the message of an nvtxEventAttributes_t.
func (r *Ranges) attributeText(address uint64) (string, error) {
	const typeOffset, narrow, wide, registered = 32, 1, 2, 3
	if address == 0 {
		return "", nil
	}
	fields, err := api.Read[[2]uint64](r.caller, address+typeOffset)
	if err != nil {
		return "", err
	}
	switch kind, message := uint32(fields[0]), fields[1]; {
	case kind == narrow:
		return r.narrowText(message)
	case kind == wide:
		return r.wideText(message)
	case kind == registered && message-1 < uint64(len(r.Texts)):
		return r.Texts[message-1], nil
	}
	return "", nil
}

// mark tells the device. These calls return no status, even after a fault.
func (r *Ranges) mark(m command.Mark) error {
	_, err := r.gpu.Do(&command.Command{Op: command.SetMark, Mark: &m})
	return api.WithoutStatus(err)
}

func (r *Ranges) profiler(begins bool) api.Handler {
	return func(api.Args) error { return r.mark(command.Mark{Kind: command.ProfilerMark, Begins: begins}) }
}

func (r *Ranges) registerText(read textReader) api.Handler {
	return func(a api.Args) error {
		text, err := read(a[1])
		r.Texts = append(r.Texts, text)
		r.caller.Result = uint64(len(r.Texts))
		return err
	}
}

func (r *Ranges) begin(read textReader, address uint64) (name string, err error) {
	name, err = read(address)
	if err != nil {
		return "", err
	}
	return name, r.mark(command.Mark{Kind: command.RangeMark, Begins: true, Name: name})
}

// push returns the new range's level.
func (r *Ranges) push(read textReader) api.Handler {
	return func(a api.Args) error {
		name, err := r.begin(read, a[1])
		key := stackKey{r.caller.Thread, a[0]}
		r.caller.Result = uint64(len(r.Stacks[key]))
		r.Stacks[key] = append(r.Stacks[key], name)
		return err
	}
}

// pop returns the level of the range that it ends, or -1.
func (r *Ranges) pop(a api.Args) error {
	key := stackKey{r.caller.Thread, a[0]}
	stack := r.Stacks[key]
	level := len(stack) - 1
	r.caller.Result = uint64(level)
	if level < 0 {
		return nil
	}
	err := r.mark(command.Mark{Kind: command.RangeMark, Name: stack[level]})
	r.Stacks[key] = stack[:level]
	return err
}

// start returns the new range's handle.
func (r *Ranges) start(read textReader) api.Handler {
	return func(a api.Args) error {
		name, err := r.begin(read, a[1])
		r.Made++
		r.Started[r.Made] = name
		r.caller.Result = r.Made
		return err
	}
}

func (r *Ranges) end(a api.Args) error {
	name, open := r.Started[a[1]]
	if !open {
		return nil
	}
	defer delete(r.Started, a[1])
	return r.mark(command.Mark{Kind: command.RangeMark, Name: name})
}
