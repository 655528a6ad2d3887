package synthetic

import (
	"fmt"
	"math/rand/v2"
)

var workloads = map[string]func(c *choices) Workload{
	"triad": triad, "stencil": stencil, "gather": gather, "chase": chase, "histogram": histogram, "transpose": transpose, "frontier": frontier,
	"sgemm": sgemm, "reduce": reduce, "escape": escape, "bodies": bodies, "doubles": doubles, "spill": spill, "tensor": tensor, "pipelined": pipelined,
}

// choices is what makes one workload of a kind unlike another.
type choices struct {
	Size
	random *rand.Rand
	seed   uint64
}

// threads chooses the size of a block.
func (c *choices) threads() int { return 64 << c.random.IntN(3) }

// trips chooses those of a main loop, within a quarter of the usual number.
func (c *choices) trips(usual int) int {
	return c.Length * (usual - usual/4 + c.random.IntN(usual/2+1))
}

// noise is an irregular number below a limit, which depends only on the seed and the keys.
func (c *choices) noise(limit int, keys ...int) int {
	x := c.seed
	for _, key := range keys {
		x = (x ^ x>>31 + uint64(key)) * 0x9e3779b97f4a7c15
	}
	return int((x ^ x>>29) * 0xbf58476d1ce4e5b9 >> 33 % uint64(limit))
}

// one is a workload of one kernel, whose threads begin by working out their index in R0 and an address in R2.
func (c *choices) one(inputBytes int, k Kernel) Workload {
	body := k.Run
	k.Blocks = c.Blocks
	k.Run = func(w *Warp) {
		w.Do("MOV R1 =", "S2R R0 =", "S2R R3 =", "IMAD R0 = R0 R3", "ISETP.GE.AND R0", "MOV R5 =", "IMAD.WIDE R2 = R0 R5")
		body(w)
	}
	return Workload{InputBytes: inputBytes, Kernels: []Kernel{k}}
}

// element is the address of a word of an array.
func element(array, index int) uint64 { return Array(array) + 4*uint64(index) }

// r names a register.
func r(number int) string { return fmt.Sprint("R", number) }
