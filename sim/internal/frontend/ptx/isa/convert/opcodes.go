// Package convert defines cvt, between every pair of PTX's number formats.
package convert

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instruction.
var Opcodes = decode.Opcodes{"cvt": decodeConvert}
