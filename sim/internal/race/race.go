// Package race finds data races in global memory between the blocks of one launch, as the functional engine runs it on one thread.
//
// Two plain accesses race if they are of different blocks, share a byte, and one is a store. They are taken to be in order
// if the first block then made an atomic or ordered store, and the second block a later atomic or ordered load, at any addresses.
// All synchronisation between blocks has that form, so none is reported, but a race beside unrelated atomics can be missed.
package race

import (
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Access is one side of a race.
type Access struct {
	Block  int64
	PC     exec.PC
	Stores bool
}

// Race is two accesses, in the order in which they ran.
type Race struct {
	Address       uint64
	First, Second Access
}

// Finder is a simt.Watcher.
type Finder struct {
	code   []exec.Inst
	limit  int // of the warps' accesses
	report func(Race)

	// now counts the warps' accesses so far.
	now      uint32
	shadow   shadow
	blocks   map[int64]*block
	reported map[[2]exec.PC]bool
}

// NewFinder returns one that follows up to so many accesses by warps, and reports each pair of instructions once.
func NewFinder(p *exec.Program, limit int, report func(Race)) *Finder {
	return &Finder{code: p.Code, limit: limit, report: report, blocks: map[int64]*block{}, reported: map[[2]exec.PC]bool{}}
}

// Exhausted reports whether it has stopped looking, at its limit or at MaxBytes.
func (f *Finder) Exhausted() bool { return int(f.now) >= f.limit || f.shadow.isFull() }

// Watch is part of simt.Watcher.
func (f *Finder) Watch(b *simt.Block) simt.Observer {
	if f.Exhausted() {
		return nil
	}
	if f.blocks[b.Index] == nil {
		f.blocks[b.Index] = &block{finder: f, index: b.Index}
	}
	return f.blocks[b.Index]
}

// block is a simt.Observer. Its times are the finder's.
type block struct {
	finder *Finder
	index  int64
	// releases has its first atomic or ordered store after each plain access.
	releases               []uint32
	lastPlain, lastAcquire uint32
}

func (b *block) Done() {}

func (b *block) Access(_ int, pc exec.PC, touches []exec.Touch) {
	f := b.finder
	in := &f.code[pc]
	if f.Exhausted() || strings.HasPrefix(in.Syntax.Opcode, "prefetch") {
		return
	}
	f.now++
	if in.Ordered {
		b.synchronise(in.Access.Kind)
		return
	}
	b.lastPlain = f.now
	stores := in.Access.Kind != exec.Load && !in.Async.Copies
	for i := range touches {
		t := &touches[i]
		for lane := range lanes.Each(t.Mask) {
			if isGlobal(t.Space, t.Addresses[lane]) {
				b.touch(t.Addresses[lane], t.Size, pc, stores)
			}
		}
	}
}

func isGlobal(space ptx.Space, address uint64) bool {
	if space == ptx.Generic {
		space, _ = exec.ResolveGeneric(address)
	}
	return space == ptx.Global
}

func (b *block) synchronise(kind exec.AccessKind) {
	if kind != exec.Store {
		b.lastAcquire = b.finder.now
	}
	if kind != exec.Load && (len(b.releases) == 0 || b.releases[len(b.releases)-1] < b.lastPlain) {
		b.releases = append(b.releases, b.finder.now)
	}
}

// follows reports whether an earlier access is ordered before what the block does now.
func (b *block) follows(earlier *mark) bool {
	if earlier.block == b {
		return true
	}
	releases := earlier.block.releases
	next, _ := slices.BinarySearch(releases, earlier.time)
	return next < len(releases) && releases[next] < b.lastAcquire
}

// touch checks and notes one lane's access.
func (b *block) touch(address, size uint64, pc exec.PC, stores bool) {
	for end := address + size; address < end; address = address&^(wordBytes-1) + wordBytes {
		offset := address % wordBytes
		bytes := uint8(1<<min(end-address, wordBytes-offset)-1) << offset
		now := mark{block: b, time: b.finder.now, pc: pc, bytes: bytes}
		w := b.finder.shadow.at(address)
		b.check(address, &w.store, true, &now, stores)
		if stores {
			b.check(address, &w.loads[0], false, &now, stores)
			b.check(address, &w.loads[1], false, &now, stores)
		}
		w.note(now, stores)
	}
}

func (b *block) check(address uint64, earlier *mark, earlierStores bool, now *mark, stores bool) {
	f, pair := b.finder, [2]exec.PC{earlier.pc, now.pc}
	if earlier.bytes&now.bytes == 0 || b.follows(earlier) || f.reported[pair] {
		return
	}
	f.reported[pair] = true
	f.report(Race{address, Access{earlier.block.index, earlier.pc, earlierStores}, Access{b.index, now.pc, stores}})
}
