package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The layout of the structs of package lanes; TestLayout there holds them to it.
const (
	refOffset, refPerWarp, refFile, refSize = 0, 4, 8, 16
	warpSetCount, warpSetMembers            = 16, 24
	memberOffset, memberMask, memberSize    = 0, 4, 12

	spreadDelta, spreadLow, spreadHigh         = 0, 8, 12
	spreadUnion, spreadOverflow, spreadOffsets = 16, 20, 24
)

type (
	vec      = VecVirtual
	constant = Mem
)

type generator struct {
	routines  []string
	constants map[string]constant
	widen     func(...Op) // of the routine being written, or nil
}

// table declares read-only 32-bit words, once per name.
func (g *generator) table(name string, words int, word func(i int) uint32) constant {
	if _, known := g.constants[name]; !known {
		g.constants[name] = GLOBL(name, RODATA|NOPTR)
		for i := range words {
			DATA(4*i, U32(word(i)))
		}
	}
	return g.constants[name]
}

func (g *generator) splat64(value uint64) constant {
	return g.table(fmt.Sprintf("splat%016x", value), 8, func(i int) uint32 { return uint32(value >> (i % 2 * 32)) })
}

func (g *generator) splat32(value uint32) constant {
	return g.splat64(uint64(value)<<32 | uint64(value))
}

// laneSigns moves the mask bits of lanes from first on into the sign bits of a vector.
func (g *generator) laneSigns(mask vec, first, laneBytes int) vec {
	perLane := laneBytes / 4
	// One spare vector, since a four-lane group of words reads past its end.
	shifts := g.table(fmt.Sprintf("signs%d", laneBytes), 32*perLane+8, func(i int) uint32 { return uint32(31-i/perLane) & 31 })
	return apply(VPSLLVD, shifts.Offset(first*laneBytes), mask)
}

// apply emits an instruction into a fresh register. Operands are in Go's order,
// which is the reverse of Intel's.
func apply(instruction func(...Op), operands ...Op) vec {
	result := YMM()
	instruction(append(operands, result)...)
	return result
}

// two, three and four adapt the instructions that avo gives a fixed operand count.
func two(f func(a, b Op)) func(...Op)        { return func(o ...Op) { f(o[0], o[1]) } }
func three(f func(a, b, c Op)) func(...Op)   { return func(o ...Op) { f(o[0], o[1], o[2]) } }
func four(f func(a, b, c, d Op)) func(...Op) { return func(o ...Op) { f(o[0], o[1], o[2], o[3]) } }

func fetch(from Op) vec { return apply(two(VMOVDQU), from) }

// blend takes yes where the sign of a word of signs is set.
func blend(signs, yes Op, no vec) vec { return apply(four(VBLENDVPS), signs, yes, no) }

func pointerArgument(name string) Register { return Load(Param(name), GP64()) }

// register is an operand's place, less the part that depends on the warp.
type register struct {
	base    Register
	perWarp Mem
}

func locate(ref Mem, warpSet Register) register {
	base, offset := GP64(), GP64()
	MOVL(ref.Offset(refFile), base.As32())
	MOVQ(Mem{Base: warpSet, Index: base, Scale: 8}, base)
	MOVL(ref.Offset(refOffset), offset.As32())
	ADDQ(offset, base)
	return register{base, ref.Offset(refPerWarp)}
}

func (r register) row(member Register) Mem {
	row := GP64()
	MOVL(Mem{Base: member, Disp: memberOffset}, row.As32())
	ANDL(r.perWarp, row.As32())
	ADDQ(r.base, row)
	return Mem{Base: row}
}

// indexedRows is row for several registers in fewer instructions, but the results cannot take another index.
func indexedRows(registers []register, member Register) (rows []Mem) {
	inverse := GP32()
	MOVL(Mem{Base: member, Disp: memberOffset}, inverse)
	NOTL(inverse)
	for _, r := range registers {
		offset := GP64()
		ANDNL(r.perWarp, inverse, offset.As32())
		rows = append(rows, Mem{Base: r.base, Index: offset, Scale: 1})
	}
	return rows
}

// eachMemberByMask is eachMember with a tight loop of its own for the members whose lanes are all active.
func eachMemberByMask(warpSet Register, whole func(member Register), partial func(member Register, mask Mem)) {
	member, left := firstMember(warpSet)
	mask := Mem{Base: member, Disp: memberMask}
	jumpIfPartial(mask)
	Label("whole")
	whole(member)
	ADDQ(Imm(memberSize), member)
	DECQ(left)
	JZ(LabelRef("done"))
	Label("member")
	CMPL(mask, I8(-1))
	JE(LabelRef("whole"))
	Label("partial")
	partial(member, mask)
	nextMember(member, left)
}

// eachMember loops over a warp set. The body may jump to the label "next", or give up at "done". It returns how many are left.
func eachMember(warpSet Register, body func(member Register, mask Mem)) Register {
	member, left := firstMember(warpSet)
	Label("member")
	body(member, Mem{Base: member, Disp: memberMask})
	nextMember(member, left)
	return left
}

func firstMember(warpSet Register) (member, left Register) {
	member, left = GP64(), GP64()
	LEAQ(Mem{Base: warpSet, Disp: warpSetMembers}, member)
	MOVQ(Mem{Base: warpSet, Disp: warpSetCount}, left)
	TESTQ(left, left)
	JZ(LabelRef("done"))
	return member, left
}

func nextMember(member, left Register) {
	Label("next")
	ADDQ(Imm(memberSize), member)
	DECQ(left)
	JNZ(LabelRef("member"))
	Label("done")
}

func eachLane(mask Mem, label string, body func(lane Register)) {
	rest, lane := GP32(), GP64()
	MOVL(mask, rest)
	Label(label)
	TZCNTL(rest, lane.As32())
	body(lane)
	BLSRL(rest, rest)
	JNZ(LabelRef(label))
}

func jumpIfFew(mask Mem, most uint64, label string) {
	count := GP32()
	POPCNTL(mask, count)
	CMPL(count, Imm(most))
	JBE(LabelRef(label))
}

// jumpIfPartial goes to the label "partial" unless every lane is active.
func jumpIfPartial(mask Mem) {
	CMPL(mask, I8(-1))
	JNE(LabelRef("partial"))
}

func begin(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func end() {
	VZEROUPPER()
	RET()
}
