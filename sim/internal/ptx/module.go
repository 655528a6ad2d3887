package ptx

import (
	"math"
	"strconv"
	"strings"
)

// Parse reads a module's declarations. The name is used in error messages.
// Function bodies are only checked for balanced braces; see Function.Body.
func Parse(name, text string) (*Module, error) {
	m := &Module{
		Name:        name,
		SourceFiles: map[int]string{},
		variables:   map[string]*Variable{},
		functions:   map[string]*Function{},
	}
	l := newLexer(name, strings.TrimRight(strings.TrimPrefix(text, "\ufeff"), "\x00"), 1)
	l.header(m)
	for l.more() {
		l.moduleStatement(m)
	}
	if l.err != nil {
		return nil, l.err
	}
	return m, nil
}

func (l *lexer) acceptDirective(name string) bool {
	found := l.tok.kind == dottedToken && l.tok.text == name
	if found {
		l.advance()
	}
	return found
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
			m.Target, _ = strconv.Atoi(strings.TrimRight(arch, "af"))
		}
	}
	if line := l.tok.line; !l.acceptDirective("address_size") || l.integer() != 64 {
		l.failAt(line, `only 64-bit PTX is supported: ".address_size 64" must follow .target`)
	}
}

func (l *lexer) moduleStatement(m *Module) {
	extern := l.acceptDirective("extern")
	_ = l.acceptDirective("visible") || l.acceptDirective("weak") || l.acceptDirective("common")
	switch line := l.tok.line; {
	case l.atSpace():
		d := l.declaration()
		d.Extern = extern
		for more := true; more; more = l.accept(",") {
			l.addVariable(m, l.variable(d))
		}
		l.expect(";")
	case l.acceptDirective("entry"):
		l.function(m, &Function{Line: line, Kernel: true})
	case l.acceptDirective("func"):
		l.function(m, &Function{Line: line})
	case l.acceptDirective("file"):
		number := int(l.count("a file number", math.MaxInt32))
		m.SourceFiles[number] = l.take(stringToken, "a file name")
		l.skipRestOfLine(line)
	case l.acceptDirective("section"):
		l.advance()
		l.skipBraces()
	case l.acceptDirective("pragma"):
		l.skipStatement()
	case l.acceptDirective("alias"):
		alias := l.take(nameToken, "a function's name")
		l.expect(",")
		if m.functions[alias] = m.functions[l.take(nameToken, "a function's name")]; m.functions[alias] == nil {
			l.failAt(line, "%s is an alias of an undeclared function", alias)
		}
		l.expect(";")
	default:
		l.expected("a variable, a function or a directive")
	}
}

func (l *lexer) addVariable(m *Module, v *Variable) {
	switch earlier := m.variables[v.Name]; {
	case earlier == nil:
		m.variables[v.Name] = v
		m.Variables = append(m.Variables, v)
	case earlier.Extern:
		*earlier = *v
	case !v.Extern:
		l.failAt(v.Line, "%s is already defined on line %d", v.Name, earlier.Line)
	}
}

func (l *lexer) function(m *Module, f *Function) {
	f.module = m
	if !f.Kernel && l.is("(") {
		f.Results = l.parameters()
	}
	f.Name = l.take(nameToken, "the function's name")
	if l.is("(") {
		f.Params = l.parameters()
	}
	l.performanceDirectives(f)
	if !l.accept(";") {
		f.Defined, f.textLine = true, l.tok.line
		f.text = l.skipBraces()
	}
	switch earlier := m.functions[f.Name]; {
	case earlier == nil:
		m.functions[f.Name] = f
		m.Functions = append(m.Functions, f)
	case !earlier.Defined:
		*earlier = *f
	case f.Defined:
		l.failAt(f.Line, "%s is already defined on line %d", f.Name, earlier.Line)
	}
}

func (l *lexer) parameters() []*Variable {
	var list []*Variable
	l.expect("(")
	for more := !l.is(")"); more; more = l.accept(",") {
		list = append(list, l.variable(l.declaration()))
	}
	l.expect(")")
	return list
}

func (l *lexer) performanceDirectives(f *Function) {
	for l.tok.kind == dottedToken {
		switch word := l.advance(); word.text {
		case "maxntid":
			size := l.blockSize()
			f.MaxThreads = size[0] * size[1] * size[2]
		case "reqntid":
			f.RequiredBlock = l.blockSize()
		case "maxnreg":
			f.MaxRegisters = int(l.count("a register count", math.MaxUint16))
		case "minnctapersm", "maxnctapersm": // hints to the register allocator
			l.integer()
		case "noreturn":
		case "pragma":
			l.skipStatement()
		default:
			l.failAt(word.line, "the directive %s is not supported", word)
		}
	}
}

func (l *lexer) blockSize() [3]int {
	size := [3]int{1, 1, 1}
	for i := 0; i == 0 || i < len(size) && l.accept(","); i++ {
		size[i] = int(l.count("a block dimension", math.MaxUint16))
	}
	return size
}
