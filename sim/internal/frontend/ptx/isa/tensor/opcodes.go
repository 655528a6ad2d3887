// Package tensor defines the matrix products of tensor cores, and the instructions that move their operands.
package tensor

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{
	"mma": matrixMultiply, "wmma": warpMatrix, "wgmma": warpgroupMatrix,
	"ldmatrix": loadMatrices, "stmatrix": storeMatrices, "movmatrix": transposeMatrix,
}
