// Package async defines PTX's asynchronous copies, and the mbarrier objects that wait for them.
package async

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{"cp": asynchronous, "mbarrier": memoryBarrier}
