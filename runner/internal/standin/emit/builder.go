// Package emit writes PTX kernels from Go. A Value is a register or a constant, and its methods append instructions,
// so a generator reads like the kernel that it makes. Go's own loops and conditions unroll and specialise it.
package emit

import (
	"fmt"
	"slices"
	"strings"
)

// Builder collects the text of one kernel.
type Builder struct {
	args      *Args
	body      *strings.Builder
	registers [typeCount]int
	labels    int
	guard     string
	// targetSuffix is "a" for code that only one architecture runs, and directives follow the parameters.
	targetSuffix, directives string
}

// Kernel returns a module with one kernel, for a compute capability.
func Kernel(name string, capability, threads int, args *Args, write func(*Builder)) string {
	b := &Builder{args: args, body: &strings.Builder{}}
	write(b)
	var text strings.Builder
	fmt.Fprintf(&text, ".version 8.4\n.target sm_%d%s\n.address_size 64\n.extern .shared .align 128 .b8 tiles[];\n", capability, b.targetSuffix)
	fmt.Fprintf(&text, ".visible .entry %s(%s)\n.maxntid %d\n%s{\n", name, args.Declaration(), threads, b.directives)
	for t, count := range b.registers {
		if count > 0 {
			fmt.Fprintf(&text, ".reg .%s %%%s_<%d>;\n", Type(t).register(), Type(t), count)
		}
	}
	return text.String() + b.body.String() + "ret;\n}\n"
}

// UseSpecificFeatures lets the kernel use what no later architecture has, such as wgmma.
func (b *Builder) UseSpecificFeatures() { b.targetSuffix = "a" }

// RequireClusters has the kernel launched in clusters of so many blocks along x.
func (b *Builder) RequireClusters(blocks int) {
	b.directives += fmt.Sprintf(".reqnctapercluster %d\n", blocks)
}

// Op appends an instruction.
func (b *Builder) Op(opcode string, operands ...fmt.Stringer) {
	texts := make([]string, len(operands))
	for i, operand := range operands {
		texts[i] = operand.String()
	}
	fmt.Fprintf(b.body, "%s%s %s;\n", b.guard, opcode, strings.Join(texts, ", "))
}

// Register returns a new register, which holds nothing yet.
func (b *Builder) Register(t Type) Value {
	b.registers[t]++
	return Value{b, t, fmt.Sprintf("%%%s_%d", t, b.registers[t]-1)}
}

// Registers returns some new ones.
func (b *Builder) Registers(t Type, count int) Vector {
	list := make(Vector, count)
	for i := range list {
		list[i] = b.Register(t)
	}
	return list
}

// Result appends an instruction that writes a new register.
func (b *Builder) Result(t Type, opcode string, operands ...fmt.Stringer) Value {
	result := b.Register(t)
	b.Op(opcode, append([]fmt.Stringer{result}, operands...)...)
	return result
}

// Special reads a special register, such as tid.x.
func (b *Builder) Special(name string) Value { return b.Result(S32, "mov.u32", Text("%"+name)) }

// GlobalThread is the thread's index in the grid, along x.
func (b *Builder) GlobalThread() Value {
	return b.Special("ctaid.x").MulAdd(b.Special("ntid.x"), b.Special("tid.x"))
}

// Shared is the address of the block's dynamic shared memory.
func (b *Builder) Shared() Value { return b.Result(S32, "mov.u32", Text("tiles")) }

// Barrier waits for the whole block.
func (b *Builder) Barrier() { b.Op("bar.sync", Text("0")) }

// When predicates the instructions of a body, which must not branch or call When itself.
func (b *Builder) When(condition Value, body func()) {
	b.guard = "@" + condition.text + " "
	body()
	b.guard = ""
}

// Interleave spreads the instructions of two bodies evenly among each other. Neither may branch, or depend on the other.
func (b *Builder) Interleave(first, second func()) {
	before := b.body
	var parts [2][]string
	for i, body := range []func(){first, second} {
		b.body = &strings.Builder{}
		body()
		parts[i] = slices.Collect(strings.Lines(b.body.String()))
	}
	b.body = before
	taken := 0
	for i, line := range parts[0] {
		for ; taken*len(parts[0]) < (i+1)*len(parts[1]); taken++ {
			b.body.WriteString(parts[1][taken])
		}
		b.body.WriteString(line)
	}
	b.body.WriteString(strings.Join(parts[1][taken:], ""))
}

// Repeatable writes a body, which must not branch. It returns what writes the same instructions again, into the same registers.
func (b *Builder) Repeatable(body func()) (again func()) {
	start := b.body.Len()
	body()
	text := b.body.String()[start:]
	return func() { b.body.WriteString(text) }
}

// If branches around a body.
func (b *Builder) If(condition Value, body func()) {
	end := b.newLabel()
	fmt.Fprintf(b.body, "@!%s bra %s;\n", condition, end)
	body()
	fmt.Fprintf(b.body, "%s:\n", end)
}

// For runs a body for first, first+step and so on, while that is below end.
func (b *Builder) For(first, end, step Value, body func(index Value)) {
	index, top := first.Copy(), b.newLabel()
	b.If(index.Less(end), func() {
		fmt.Fprintf(b.body, "%s:\n", top)
		body(index)
		index.Increase(step)
		b.When(index.Less(end), func() { b.Op("bra", top) })
	})
}

// Until runs a body again and again, until the condition that it returns holds.
func (b *Builder) Until(body func() Value) {
	top := b.newLabel()
	fmt.Fprintf(b.body, "%s:\n", top)
	done := body()
	fmt.Fprintf(b.body, "@!%s bra %s;\n", done, top)
}

func (b *Builder) newLabel() Text {
	b.labels++
	return Text(fmt.Sprint("L", b.labels))
}

// Text is an operand that is written as it is.
type Text string

func (t Text) String() string { return string(t) }

// Vector is a list of registers, as an operand.
type Vector []Value

func (v Vector) String() string {
	texts := make([]string, len(v))
	for i, value := range v {
		texts[i] = value.text
	}
	return "{" + strings.Join(texts, ", ") + "}"
}
