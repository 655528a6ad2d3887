#include "funcdata.h"

// func call(entry uintptr, first, second unsafe.Pointer, third int) int
//
// It has a frame so that it checks for room on the stack. Go restores R14 and X15 after any assembly function.
TEXT ·call(SB), 0, $8-40
	NO_LOCAL_POINTERS
	MOVQ entry+0(FP), AX
	MOVQ first+8(FP), DI
	MOVQ second+16(FP), SI
	MOVQ third+24(FP), DX
	CALL AX
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET
