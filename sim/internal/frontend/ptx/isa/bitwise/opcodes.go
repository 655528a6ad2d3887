// Package bitwise defines PTX's logic, shifts and bit fields.
package bitwise

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{
	"and": logic, "or": logic, "xor": logic, "not": logic, "cnot": logic, "lop3": lookUpLogic,
	"shl": shift, "shr": shift, "shf": funnelShift,
	"popc": countBits, "clz": countBits, "brev": countBits, "bfind": findBit, "fns": findNthBit,
	"bfe": extractField, "bfi": insertField, "bmsk": makeMask, "szext": extendField, "prmt": permute,
}
