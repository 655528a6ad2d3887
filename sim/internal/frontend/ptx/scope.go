package ptx

import (
	"cmp"
	"strconv"
	"strings"
)

// scope is one pair of braces.
type scope struct {
	parent     *scope
	registers  map[string]registerDeclaration
	families   map[string]registerDeclaration // %r<100>, by prefix
	mentioned  map[string]int                 // index in Body.Registers
	variables  map[string]*Variable
	functions  map[string]*Function // declared in the body
	labels     map[string]int
	prototypes map[string]*Function // by the label of a .callprototype or a .calltargets
	tables     map[string][]Operand // of .branchtargets
}

type registerDeclaration struct {
	typ    Type
	vector int
	count  int64
	of     *Variable // if the module declares it
}

func newScope(parent *scope) *scope {
	return &scope{
		parent:     parent,
		registers:  map[string]registerDeclaration{},
		families:   map[string]registerDeclaration{},
		mentioned:  map[string]int{},
		variables:  map[string]*Variable{},
		functions:  map[string]*Function{},
		labels:     map[string]int{},
		prototypes: map[string]*Function{},
		tables:     map[string][]Operand{},
	}
}

// register finds a register that this very scope declares.
func (s *scope) register(name string) (registerDeclaration, bool) {
	if d, ok := s.registers[name]; ok {
		return d, true
	}
	// A family's prefix may itself end in digits, so try every split.
	for split := len(strings.TrimRight(name, "0123456789")); split < len(name); split++ {
		if d, ok := s.families[name[:split]]; ok {
			if n, err := strconv.ParseInt(name[split:], 10, 64); err == nil && n < d.count {
				return d, true
			}
		}
	}
	return registerDeclaration{}, false
}

// key is the same for all spellings of a register: %r01 is %r1 if both come from %r<N>.
func (s *scope) key(name string) string {
	prefix := strings.TrimRight(name, "0123456789")
	digits := name[len(prefix):]
	if len(digits) < 2 || digits[0] != '0' {
		return name
	}
	if _, declared := s.registers[name]; declared {
		return name
	}
	return prefix + cmp.Or(strings.TrimLeft(digits, "0"), "0")
}

// resolveLabels runs after the whole body is read, since a branch may precede its label.
func (s *scope) resolveLabels(operands []Operand, withTables bool) {
	for i := range operands {
		o := &operands[i]
		for at := s; at != nil && o.Kind == NameOperand; at = at.parent {
			if index, ok := at.labels[o.Name]; ok {
				o.Kind = LabelOperand
				o.Index = index
				o.Function = at.prototypes[o.Name]
			} else if table, ok := at.tables[o.Name]; ok && withTables {
				o.Kind, o.Elements = ListOperand, table
				at.resolveLabels(table, false)
			}
		}
	}
}
