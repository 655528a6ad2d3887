package exec

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// maxWarpBytes bounds one warp's registers: 65,536 live 32-bit values.
const maxWarpBytes = 8 << 20

// layout describes the two register files. Each starts with the rows that its
// warps share, followed by a frame for each warp.
type layout struct {
	shared     [2]area
	frame      [2]area
	warpStride uint32
	constants  []constantRow
	setup      [changing]setup
}

type constantRow struct {
	ref  lanes.Ref
	bits uint64
}

type specialRow struct {
	ref  lanes.Ref
	read func(*place) uint64
}

// setup computes the values of one scope.
type setup struct {
	specials []specialRow
	steps    []Step
}

// area hands out rows, packing predicates together so that the others stay on cache lines.
type area struct{ size, nextBit uint32 }

const cacheLine = 64

func (a *area) take(w lanes.Width) uint32 {
	if w != lanes.Bit {
		a.size += w.RowBytes()
		return a.size - w.RowBytes()
	}
	if a.nextBit%cacheLine == 0 {
		a.nextBit, a.size = a.size, a.size+cacheLine
	}
	a.nextBit += w.RowBytes()
	return a.nextBit - w.RowBytes()
}

func (f *layout) bytes(file lanes.File, warps int) int {
	return int(f.shared[file].size) + (warps-1)*int(f.warpStride) + int(f.frame[file].size)
}

func (f *layout) take(s scope, w lanes.Width) lanes.Ref {
	ref := lanes.Ref{File: lanes.LaunchFile, Width: w}
	if s&perBlock != 0 {
		ref.File = lanes.BlockFile
	}
	if s&perThread != 0 {
		ref.Offset, ref.PerWarp = f.frame[ref.File].take(w), math.MaxUint32
	} else {
		ref.Offset = f.shared[ref.File].take(w)
	}
	return ref
}

// assignStorage gives every value a row, and turns the drafts into steps.
func (l *lowering) assignStorage(hoisted []PC) error {
	p, files := l.program, &l.program.files
	computed := l.placeFixed(hoisted)
	for i := range p.Functions {
		l.placeChanging(&p.Functions[i])
	}
	largest := max(files.frame[lanes.BlockFile].size, files.frame[lanes.LaunchFile].size)
	if largest > maxWarpBytes {
		return p.Kernel.Errorf("%s has too many live registers: %d bytes for each warp; the limit is %d", p.Kernel.Name, largest, maxWarpBytes)
	}
	// An odd number of lines spreads one register's rows over the host's cache sets.
	files.warpStride = largest | cacheLine

	for i := range l.values {
		v := &l.values[i]
		if v.ref.PerWarp != 0 {
			v.ref.Offset += files.shared[v.ref.File].size
		}
		switch v.kind {
		case constantValue:
			files.constants = append(files.constants, constantRow{v.ref, v.bits})
		case specialValue:
			files.setup[v.scope].specials = append(files.setup[v.scope].specials, specialRow{v.ref, v.read})
		case registerValue:
			p.Registers[i].Ref, p.Registers[i].Fixed = v.ref, v.scope != changing
		case temporaryValue:
		}
	}
	for _, pc := range computed {
		setup := &files.setup[l.values[l.drafts[pc].steps[0].dst[0]].scope]
		setup.steps = l.appendSteps(setup.steps, pc, l.drafts[pc].steps...)
	}
	for pc := range l.drafts {
		for _, step := range l.drafts[pc].early {
			setup := &files.setup[l.values[step.dst[0]].scope]
			setup.steps = l.appendSteps(setup.steps, PC(pc), step)
		}
	}
	l.finishCode()
	return nil
}

// placeFixed places the values that never change, and returns the hoisted
// instructions that still have to be computed: a copy just shares its source's row.
func (l *lowering) placeFixed(hoisted []PC) (computed []PC) {
	place := func(v *valueInfo) { v.ref, v.placed = l.program.files.take(v.scope, v.width), true }
	for i := range l.values {
		if v := &l.values[i]; v.kind == constantValue || v.kind == specialValue {
			place(v)
		}
	}
	for _, pc := range hoisted {
		steps := l.drafts[pc].steps
		if len(steps) == 1 && steps[0].copies {
			copied := &l.values[steps[0].dst[0]]
			copied.ref, copied.placed = l.values[steps[0].src[0]].ref, true
			continue
		}
		for _, step := range steps {
			for _, v := range step.dst {
				place(&l.values[v])
			}
		}
		computed = append(computed, pc)
	}
	for pc := range l.drafts {
		for _, step := range l.drafts[pc].early {
			place(&l.values[step.dst[0]])
		}
	}
	return computed
}

func (l *lowering) finishCode() {
	p := l.program
	for pc := range l.drafts {
		p.Code[pc].FirstStep = int32(len(p.Steps))
		if !l.drafts[pc].hoisted {
			p.Steps = l.appendSteps(p.Steps, PC(pc), l.drafts[pc].steps...)
		}
		for _, b := range l.drafts[pc].bindings {
			*b.ref = l.values[b.value].ref
		}
	}
	p.Code[len(l.drafts)].FirstStep = int32(len(p.Steps))
	for i := range p.Functions {
		f := &p.Functions[i]
		for _, r := range p.LiveBefore(f.Start) {
			if !p.Registers[r].Fixed {
				f.undefined = append(f.undefined, p.Registers[r].Ref)
			}
		}
	}
}

func (l *lowering) appendSteps(steps []Step, pc PC, drafts ...draftStep) []Step {
	refs := func(values []value) []lanes.Ref {
		list := make([]lanes.Ref, len(values))
		for i, v := range values {
			list[i] = l.values[v].ref
		}
		return list
	}
	for _, d := range drafts {
		s := Step{Op: lanes.Op{Routine: d.vector}, Run: d.run, Dst: refs(d.dst), Src: refs(d.src), PC: pc}
		if len(s.Dst) > 0 {
			s.D = s.Dst[0]
		}
		// A missing source repeats the last, so that executors need not count them.
		if last := len(s.Src) - 1; last >= 0 {
			s.A, s.B, s.C = s.Src[0], s.Src[min(1, last)], s.Src[min(2, last)]
		}
		steps = append(steps, s)
	}
	return steps
}
