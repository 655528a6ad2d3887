package exec

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Scope says what a value depends on, and so how often it has to be computed. Scopes combine by OR.
type Scope uint8

// The scopes.
const (
	PerLaunch Scope = 0
	PerThread Scope = 1 // it differs between a block's threads, but not between blocks
	PerBlock  Scope = 2
	Changing        = PerThread | PerBlock
)

// hostCacheLine is the size of a line in the host's caches.
const hostCacheLine = 64

// Layout describes the two register files, and how to fill in their fixed values. Each file starts with the rows that
// its warps share, followed by a frame for each warp.
type Layout struct {
	sharedRows, frames [2]area // by file
	warpStride         uint32
	constants          []constantRow
	setups             [Changing]setup
}

type constantRow struct {
	ref  lanes.Ref
	bits uint64
}

type specialRow struct {
	ref  lanes.Ref
	read func(*Position) uint64
}

// setup computes the values of one scope.
type setup struct {
	specials []specialRow
	steps    []Step
}

// area hands out rows. It packs predicates together, so that the others stay on cache lines.
type area struct{ size, nextPredicate uint32 }

func (a *area) take(w lanes.Width) (offset uint32) {
	if w != lanes.Bit {
		offset = a.size
		a.size += w.RowBytes()
		return offset
	}
	if a.nextPredicate%hostCacheLine == 0 {
		a.nextPredicate = a.size
		a.size += hostCacheLine
	}
	offset = a.nextPredicate
	a.nextPredicate += w.RowBytes()
	return offset
}

// Take adds a row for a value of a scope. The reference is of use only after Close and Final.
func (l *Layout) Take(s Scope, w lanes.Width) lanes.Ref {
	ref := lanes.Ref{File: lanes.LaunchFile, Width: w}
	if s&PerBlock != 0 {
		ref.File = lanes.BlockFile
	}
	if s&PerThread != 0 {
		ref.Offset = l.frames[ref.File].take(w)
		ref.PerWarp = math.MaxUint32
	} else {
		ref.Offset = l.sharedRows[ref.File].take(w)
	}
	return ref
}

// Close follows the last Take, and returns the size of a warp's frame.
func (l *Layout) Close() (warpBytes uint32) {
	warpBytes = max(l.frames[lanes.BlockFile].size, l.frames[lanes.LaunchFile].size)
	// An odd number of lines spreads one register's rows over the host's cache sets.
	l.warpStride = warpBytes | hostCacheLine
	return warpBytes
}

// WarpStride is the distance from one warp's frame to the next.
func (l *Layout) WarpStride() uint32 { return l.warpStride }

// Final moves a reference into a warp's frame beyond the shared rows, whose size is now known.
func (l *Layout) Final(ref lanes.Ref) lanes.Ref {
	if ref.PerWarp != 0 {
		ref.Offset += l.sharedRows[ref.File].size
	}
	return ref
}

// AddConstant has a row filled when a launch is prepared.
func (l *Layout) AddConstant(ref lanes.Ref, bits uint64) {
	l.constants = append(l.constants, constantRow{ref, bits})
}

// Constants returns the bits of each row that holds a constant.
func (l *Layout) Constants() map[lanes.Ref]uint64 {
	constants := make(map[lanes.Ref]uint64, len(l.constants))
	for _, c := range l.constants {
		constants[c.ref] = c.bits
	}
	return constants
}

// AddSpecial has a special register filled in whenever its scope begins.
func (l *Layout) AddSpecial(s Scope, ref lanes.Ref, read func(*Position) uint64) {
	l.setups[s].specials = append(l.setups[s].specials, specialRow{ref, read})
}

// AddStep has a step run whenever a scope begins, after its special registers and earlier steps.
func (l *Layout) AddStep(s Scope, step Step) { l.setups[s].steps = append(l.setups[s].steps, step) }

// BlockSteps returns the steps that are run as each block begins.
func (l *Layout) BlockSteps() []Step { return l.setups[PerBlock].steps }

// BlockCounters returns the special registers that are one more in the next block of a row, in a launch without
// clusters. The others are the same there.
func (l *Layout) BlockCounters() (counters []lanes.Ref) {
	launch := &Launch{}
	for _, special := range l.setups[PerBlock].specials {
		if special.read(&Position{Launch: launch, Block: Dim3{1}, BlockIndex: 1}) != special.read(&Position{Launch: launch}) {
			counters = append(counters, special.ref)
		}
	}
	return counters
}

func (l *Layout) fileBytes(file lanes.File, warps int) int {
	return int(l.sharedRows[file].size) + (warps-1)*int(l.warpStride) + int(l.frames[file].size)
}
