// Package move defines the instructions that move values between registers, and addresses between state spaces.
package move

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{"mov": decodeMove, "cvta": convertAddress, "isspacep": testSpace, "mapa": mapToBlock, "getctarank": rankOfAddress}
