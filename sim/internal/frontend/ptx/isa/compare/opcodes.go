// Package compare defines PTX's comparisons and selections.
package compare

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{"setp": setPredicate, "set": set, "selp": selectByPredicate, "slct": selectBySign}
