// Package float defines PTX's floating-point arithmetic, from 16 to 64 bits.
package float

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the instructions on singles and doubles.
var Opcodes = decode.Opcodes{
	"add": add, "sub": add, "mul": multiply, "fma": fusedMultiplyAdd, "mad": fusedMultiplyAdd,
	"div": divide, "rcp": reciprocal, "sqrt": squareRoot, "rsqrt": reciprocalRoot,
	"min": extreme, "max": extreme, "abs": changeSign, "neg": changeSign, "copysign": changeSign, "testp": testProperty,
	"ex2": transcendental, "lg2": transcendental, "sin": transcendental, "cos": transcendental, "tanh": transcendental,
}

// HalfOpcodes has those on 16-bit numbers and their pairs.
var HalfOpcodes = decode.Opcodes{
	"add": halfArithmetic, "sub": halfArithmetic, "mul": halfArithmetic, "fma": halfArithmetic,
	"min": halfArithmetic, "max": halfArithmetic, "abs": halfArithmetic, "neg": halfArithmetic,
	"ex2": halfArithmetic, "tanh": halfArithmetic,
}

// PackedOpcodes has those on pairs of singles.
var PackedOpcodes = decode.Opcodes{"add": packed, "sub": packed, "mul": packed, "fma": packed}
