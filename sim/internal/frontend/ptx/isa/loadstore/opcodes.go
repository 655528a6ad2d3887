// Package loadstore defines PTX's loads, stores, atomics, fences and cache hints, and decodes addresses for the other families.
package loadstore

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{
	"ld": load, "ldu": load, "st": store, "atom": atomic, "red": atomic, "membar": fence, "fence": fence,
	"prefetch": prefetch, "prefetchu": prefetch, "applypriority": adviseCache, "discard": adviseCache, "createpolicy": createPolicy,
}
