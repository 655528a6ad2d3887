package gemm

import (
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// unit is what multiplies.
type unit uint8

const (
	plainUnit  unit = iota // multiply-adds
	voltaUnit              // wmma
	turingUnit             // mma, 16 bytes deep
	ampereUnit             // mma, 32 bytes deep
)

// tile is a block's share of the result, and how its warps divide that.
type tile struct{ M, N, WarpsM, WarpsN int }

const warpSize = 32

func (t tile) threads() int { return warpSize * t.WarpsM * t.WarpsN }

func (p *Product) chooseUnit(capability int) unit {
	alongK := p.A.Transposed && !p.B.Transposed
	switch d := p.A.Data; {
	case capability >= 80 && (d == emit.Half || d == emit.BFloat || d == emit.Single && p.TF32 || d == emit.Int8 && alongK),
		capability >= 89 && isFP8(d) && alongK,
		(capability == 80 || capability == 90) && d == emit.Double:
		return ampereUnit
	case capability >= 75 && d == emit.Half:
		return turingUnit
	case capability >= 70 && d == emit.Half:
		return voltaUnit
	default:
		return plainUnit
	}
}

// Loading an element takes as long as this many multiply-adds, on tensor cores and without them.
const tensorLoadCost, plainLoadCost = 64, 16

// busiestSM is the work, in multiply-adds for each step along K, of the SM that gets the most tiles.
func (p *Product) busiestSM(t tile, sms, loadCost int) int {
	blocks := standin.Blocks(p.M, t.M) * standin.Blocks(p.N, t.N) * p.Batch
	return standin.Blocks(blocks, sms) * (t.M*t.N + loadCost*(t.M+t.N))
}

// chooseTile takes the tile with which the busiest SM has the least to do. A small one spreads the work better, and
// wastes less at the edges, but loads more for each multiply-add.
func (p *Product) chooseTile(u unit, sms int, roomy bool) tile {
	tiles := []tile{{128, 128, 2, 2}, {128, 64, 2, 2}, {64, 64, 2, 2}, {64, 16, 4, 1}, {16, 64, 1, 4}, {32, 32, 2, 2}}
	loadCost := tensorLoadCost
	if u == plainUnit {
		tiles, loadCost = []tile{{128, 128, 2, 4}, {64, 64, 2, 2}, {64, 8, 2, 2}, {32, 32, 2, 2}}, plainLoadCost
	}
	if p.A.Data.Bytes() >= 8 { // The sums of the largest tile would not fit in registers.
		tiles = tiles[1:]
	}
	if roomy {
		tiles = append(tiles, tile{256, 128, 4, 2})
	}
	best := tiles[0]
	for _, t := range tiles {
		if p.busiestSM(t, sms, loadCost) < p.busiestSM(best, sms, loadCost) {
			best = t
		}
	}
	return best
}

// widestAccess is how many bytes can be moved at once, given the elements that are adjacent in the matrix.
func (p *Product) widestAccess(m Matrix, adjacent int) int {
	bytes := m.Data.Bytes()
	alignment := 16 | bytes*adjacent | bytes*m.Leading
	switch {
	case !p.Indirect && p.Batch > 1:
		alignment |= int(m.Address) | bytes*m.Stride
	case !p.Indirect:
		alignment |= int(m.Address)
	case bytes == 2 && p.K%8 == 0: // The pointers are on the device. cuBLAS asks that those of halves be as aligned as K is.
	case bytes == 2 && p.K%2 == 0:
		alignment |= 4
	default:
		alignment |= bytes
	}
	return max(alignment&-alignment, bytes)
}

func (p *Product) operandOf(m Matrix, alongK bool, extent int) operand {
	if alongK {
		extent = p.K
	}
	return operand{Data: m.Data, AlongK: alongK, Conjugated: m.Conjugated, Access: p.widestAccess(m, extent)}
}

func (p *Product) chooseKernel(gpu standin.GPU) kernel {
	const sliceBytes, smallestAsyncCopy, roomyShared = 64, 4, 160 << 10
	k := kernel{
		Unit: p.chooseUnit(gpu.Capability), Stages: 2, Output: p.output(),
		A: p.operandOf(p.A, p.A.Transposed, p.M), B: p.operandOf(p.B, !p.B.Transposed, p.N),
	}
	// Aligned halves get larger tiles and slices where shared memory allows. Loading them is what limits tensor cores.
	roomy := k.Unit == ampereUnit && k.A.Data.Bytes() == 2 && min(k.A.Access, k.B.Access) == 16 && gpu.SharedPerBlock >= roomyShared
	k.Tile, k.Depth = p.chooseTile(k.Unit, gpu.SMs, roomy), sliceBytes/p.A.Data.Bytes()
	if k.Unit == plainUnit {
		k.Depth = min(k.Depth, 16)
	}
	if roomy {
		k.Depth *= 2 // A row of a slice is then a whole cache line, and is stored with no bank conflict.
	}
	k.Async = gpu.Capability >= 80 && min(k.A.Access, k.B.Access) >= smallestAsyncCopy
	if k.Async { // Two blocks should fit on an SM, so that one computes while the other waits at its barrier.
		k.Stages = min(max(gpu.SharedPerBlock/2/k.stageBytes(), 2), 4)
	}
	if k.Async && 2*k.Stages*k.stageBytes() > gpu.SharedPerBlock { // If only one does, it may have all the room.
		k.Stages = min(gpu.SharedPerBlock/k.stageBytes(), 4)
	}
	return k
}
