package cuda

import (
	"encoding/binary"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
)

// ranges are the NVTX ranges that are open, by name.
type ranges struct {
	stacks  map[rangeStack][]string
	started map[uint64]string
	texts   []string // registered strings and domains, whose handles count from 1
	made    uint64
}

// rangeStack names a stack: every thread has one in each domain.
type rangeStack struct {
	thread uint32
	domain uint64
}

func newRanges() ranges {
	return ranges{stacks: map[rangeStack][]string{}, started: map[uint64]string{}}
}

// textReader gets a range's name from an argument.
type textReader func(s *server, address uint64) (string, error)

func (s *server) narrowText(address uint64) (string, error) {
	if address == 0 {
		return "", nil
	}
	return s.link.readString(address)
}

func (s *server) wideText(address uint64) (string, error) {
	var text strings.Builder
	for ; address != 0; address += 4 {
		char, err := s.link.read(address, 4)
		if err != nil || binary.LittleEndian.Uint32(char) == 0 {
			return text.String(), err
		}
		text.WriteRune(rune(binary.LittleEndian.Uint32(char)))
	}
	return "", nil
}

// attributeText reads the message of an nvtxEventAttributes_t.
func (s *server) attributeText(address uint64) (string, error) {
	const typeOffset, narrow, wide, registered = 32, 1, 2, 3
	if address == 0 {
		return "", nil
	}
	fields, err := s.link.read(address+typeOffset, 16)
	if err != nil {
		return "", err
	}
	switch kind, message := binary.LittleEndian.Uint32(fields), binary.LittleEndian.Uint64(fields[8:]); {
	case kind == narrow:
		return s.narrowText(message)
	case kind == wide:
		return s.wideText(message)
	case kind == registered && message-1 < uint64(len(s.ranges.texts)):
		return s.ranges.texts[message-1], nil
	}
	return "", nil
}

func (s *server) mark(m command.Mark, result uint64) (order, error) {
	_, err := s.do(&command.Command{Op: command.SetMark, Mark: &m})
	return order{result: result}, err
}

func profiler(begins bool) handler {
	return func(s *server, _ arguments) (order, error) {
		return s.mark(command.Mark{Kind: command.ProfilerMark, Begins: begins}, 0)
	}
}

// inDefaultDomain makes the plain form of a call from the one whose first argument is a domain.
func inDefaultDomain(full handler) handler {
	return func(s *server, a arguments) (order, error) {
		a[0], a[1] = 0, a[0]
		return full(s, a)
	}
}

func registerText(read textReader) handler {
	return func(s *server, a arguments) (order, error) {
		text, err := read(s, a[1])
		s.ranges.texts = append(s.ranges.texts, text)
		return order{result: uint64(len(s.ranges.texts))}, err
	}
}

func pushRange(read textReader) handler {
	return func(s *server, a arguments) (order, error) {
		name, err := read(s, a[1])
		if err != nil {
			return order{}, err
		}
		key := rangeStack{s.call.thread, a[0]}
		s.ranges.stacks[key] = append(s.ranges.stacks[key], name)
		return s.mark(command.Mark{Kind: command.RangeMark, Begins: true, Name: name}, uint64(len(s.ranges.stacks[key])-1))
	}
}

func (s *server) popRange(a arguments) (order, error) {
	key := rangeStack{s.call.thread, a[0]}
	stack := s.ranges.stacks[key]
	level := len(stack) - 1
	if level < 0 {
		return order{result: uint64(level)}, nil
	}
	s.ranges.stacks[key] = stack[:level]
	return s.mark(command.Mark{Kind: command.RangeMark, Name: stack[level]}, uint64(level))
}

func startRange(read textReader) handler {
	return func(s *server, a arguments) (order, error) {
		name, err := read(s, a[1])
		if err != nil {
			return order{}, err
		}
		s.ranges.made++
		s.ranges.started[s.ranges.made] = name
		return s.mark(command.Mark{Kind: command.RangeMark, Begins: true, Name: name}, s.ranges.made)
	}
}

func (s *server) endRange(a arguments) (order, error) {
	name, open := s.ranges.started[a[1]]
	if !open {
		return order{}, nil
	}
	delete(s.ranges.started, a[1])
	return s.mark(command.Mark{Kind: command.RangeMark, Name: name}, 0)
}
