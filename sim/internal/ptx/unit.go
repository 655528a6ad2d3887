package ptx

import (
	"fmt"
	"strconv"
	"strings"
)

// unitPragma starts the string of the .pragma that names the unit which follows it.
const unitPragma = "unit "

// Unit is one of the separately compiled files of a module. It has names of its own.
type Unit struct {
	Name        string
	SourceFiles map[int]string // from .file, for .loc

	variables map[string]*Variable
	functions map[string]*Function
}

func newUnit(name string) *Unit {
	return &Unit{Name: name, SourceFiles: map[int]string{}, variables: map[string]*Variable{}, functions: map[string]*Function{}}
}

// Errorf reports a fault at a line of the unit.
func (u *Unit) Errorf(line int, format string, args ...any) error {
	return &Error{File: u.Name, Line: line, Message: fmt.Sprintf(format, args...)}
}

// UnitHeading is the line that goes before each unit's text, where several make one module.
func UnitHeading(name string) string { return "\n.pragma " + strconv.Quote(unitPragma+name) + ";\n" }

// unitName reads a pragma's string, if that is a heading.
func unitName(pragma string) (string, bool) {
	text, _ := strconv.Unquote(`"` + pragma + `"`)
	return strings.CutPrefix(text, unitPragma)
}

// Linkage is who may refer to a name. Of several for one name, the highest wins.
type Linkage uint8

// The kinds of linkage.
const (
	Private Linkage = iota // to its unit
	Extern
	Weak
	Visible
)

// Symbol is what variables and functions share.
type Symbol struct {
	// Name is unique in the module: a private one that is taken gets the suffix #2, #3 and so on.
	Name    string
	Unit    *Unit
	Line    int
	Linkage Linkage
}

// Errorf reports a fault at the declaration.
func (s *Symbol) Errorf(format string, args ...any) error {
	return s.Unit.Errorf(s.Line, format, args...)
}

func (s *Symbol) symbol() *Symbol { return s }

type linkable interface {
	comparable
	symbol() *Symbol
}

// link chooses one definition for each name that units share, and makes each unit's table refer to it.
func link[T linkable](declared []T, tables []map[string]T) (list []T, byName map[string]T, err error) {
	byName = make(map[string]T, len(declared))
	for _, item := range declared {
		s := item.symbol()
		switch earlier, known := byName[s.Name]; {
		case s.Linkage == Private:
		case !known || s.Linkage > earlier.symbol().Linkage:
			byName[s.Name] = item
		case s.Linkage == Visible:
			return nil, nil, s.Errorf("%s is already defined at %s:%d", s.Name, earlier.symbol().Unit.Name, earlier.symbol().Line)
		}
	}
	for _, table := range tables {
		for name, item := range table {
			if s := item.symbol(); s.Linkage != Private {
				table[name] = byName[s.Name]
			}
		}
	}
	uses := map[string]int{}
	for _, item := range declared {
		s := item.symbol()
		if s.Linkage == Private {
			if _, taken := byName[s.Name]; taken {
				uses[s.Name]++
				s.Name = fmt.Sprintf("%s#%d", s.Name, uses[s.Name]+1)
			}
			byName[s.Name] = item
		}
		if byName[s.Name] == item {
			list = append(list, item)
		}
	}
	return list, byName, nil
}

func (m *Module) link(units []*Unit) (err error) {
	var variables []map[string]*Variable
	var functions []map[string]*Function
	for _, u := range units {
		variables, functions = append(variables, u.variables), append(functions, u.functions)
	}
	if m.Variables, m.variables, err = link(m.Variables, variables); err != nil {
		return err
	}
	if m.Functions, m.functions, err = link(m.Functions, functions); err != nil {
		return err
	}
	for i, f := range m.Functions {
		f.Index = i
	}
	for _, v := range m.Variables {
		v.resolvePointers(func(name string) *Variable { return v.Unit.variables[name] })
	}
	return nil
}

func (v *Variable) resolvePointers(find func(name string) *Variable) {
	for i := range v.Pointers {
		p := &v.Pointers[i]
		p.Variable, p.Function = find(p.Symbol), v.Unit.functions[p.Symbol]
	}
}

// AddressTaken reports whether an initialiser or a mov anywhere in the module names a function, so that a
// pointer may lead to it. It looks through the text of the functions, which is much faster than parsing them.
func (m *Module) AddressTaken(f *Function) bool {
	if m.addressTaken == nil {
		m.addressTaken = map[*Function]bool{}
		for _, v := range m.Variables {
			for _, p := range v.Pointers {
				m.addressTaken[p.Function] = true
			}
		}
		for _, user := range m.Functions {
			for _, start := range []string{"mov.", ".global "} {
				user.eachWordAfter(start, func(word string) { m.addressTaken[user.Unit.functions[word]] = true })
			}
		}
	}
	return m.addressTaken[f]
}

// eachWordAfter visits the words from each occurrence of start to the end of its statement.
func (f *Function) eachWordAfter(start string, visit func(string)) {
	for _, rest, found := strings.Cut(f.text, start); found; _, rest, found = strings.Cut(rest, start) {
		var statement string
		statement, rest, _ = strings.Cut(rest, ";")
		for word := range strings.FieldsFuncSeq(statement, func(r rune) bool { return !isWord(byte(r)) && r != '%' }) {
			visit(word)
		}
	}
}
