// Package warp defines the instructions that pass values among the lanes of a warp.
package warp

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{"shfl": shuffle, "vote": vote, "match": match, "redux": reduce, "activemask": activeMask, "elect": elect}
