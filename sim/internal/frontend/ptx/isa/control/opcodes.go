// Package control defines PTX's branches, calls, barriers and stack. Most have no steps of their own: package simt acts on their Flow.
package control

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{
	"bra": branch, "brx": branchByIndex, "call": callFunction, "ret": returns, "exit": exit, "trap": trap, "brkpt": trap,
	"bar": barrier, "barrier": barrier, "nanosleep": sleep, "pmevent": profilerEvent,
	"setmaxnreg": setRegisterLimit, "griddepcontrol": gridDependency,
	"alloca": stackOperation, "stacksave": stackOperation, "stackrestore": stackOperation,
}
