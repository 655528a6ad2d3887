package gemm

import "github.com/warpsim/warpsim/runner/internal/standin/emit"

// plainMultiplier uses multiply-adds. A warp's lanes form a grid of 8 rows and 4 columns, and each has a small tile.
type plainMultiplier struct {
	a, b         plainReader
	depth, group int // a step covers a group along K
	result       *sums
}

// plainReader reads a thread's rows of A, or its columns of B.
type plainReader struct {
	slice
	first   emit.Value // the thread's first row or column in the tile
	start   emit.Value // its address in the first stage
	offsets []int      // of all the thread's, from that
	run     int        // how many of those are adjacent
}

func newPlainMultiplier(b *emit.Builder, k kernel, result *sums) *plainMultiplier {
	const lanesM, lanesN = 8, 4
	thread := b.Special("tid.x")
	warp := thread.Over(warpSize)
	m := &plainMultiplier{depth: k.Depth, group: min(16/k.A.Data.Bytes(), 4), result: result}
	sliceA, sliceB := k.slices()
	m.a = newPlainReader(b, sliceA, m.group, k.Tile.M/k.Tile.WarpsM, lanesM, warp.Modulo(k.Tile.WarpsM), thread.Modulo(lanesM))
	m.b = newPlainReader(b, sliceB, m.group, k.Tile.N/k.Tile.WarpsN, lanesN, warp.Over(k.Tile.WarpsM), thread.Over(lanesM).Modulo(lanesN))
	*result = sums{m: m.a.first, n: m.b.first, rows: m.a.offsets, columns: m.b.offsets}
	result.clear(b, k.sumType())
	return m
}

// newPlainReader deals a warp's extent out to lanes so that each load is wide, and those of a warp share no bank.
func newPlainReader(b *emit.Builder, s slice, group, extent, lanes int, warp, lane emit.Value) plainReader {
	count := extent / lanes
	r := plainReader{slice: s, run: min(group, count)}
	if s.AlongK {
		r.run = 1
	}
	for i := range count {
		r.offsets = append(r.offsets, i/r.run*r.run*lanes+i%r.run)
	}
	r.first = warp.Times(extent).Add(lane.Times(r.run))
	r.start = s.address(b, r.first, b.Int(0))
	return r
}

// read returns the thread's elements for some places along K, by that place.
func (r plainReader) read(stage emit.Value, first, count int) [][]emit.Number {
	start := r.start.Add(stage)
	load := func(across, deep, run int) []emit.Number {
		numbers := start.At(r.distance(across, deep)).LoadRun(r.Data, run, emit.Always)
		for i := range numbers {
			if r.Conjugated {
				numbers[i] = numbers[i].Conjugate()
			}
		}
		return numbers
	}
	elements := make([][]emit.Number, count)
	if r.AlongK {
		for _, offset := range r.offsets {
			for deep, n := range load(offset, first, count) {
				elements[deep] = append(elements[deep], n)
			}
		}
		return elements
	}
	for deep := range elements {
		for i := 0; i < len(r.offsets); i += r.run {
			elements[deep] = append(elements[deep], load(r.offsets[i], first+deep, r.run)...)
		}
	}
	return elements
}

func (m *plainMultiplier) steps() int { return m.depth / m.group }

func (m *plainMultiplier) fetch(stage emit.Value, step int) func() {
	a, b := m.a.read(stage, step*m.group, m.group), m.b.read(stage, step*m.group, m.group)
	return func() {
		for deep := range m.group {
			for j, column := range m.result.values {
				for i, sum := range column {
					sum.Accumulate(a[deep][i], b[deep][j])
				}
			}
		}
	}
}
