package x86

// Op is an instruction's encoding. General instructions work on 32 bits and vector ones on 256, unless Wide or Half says otherwise.
type Op struct {
	fields fields
	prefix prefix
	space  space
	code   byte
	digit  byte // what the register field holds, if no operand goes there
	flags  flags
}

// field is where an operand is encoded.
type field uint8

const (
	noField field = iota
	inReg
	inVEX
	inRM
	inRMRegister // which cannot be memory
	inImm8
	inImm32
	inImmRegister
)

type fields [4]field

type prefix uint8

const (
	noPrefix prefix = iota
	prefix66
	prefixF3
	prefixF2
)

// space is an opcode map.
type space uint8

const (
	oneByte space = iota
	space0F
	space0F38
	space0F3A
)

type flags uint8

const (
	vex  flags = 1 << iota
	wide       // REX.W or VEX.W
	long       // VEX.L
	byteRegister
	commutes
)

func (f flags) bit(which flags) byte {
	if f&which != 0 {
		return 1
	}
	return 0
}

func (op Op) with(f flags) Op {
	op.flags |= f
	return op
}

// Wide is the instruction for 64 bits.
func (op Op) Wide() Op { return op.with(wide) }

// Half is the instruction for the lower half of a vector, which clears the upper.
func (op Op) Half() Op {
	op.flags &^= long
	return op
}

// TakesMemory reports whether the operand with an index may be in memory.
func (op Op) TakesMemory(operand int) bool { return op.fields[operand] == inRM }

// Commutes reports whether the second and the third operand may change places. Arithmetic on singles does, apart from
// which of two NaNs it returns.
func (op Op) Commutes() bool { return op.flags&commutes != 0 }

// The orders of operands, by the letters of Intel's manual.
var (
	rm   = fields{inReg, inRM}
	rr   = fields{inReg, inRMRegister}
	mr   = fields{inRM, inReg}
	rmi  = fields{inReg, inRM, inImm8}
	mri  = fields{inRM, inReg, inImm8}
	rvm  = fields{inReg, inVEX, inRM}
	rmv  = fields{inReg, inRM, inVEX}
	rvmi = fields{inReg, inVEX, inRM, inImm8}
	rvmr = fields{inReg, inVEX, inRM, inImmRegister}
)

func general(f fields, s space, code byte) Op { return Op{fields: f, space: s, code: code} }

// withImmediate is one of a group of instructions that share an opcode.
func withImmediate(code, digit byte, size field) Op {
	return Op{fields: fields{inRM, size}, code: code, digit: digit}
}

func vector(f fields, p prefix, s space, code byte) Op {
	return Op{fields: f, prefix: p, space: s, code: code, flags: vex | long}
}

func packed(code byte) Op   { return vector(rvm, prefix66, space0F, code) }
func packed38(code byte) Op { return vector(rvm, prefix66, space0F38, code) }
func unary38(code byte) Op  { return vector(rm, prefix66, space0F38, code) }
func singles(code byte) Op  { return vector(rvm, noPrefix, space0F, code) }

func shift(code, digit byte) Op {
	op := vector(fields{inVEX, inRMRegister, inImm8}, prefix66, space0F, code)
	op.digit = digit
	return op
}

// The general instructions. A name that ends in I takes an immediate, and one that ends in To writes its memory operand.
var (
	MOV      = general(rm, oneByte, 0x8b)
	MOVTo    = general(mr, oneByte, 0x89)
	MOVBTo   = general(mr, oneByte, 0x88).with(byteRegister)
	MOVWTo   = Op{fields: mr, prefix: prefix66, code: 0x89}
	MOVI     = withImmediate(0xc7, 0, inImm32)
	MOVZXB   = general(rm, space0F, 0xb6).with(byteRegister)
	MOVZXW   = general(rm, space0F, 0xb7)
	MOVSXD   = general(rm, oneByte, 0x63).Wide()
	LEA      = general(rm, oneByte, 0x8d)
	ADD      = general(rm, oneByte, 0x03)
	ADDTo    = general(mr, oneByte, 0x01)
	OR       = general(rm, oneByte, 0x0b)
	AND      = general(rm, oneByte, 0x23)
	SUB      = general(rm, oneByte, 0x2b)
	SUBTo    = general(mr, oneByte, 0x29)
	ORTo     = general(mr, oneByte, 0x09)
	TEST     = general(mr, oneByte, 0x85)
	XOR      = general(rm, oneByte, 0x33)
	CMP      = general(rm, oneByte, 0x3b)
	IMUL     = general(rm, space0F, 0xaf)
	BSR      = general(rm, space0F, 0xbd)
	ADDI     = withImmediate(0x81, 0, inImm32)
	ANDI     = withImmediate(0x81, 4, inImm32)
	SUBI     = withImmediate(0x81, 5, inImm32)
	XORI     = withImmediate(0x81, 6, inImm32)
	CMPI     = withImmediate(0x81, 7, inImm32)
	TESTI    = withImmediate(0xf7, 0, inImm32)
	SHLI     = withImmediate(0xc1, 4, inImm8)
	SARI     = withImmediate(0xc1, 7, inImm8)
	IMULI    = general(fields{inReg, inRM, inImm32}, oneByte, 0x69)
	PREFETCH = Op{fields: fields{inRM}, space: space0F, code: 0x18, digit: 1}
	CALL     = Op{fields: fields{inRM}, code: 0xff, digit: 2}
	JMP      = Op{fields: fields{inRM}, code: 0xff, digit: 4}
	PUSH     = Op{fields: fields{inRM}, code: 0xff, digit: 6}
	POPCNT   = Op{fields: rm, prefix: prefixF3, space: space0F, code: 0xb8}
	TZCNT    = Op{fields: rm, prefix: prefixF3, space: space0F, code: 0xbc}
	ANDN     = vector(rvm, noPrefix, space0F38, 0xf2).Half()
	SHRX     = vector(rmv, prefixF2, space0F38, 0xf7).Half()
	SHLX     = vector(rmv, prefix66, space0F38, 0xf7).Half()
	BLSR     = Op{fields: fields{inVEX, inRM}, space: space0F38, code: 0xf3, digit: 1, flags: vex}
	BLSI     = Op{fields: fields{inVEX, inRM}, space: space0F38, code: 0xf3, digit: 3, flags: vex}
	LDMXCSR  = Op{fields: fields{inRM}, space: space0F, code: 0xae, digit: 2, flags: vex}
)

// CMOV is the move that is made only if a condition holds.
func CMOV(when Condition) Op { return general(rm, space0F, 0x40|byte(when)) }

// Moves and shuffles of vectors.
var (
	VMOVDQU      = vector(rm, prefixF3, space0F, 0x6f)
	VMOVDQUTo    = vector(mr, prefixF3, space0F, 0x7f)
	VMOVD        = vector(rm, prefix66, space0F, 0x6e).Half()
	VMOVDTo      = vector(mr, prefix66, space0F, 0x7e).Half()
	VPMOVMSKB    = vector(rr, prefix66, space0F, 0xd7)
	VPTEST       = unary38(0x17)
	VPBROADCASTB = unary38(0x78)
	VPBROADCASTW = unary38(0x79)
	VPBROADCASTD = unary38(0x58)
	VPBROADCASTQ = unary38(0x59)
	VPMOVZXBD    = unary38(0x31)
	VPMOVZXWD    = unary38(0x33)
	VPMOVZXDQ    = unary38(0x35)
	VPMOVSXDQ    = unary38(0x25)
	VPINSRB      = vector(rvmi, prefix66, space0F3A, 0x20).Half()
	VPINSRW      = vector(rvmi, prefix66, space0F, 0xc4).Half()
	VPINSRD      = vector(rvmi, prefix66, space0F3A, 0x22).Half()
	VINSERTI128  = vector(rvmi, prefix66, space0F3A, 0x38)
	VEXTRACTI128 = vector(mri, prefix66, space0F3A, 0x39)
	VPERM2I128   = vector(rvmi, prefix66, space0F3A, 0x46)
	VPERMQ       = vector(rmi, prefix66, space0F3A, 0x00).Wide()
	VPERMD       = packed38(0x36)
	VSHUFPS      = vector(rvmi, noPrefix, space0F, 0xc6)
	VPBLENDD     = vector(rvmi, prefix66, space0F3A, 0x02)
	VBLENDVPS    = vector(rvmr, prefix66, space0F3A, 0x4a)
	VPUNPCKLDQ   = packed(0x62)
	VPUNPCKHDQ   = packed(0x6a)
	VPUNPCKLQDQ  = packed(0x6c)
	VPUNPCKHQDQ  = packed(0x6d)
	VPACKSSWB    = packed(0x63)
	VPACKUSWB    = packed(0x67)
	VPACKSSDW    = packed(0x6b)
	VPACKUSDW    = packed38(0x2b)
)

// Arithmetic on vectors of integers.
var (
	VPAND    = packed(0xdb).with(commutes)
	VPANDN   = packed(0xdf)
	VPOR     = packed(0xeb).with(commutes)
	VPXOR    = packed(0xef).with(commutes)
	VPADDD   = packed(0xfe).with(commutes)
	VPADDQ   = packed(0xd4).with(commutes)
	VPSUBD   = packed(0xfa)
	VPSUBQ   = packed(0xfb)
	VPMULLD  = packed38(0x40).with(commutes)
	VPMULDQ  = packed38(0x28).with(commutes)
	VPMULUDQ = packed(0xf4).with(commutes)
	VPMINSD  = packed38(0x39).with(commutes)
	VPMINUD  = packed38(0x3b).with(commutes)
	VPMAXSD  = packed38(0x3d).with(commutes)
	VPMAXUD  = packed38(0x3f).with(commutes)
	VPABSD   = unary38(0x1e)
	VPCMPEQD = packed(0x76).with(commutes)
	VPCMPEQQ = packed38(0x29).with(commutes)
	VPCMPGTD = packed(0x66)
	VPCMPGTQ = packed38(0x37)
	VPSLLVD  = packed38(0x47)
	VPSLLVQ  = VPSLLVD.Wide()
	VPSRLVD  = packed38(0x45)
	VPSRLVQ  = VPSRLVD.Wide()
	VPSRAVD  = packed38(0x46)
	VPSLLD   = shift(0x72, 6)
	VPSRLD   = shift(0x72, 2)
	VPSRAD   = shift(0x72, 4)
	VPSLLQ   = shift(0x73, 6)
	VPSRLQ   = shift(0x73, 2)
)

// Arithmetic on vectors of floating-point numbers.
var (
	VADDPS      = singles(0x58).with(commutes)
	VMULPS      = singles(0x59).with(commutes)
	VSUBPS      = singles(0x5c)
	VMINPS      = singles(0x5d)
	VDIVPS      = singles(0x5e)
	VMAXPS      = singles(0x5f)
	VSQRTPS     = vector(rm, noPrefix, space0F, 0x51)
	VCMPPS      = vector(rvmi, noPrefix, space0F, 0xc2)
	VROUNDPS    = vector(rmi, prefix66, space0F3A, 0x08)
	VFMADD231PS = packed38(0xb8).with(commutes)
	VADDPD      = packed(0x58)
	VMULPD      = packed(0x59)
	VSUBPD      = packed(0x5c)
	VDIVPD      = packed(0x5e)
	VSQRTPD     = vector(rm, prefix66, space0F, 0x51)
	VCMPPD      = vector(rvmi, prefix66, space0F, 0xc2)
	VROUNDPD    = vector(rmi, prefix66, space0F3A, 0x09)
	VFMADD231PD = packed38(0xb8).Wide()
	VFMADD213PD = packed38(0xa8).Wide()
	VCVTDQ2PS   = vector(rm, noPrefix, space0F, 0x5b)
	VCVTTPS2DQ  = vector(rm, prefixF3, space0F, 0x5b)
	VCVTDQ2PD   = vector(rm, prefixF3, space0F, 0xe6)
	VCVTPS2PD   = vector(rm, noPrefix, space0F, 0x5a)
	VCVTPD2PS   = vector(rm, prefix66, space0F, 0x5a)
	VCVTPH2PS   = unary38(0x13)
	VCVTPS2PH   = vector(mri, prefix66, space0F3A, 0x1d)
)
