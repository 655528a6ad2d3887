package cuda

import (
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
)

// ranges are the NVTX ranges that are open, by name.
type ranges struct {
	rangeStacks   map[rangeStack][]string
	startedRanges map[uint64]string
	rangeTexts    []string // registered strings and domains, whose handles count from 1
	rangesMade    uint64
}

// rangeStack names a stack: every thread has one in each domain.
type rangeStack struct {
	thread uint32
	domain uint64
}

func newRanges() ranges {
	return ranges{rangeStacks: map[rangeStack][]string{}, startedRanges: map[uint64]string{}}
}

func markCalls() calls {
	all := calls{
		"cudaProfilerStart cuProfilerStart": profiler(true),
		"cudaProfilerStop cuProfilerStop":   profiler(false),
		"nvtxDomainRangePushEx":             pushRange((*server).attributeText),
		"nvtxDomainRangeStartEx":            startRange((*server).attributeText),
		"nvtxDomainRangePop":                (*server).popRange,
		"nvtxDomainRangeEnd":                (*server).endRange,
		"nvtxRangePop":                      inDefaultDomain((*server).popRange),
		"nvtxRangeEnd":                      inDefaultDomain((*server).endRange),
	}
	for form, read := range map[string]textReader{"A": (*server).narrowText, "W": (*server).wideText, "Ex": (*server).attributeText} {
		all["nvtxRangePush"+form], all["nvtxRangeStart"+form] = inDefaultDomain(pushRange(read)), inDefaultDomain(startRange(read))
		if form != "Ex" {
			all["nvtxDomainRegisterString"+form], all["nvtxDomainCreate"+form] = registerText(read), inDefaultDomain(registerText(read))
		}
	}
	return all
}

// textReader gets a range's name from an argument.
type textReader func(s *server, address uint64) (string, error)

func (s *server) narrowText(address uint64) (string, error) {
	return s.link.ReadString(address)
}

func (s *server) wideText(address uint64) (string, error) {
	var text strings.Builder
	for ; address != 0; address += 4 {
		char, err := read[rune](s, address)
		if err != nil || char == 0 {
			return text.String(), err
		}
		text.WriteRune(char)
	}
	return "", nil
}

// attributeText reads the message of an nvtxEventAttributes_t.
func (s *server) attributeText(address uint64) (string, error) {
	const typeOffset, narrow, wide, registered = 32, 1, 2, 3
	if address == 0 {
		return "", nil
	}
	fields, err := read[[2]uint64](s, address+typeOffset)
	if err != nil {
		return "", err
	}
	switch kind, message := uint32(fields[0]), fields[1]; {
	case kind == narrow:
		return s.narrowText(message)
	case kind == wide:
		return s.wideText(message)
	case kind == registered && message-1 < uint64(len(s.rangeTexts)):
		return s.rangeTexts[message-1], nil
	}
	return "", nil
}

func (s *server) mark(m command.Mark, result uint64) error {
	s.result = result
	return withoutStatus(only(s.do(&command.Command{Op: command.SetMark, Mark: &m})))
}

func profiler(begins bool) handler {
	return func(s *server, _ arguments) error {
		return s.mark(command.Mark{Kind: command.ProfilerMark, Begins: begins}, 0)
	}
}

// inDefaultDomain makes the plain form of a call from the one whose first argument is a domain.
func inDefaultDomain(full handler) handler {
	return func(s *server, a arguments) error {
		a[0], a[1] = 0, a[0]
		return full(s, a)
	}
}

func registerText(read textReader) handler {
	return func(s *server, a arguments) error {
		text, err := read(s, a[1])
		s.rangeTexts = append(s.rangeTexts, text)
		s.result = uint64(len(s.rangeTexts))
		return err
	}
}

func pushRange(read textReader) handler {
	return func(s *server, a arguments) error {
		name, err := read(s, a[1])
		if err != nil {
			return err
		}
		key := rangeStack{s.call.Thread, a[0]}
		s.rangeStacks[key] = append(s.rangeStacks[key], name)
		return s.mark(command.Mark{Kind: command.RangeMark, Begins: true, Name: name}, uint64(len(s.rangeStacks[key])-1))
	}
}

func (s *server) popRange(a arguments) error {
	key := rangeStack{s.call.Thread, a[0]}
	stack := s.rangeStacks[key]
	level := len(stack) - 1
	if level < 0 {
		s.result = uint64(level)
		return nil
	}
	s.rangeStacks[key] = stack[:level]
	return s.mark(command.Mark{Kind: command.RangeMark, Name: stack[level]}, uint64(level))
}

func startRange(read textReader) handler {
	return func(s *server, a arguments) error {
		name, err := read(s, a[1])
		if err != nil {
			return err
		}
		s.rangesMade++
		s.startedRanges[s.rangesMade] = name
		return s.mark(command.Mark{Kind: command.RangeMark, Begins: true, Name: name}, s.rangesMade)
	}
}

func (s *server) endRange(a arguments) error {
	name, open := s.startedRanges[a[1]]
	if !open {
		return nil
	}
	delete(s.startedRanges, a[1])
	return s.mark(command.Mark{Kind: command.RangeMark, Name: name}, 0)
}
