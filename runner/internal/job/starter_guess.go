package job

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"

	"github.com/warpsim/warpsim/sim"
)

// starterElements is the square of the longest side, since a kernel with a thread for each row reads a whole matrix.
const starterElements = 1 << 20

// The side of a starter's problem in threads, and the block that it would like, by the number of axes less one.
var (
	starterSides  = [3]uint32{1024, 128, 32}
	starterBlocks = [3][3]uint32{{256, 1, 1}, {16, 16, 1}, {8, 8, 4}}
)

// guess is a launch of a kernel of which only the PTX is known.
type guess struct {
	kernel *sim.Signature
	usage  sim.Usage
	block  [3]uint32
}

// chooseShape takes the largest block with which the kernel runs cleanly: its shared arrays may be made for a smaller one.
// If there is none, it takes the largest that the kernel allows, and returns what went wrong with that.
func (g *guess) chooseShape(t *trials) error {
	blocks := g.allowedBlocks()
	var first error
	for _, block := range blocks {
		g.block = block
		err := t.try(g)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	g.block = blocks[0]
	return first
}

// allowedBlocks lists those that .reqntid and .maxntid allow, from the largest down to one thread.
func (g *guess) allowedBlocks() [][3]uint32 {
	if required := g.usage.RequiredBlock; required[0] > 0 {
		return [][3]uint32{{uint32(required[0]), uint32(required[1]), uint32(required[2])}}
	}
	most := cmp.Or(g.usage.MaxThreads, math.MaxInt)
	block := starterBlocks[g.usage.Axes-1]
	if g.usage.Axes == 1 {
		block[0] = uint32(min(int(block[0]), max(most, 1)))
	}
	var blocks [][3]uint32
	for threadsOf(block) > 1 {
		if threadsOf(block) <= most {
			blocks = append(blocks, block)
		}
		for axis := range block {
			block[axis] = max(block[axis]/2, 1)
		}
	}
	return append(blocks, block)
}

func threadsOf(block [3]uint32) int { return int(block[0]) * int(block[1]) * int(block[2]) }

func (g *guess) side() uint32 { return starterSides[g.usage.Axes-1] }

// grid covers the problem along each axis that the kernel uses.
func (g *guess) grid() [3]uint32 {
	grid := [3]uint32{1, 1, 1}
	for axis := range g.usage.Axes {
		grid[axis] = max(g.side()/max(g.block[axis], 1), 1)
	}
	return grid
}

// sharedBytes gives each thread room for a pair of doubles.
func (g *guess) sharedBytes() int {
	if !g.usage.DynamicShared {
		return 0
	}
	return 16 * threadsOf(g.block)
}

func (g *guess) isPointer(index int) bool {
	param := g.kernel.Params[index]
	e, _ := elementNamed(param.Type)
	return !param.Array && e.Kind != 'f' && param.Size == pointerBytes && !g.usage.Numbers[index]
}

func (g *guess) pointers() int {
	count := 0
	for i := range g.kernel.Params {
		if g.isPointer(i) {
			count++
		}
	}
	return count
}

// integer is the value of an integer parameter. One of a single byte is most likely a flag.
func (g *guess) integer(param sim.Param) uint64 {
	if param.Size == 1 {
		return 1
	}
	return uint64(g.side())
}

// params lays out the arguments that argumentsLine writes. buffer gives the address of each pointer's.
func (g *guess) params(buffer func(number int) (uint64, error)) ([]byte, error) {
	if g.kernel.ParamBytes > maxParams {
		return nil, errors.New("its parameters are too large")
	}
	params := make([]byte, g.kernel.ParamBytes)
	pointers := 0
	for i, param := range g.kernel.Params {
		var bits uint64
		switch {
		case param.Array:
			continue
		case g.isPointer(i):
			address, err := buffer(pointers)
			if err != nil {
				return nil, err
			}
			bits = address
			pointers++
		case param.Type == "f16":
			bits = 0x3c00 // 1.0
		case param.Type == "f32":
			bits = uint64(math.Float32bits(1))
		case param.Type == "f64":
			bits = math.Float64bits(1)
		default:
			bits = g.integer(param)
		}
		copy(params[param.Offset:param.Offset+param.Size], binary.LittleEndian.AppendUint64(nil, bits))
	}
	return params, nil
}
