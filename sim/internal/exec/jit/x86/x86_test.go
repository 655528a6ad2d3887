package x86

import (
	"encoding/hex"
	"strings"
	"testing"
)

// The bytes follow from the tables of ModR/M, SIB and VEX in volume 2 of Intel's manual.
func TestInstructionsAreEncodedAsTheManualSays(t *testing.T) {
	for _, c := range []struct {
		text, want string
		op         Op
		operands   []Operand
	}{
		{"mov eax, ecx", "8bc1", MOV, []Operand{Reg(RAX), Reg(RCX)}},
		{"mov r9, [r12]", "4d8b0c24", MOV.Wide(), []Operand{Reg(R9), Mem(R12, 0)}},
		{"mov eax, [r13]", "418b4500", MOV, []Operand{Reg(RAX), Mem(R13, 0)}},
		{"mov eax, [rsi-128]", "8b4680", MOV, []Operand{Reg(RAX), Mem(RSI, -128)}},
		{"mov eax, [rsi+128]", "8b8680000000", MOV, []Operand{Reg(RAX), Mem(RSI, 128)}},
		{"mov eax, [r14+r10*4+8]", "438b449608", MOV, []Operand{Reg(RAX), Mem(R14, 8).Indexed(R10, 4)}},
		{"mov [rax], sil", "408830", MOVBTo, []Operand{Mem(RAX, 0), Reg(RSI)}},
		{"mov [rax], r8w", "66448900", MOVWTo, []Operand{Mem(RAX, 0), Reg(R8)}},
		{"cmp r8d, -1", "4181f8ffffffff", CMPI, []Operand{Reg(R8), Imm(-1)}},
		{"tzcnt eax, r8d", "f3410fbcc0", TZCNT, []Operand{Reg(RAX), Reg(R8)}},
		{"blsr r8d, r8d", "c4c238f3c8", BLSR, []Operand{Reg(R8), Reg(R8)}},
		{"vpaddd ymm8, ymm1, ymm2", "c575fec2", VPADDD, []Operand{Reg(8), Reg(1), Reg(2)}},
		{"vpaddd ymm0, ymm1, ymm10", "c4c175fec2", VPADDD, []Operand{Reg(0), Reg(1), Reg(10)}},
		{"vpslld ymm1, ymm2, 3", "c5f572f203", VPSLLD, []Operand{Reg(1), Reg(2), Imm(3)}},
		{"vmovq xmm0, rax", "c4e1f96ec0", VMOVD.Wide(), []Operand{Reg(0), Reg(RAX)}},
		{"vblendvps ymm0, ymm1, ymm2, ymm11", "c4e3754ac2b0", VBLENDVPS, []Operand{Reg(0), Reg(1), Reg(2), Reg(11)}},
	} {
		var a Assembler
		a.Emit(c.op, c.operands...)
		if got := hex.EncodeToString(a.code); got != c.want {
			t.Errorf("%s is %s, want %s", c.text, got, c.want)
		}
	}
}

func TestJumpsAndConstantsAreRelativeToTheEndOfTheirInstruction(t *testing.T) {
	var a Assembler
	top, end := a.Here(), a.NewLabel()
	a.Jump(Zero, end)
	a.Emit(VPERMQ, Reg(0), a.Splat32(7), Imm(1))
	a.Jump(Always, top)
	a.Bind(end)
	a.Return()
	a.Splat64(7<<32 | 7)
	want := "0f840f000000" + "c4e3fd00051000000001" + "e9ebffffff" + "c3" + strings.Repeat("cc", 10) + strings.Repeat("07000000", 8)
	if got := hex.EncodeToString(a.Finish()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
