// Package integer defines PTX's integer arithmetic. Integers of 16 bits are extended, computed as 32, and cut down by
// whoever reads them.
package integer

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{
	"add": add, "sub": add, "addc": add, "subc": add,
	"mul": multiply, "mad": multiplyAdd, "madc": multiplyAdd, "mul24": multiply24, "mad24": multiply24,
	"div": divide, "rem": divide,
	"min": extreme, "max": extreme, "abs": changeSign, "neg": changeSign,
	"sad": absoluteDifference, "dp2a": dotProduct, "dp4a": dotProduct,
}
