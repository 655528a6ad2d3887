#include "go_asm.h"
#include "funcdata.h"

// func Run(first *Op, warp set *WarpSet, stride uintptr, count int) (left int)
TEXT ·Run(SB), 0, $16-40
	NO_LOCAL_POINTERS
	MOVQ first+0(FP), AX
	MOVQ warpSet+8(FP), BX
	MOVQ BX, 8(SP)
	MOVQ Op_Routine(AX), BX

call:
	MOVQ AX, 0(SP)
	CALL BX
	DECQ count+24(FP)
	JZ   done
	MOVQ 0(SP), AX
	ADDQ stride+16(FP), AX
	MOVQ Op_Routine(AX), BX
	TESTQ BX, BX
	JNZ  call

done:
	VZEROUPPER
	MOVQ count+24(FP), AX
	MOVQ AX, left+32(FP)
	RET
