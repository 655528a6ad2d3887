package ptx

import (
	"math"
	"strconv"
	"strings"
)

// Trim takes off what editors and compilers put around a file's text.
func Trim(text string) string { return strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), "\x00") }

// Parse reads a module's declarations. The name is used in error messages.
// Function bodies are only checked for balanced braces; see Function.Body.
func Parse(name, text string) (*Module, error) {
	m := &Module{Name: name}
	var units []*Unit
	for l := newLexer(newUnit(name), Trim(text), 1); len(units) == 0 || l.more(); {
		l.unitHeading()
		units = append(units, l.unit)
		for l.header(m); l.more() && !l.atUnitHeading(); {
			l.moduleStatement(m)
		}
		if l.err != nil {
			return nil, l.err
		}
	}
	if err := m.link(units); err != nil {
		return nil, err
	}
	return m, nil
}

func (l *lexer) atUnitHeading() bool {
	if l.tok.kind != dottedToken || l.tok.text != "pragma" {
		return false
	}
	ahead := *l
	ahead.advance()
	_, named := unitName(ahead.tok.text)
	return named
}

// unitHeading starts a new unit, if a heading comes next. Its lines count from the one after that.
func (l *lexer) unitHeading() {
	if l.atUnitHeading() {
		l.advance()
		name, _ := unitName(l.advance().text)
		l.unit, l.line = newUnit(name), 0
		l.expect(";")
	}
}

func (l *lexer) header(m *Module) {
	if !l.acceptDirective("version") {
		l.expected(".version, with which PTX starts (make it with nvcc -ptx)")
	}
	l.take(numberToken, "a version number")
	if !l.acceptDirective("target") {
		l.expected(".target")
	}
	for more := true; more; more = l.accept(",") {
		if arch, ok := strings.CutPrefix(l.take(nameToken, "a target such as sm_70"), "sm_"); ok {
			target, _ := strconv.Atoi(strings.TrimRight(arch, "af"))
			m.Target = max(m.Target, target)
		}
	}
	if line := l.tok.line; !l.acceptDirective("address_size") || l.integer() != 64 {
		l.failAt(line, `only 64-bit PTX is supported: ".address_size 64" must follow .target`)
	}
}

func (l *lexer) linkage() Linkage {
	switch {
	case l.acceptDirective("extern"):
		return Extern
	case l.acceptDirective("visible"):
		return Visible
	case l.acceptDirective("weak"), l.acceptDirective("common"):
		return Weak
	}
	return Private
}

func (l *lexer) moduleStatement(m *Module) {
	linkage := l.linkage()
	symbol := Symbol{Unit: l.unit, Line: l.tok.line, Linkage: linkage}
	switch line := l.tok.line; {
	case l.atSpace():
		d := l.declaration()
		d.Linkage = linkage
		for more := true; more; more = l.accept(",") {
			l.addVariable(m, l.variable(d))
		}
		l.expect(";")
	case l.acceptDirective("entry"):
		l.function(m, &Function{Symbol: symbol, Kernel: true})
	case l.acceptDirective("func"):
		l.function(m, &Function{Symbol: symbol})
	case l.acceptDirective("file"):
		number := int(l.count("a file number", math.MaxInt32))
		l.unit.SourceFiles[number] = l.take(stringToken, "a file name")
		l.skipRestOfLine(line)
	case l.acceptDirective("section"):
		l.advance()
		l.skipBraces()
	case l.acceptDirective("pragma"):
		l.skipStatement()
	case l.acceptDirective("alias"):
		alias := l.take(nameToken, "a function's name")
		l.expect(",")
		if l.unit.functions[alias] = l.unit.functions[l.take(nameToken, "a function's name")]; l.unit.functions[alias] == nil {
			l.failAt(line, "%s is an alias of an undeclared function", alias)
		}
		l.expect(";")
	default:
		l.expected("a variable, a function or a directive")
	}
}

func (l *lexer) addVariable(m *Module, v *Variable) {
	switch earlier := l.unit.variables[v.Name]; {
	case earlier == nil:
		l.unit.variables[v.Name] = v
		m.Variables = append(m.Variables, v)
	case earlier.Linkage == Extern:
		*earlier = *v
	case v.Linkage != Extern:
		l.failAt(v.Line, "%s is already defined on line %d", v.Name, earlier.Line)
	}
}
