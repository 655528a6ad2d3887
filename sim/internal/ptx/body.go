package ptx

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

type bodyParser struct {
	*lexer
	function *Function
	body     Body
	scope    *scope
	scopes   []*scope // of each instruction
	nameUses map[string]int
	source   SourceLine
	inCall   bool
}

// Body parses the function's text. Each call parses it again.
func (f *Function) Body() (*Body, error) {
	if !f.Defined {
		return nil, f.Errorf("%s is declared but not defined in this module", f.Name)
	}
	p := &bodyParser{
		lexer:    newLexer(f.Unit, f.text, f.textLine),
		function: f,
		scope:    newScope(nil),
		nameUses: map[string]int{},
	}
	for _, v := range slices.Concat(f.Results, f.Params) {
		if v.Space == Reg && !f.Kernel {
			d := registerDeclaration{typ: v.Type, vector: max(int(v.Size)/v.Type.Bytes(), 1)}
			p.scope.registers[v.Name] = d
			p.body.Formals = append(p.body.Formals, p.registerOperand(p.scope, d, v.Name, ""))
		} else {
			p.scope.variables[v.Name] = v
			p.body.Formals = append(p.body.Formals, Operand{Kind: VariableOperand, Variable: v})
		}
	}
	p.block()
	if p.err != nil {
		return nil, p.err
	}
	for i, s := range p.scopes {
		s.resolveLabels(p.body.Instructions[i].Operands, true)
	}
	return &p.body, nil
}

func (p *bodyParser) block() {
	defer p.nest()()
	p.scope = newScope(p.scope)
	for p.expect("{"); p.more() && !p.is("}"); {
		p.statement()
	}
	p.expect("}")
	p.scope = p.scope.parent
}

func (p *bodyParser) statement() {
	switch first := p.tok; {
	case p.is("{"):
		p.block()
	case p.accept(";"):
	case p.atSpace():
		p.declare()
	case p.acceptDirective("loc"):
		p.source = SourceLine{int(p.count("a file number", math.MaxInt32)), int(p.count("a line number", math.MaxInt32))}
		p.skipRestOfLine(first.line)
	case p.acceptDirective("pragma"), p.acceptDirective("callprototype"), p.acceptDirective("calltargets"):
		p.skipStatement()
	case p.accept("@"):
		guard := p.operand()
		p.instruction(first, &guard, p.take(nameToken, "an instruction"))
	default:
		name := p.take(nameToken, "an instruction, a label or a declaration")
		if !p.accept(":") {
			p.instruction(first, nil, name)
			return
		}
		if p.acceptDirective("branchtargets") {
			p.scope.tables[name] = p.branchTargets()
			return
		}
		if _, repeated := p.scope.labels[name]; repeated {
			p.failAt(first.line, "the label %s is defined twice", name)
		}
		p.scope.labels[name] = len(p.body.Instructions)
	}
}

// branchTargets reads a list of labels, in which L<3> stands for L0, L1 and L2.
func (p *bodyParser) branchTargets() (labels []Operand) {
	for more := true; more; more = p.accept(",") {
		name := p.take(nameToken, "a label")
		if !p.accept("<") {
			labels = append(labels, Operand{Kind: NameOperand, Name: name})
			continue
		}
		for i := range p.count("a number of labels", int64(max(maxTargets-len(labels), 0))) {
			labels = append(labels, Operand{Kind: NameOperand, Name: fmt.Sprint(name, i)})
		}
		p.expect(">")
	}
	p.expect(";")
	return labels
}

func (p *bodyParser) declare() {
	d := p.declaration()
	for more := true; more; more = p.accept(",") {
		if d.Space != Reg {
			v := p.variable(d)
			p.scope.variables[v.Name] = v
			if v.resolvePointers(p.variableNamed); d.Space == Global || d.Space == Const {
				v.Name = p.function.Name + "::" + p.unique(v.Name)
			}
			continue
		}
		name, register := p.take(nameToken, "a register's name"), registerDeclaration{typ: d.Type, vector: d.vector}
		if p.accept("<") {
			register.count = p.count("a register count", math.MaxInt32)
			p.scope.families[name] = register
			p.expect(">")
		} else {
			p.scope.registers[name] = register
		}
	}
	p.expect(";")
}

func (p *bodyParser) instruction(first token, guard *Operand, opcode string) {
	in := Instruction{Line: first.line, Source: p.source, Guard: guard, Opcode: opcode}
	p.inCall = opcode == "call"
	for p.tok.kind == dottedToken {
		in.Modifiers = append(in.Modifiers, p.advance().text)
	}
	for more := !p.is(";"); more; more = p.accept(",") {
		in.Operands = append(in.Operands, p.operandOrPair())
	}
	if !p.is(";") {
		p.failAt(in.Line, `expected "," or ";" in this %s instruction, found %s`, opcode, p.tok)
		return
	}
	in.Text = strings.Join(strings.Fields(p.text[first.start:p.advance().start]), " ")
	p.body.Instructions = append(p.body.Instructions, in)
	p.scopes = append(p.scopes, p.scope)
}
