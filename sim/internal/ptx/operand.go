package ptx

import (
	"fmt"
	"strings"
)

func (p *bodyParser) operandOrPair() Operand {
	first := p.operand()
	if p.accept("|") {
		return Operand{Kind: PairOperand, Elements: []Operand{first, p.operand()}}
	}
	return first
}

func (p *bodyParser) operand() Operand {
	defer p.nest()()
	switch {
	case p.accept("!"):
		o := p.operand()
		o.Negated = true
		return o
	case p.accept("["):
		return p.address()
	case p.accept("{"):
		return Operand{Kind: VectorOperand, Elements: p.operandsUntil("}")}
	case p.is("(") && !p.constantFollows():
		p.advance()
		return Operand{Kind: ListOperand, Elements: p.operandsUntil(")")}
	case p.tok.kind == nameToken && p.tok.text != "WARP_SZ":
		return p.named()
	case p.tok.kind == markToken && !strings.ContainsAny(p.tok.text, "(+-~"):
		p.expected("an operand")
	}
	return p.constant()
}

// constantFollows tells "(1<<4)" from a call's argument list.
func (p *bodyParser) constantFollows() bool {
	ahead := *p.lexer
	ahead.advance()
	return ahead.tok.kind != nameToken && !ahead.is(")")
}

func (p *bodyParser) operandsUntil(closing string) []Operand {
	var list []Operand
	for more := !p.is(closing); more; more = p.accept(",") {
		list = append(list, p.operand())
	}
	p.expect(closing)
	return list
}

func (p *bodyParser) address() Operand {
	o := Operand{Kind: AddressOperand, Elements: []Operand{p.operand()}, Offset: p.offset()}
	for p.accept(",") { // a texture's coordinates
		o.Elements = append(o.Elements, p.operand())
	}
	p.expect("]")
	return o
}

func (p *bodyParser) named() Operand {
	name, component := p.advance().text, ""
	if name == "_" {
		return Operand{Kind: SinkOperand}
	}
	if p.tok.kind == dottedToken {
		component = p.advance().text
	}
	for s := p.scope; s != nil; s = s.parent {
		if d, ok := s.register(name); ok {
			return p.registerOperand(s, d, name, component)
		}
		if v := s.variables[name]; v != nil {
			return p.variableOperand(v)
		}
	}
	if v := p.module.variables[name]; v != nil {
		return p.variableOperand(v)
	}
	if component != "" {
		name += "." + component
	}
	return Operand{Kind: NameOperand, Name: name}
}

func (p *bodyParser) variableOperand(v *Variable) Operand {
	o := Operand{Kind: VariableOperand, Variable: v}
	if p.accept("[") {
		o.Offset = p.integer() * int64(v.Type.Bytes())
		p.expect("]")
	}
	o.Offset += p.offset()
	return o
}

// registerOperand treats each component of a vector register as a register of its own.
func (p *bodyParser) registerOperand(s *scope, d registerDeclaration, name, component string) Operand {
	const components, colours = "xyzw", "rgba"
	switch {
	case d.vector == 1 && component == "":
		return p.mention(s, name, d.typ)
	case d.vector > len(components):
		p.fail("vector registers of more than %d elements are not supported", len(components))
		return Operand{}
	case component == "":
		whole := Operand{Kind: VectorOperand}
		for _, c := range components[:d.vector] {
			whole.Elements = append(whole.Elements, p.mention(s, name+"."+string(c), d.typ))
		}
		return whole
	}
	i := max(strings.Index(components, component), strings.Index(colours, component))
	if d.vector == 1 || len(component) != 1 || i < 0 || i >= d.vector {
		p.fail("the selector .%s on %s is not supported", component, name)
		return Operand{}
	}
	return p.mention(s, name+"."+components[i:i+1], d.typ)
}

func (p *bodyParser) mention(s *scope, name string, t Type) Operand {
	index, known := s.mentioned[name]
	if !known {
		index = len(p.body.Registers)
		s.mentioned[name] = index
		if p.nameUses[name]++; p.nameUses[name] > 1 {
			name = fmt.Sprintf("%s#%d", name, p.nameUses[name])
		}
		p.body.Registers = append(p.body.Registers, Register{Name: name, Type: t})
	}
	return Operand{Kind: RegisterOperand, Index: index}
}
