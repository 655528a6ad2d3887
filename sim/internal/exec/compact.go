package exec

import "github.com/warpsim/warpsim/sim/internal/exec/lanes"

// span is the instructions from a value's first mention, or liveness, to its last.
type span struct{ first, last PC }

// placeChanging lets a function's values share rows by a linear scan over their
// spans. Every write is masked, so liveness for one thread is all that matters, as
// long as a row keeps one width and so one position for each lane.
func (l *lowering) placeChanging(f *Function) {
	starting, ending := make([][]value, f.End-f.Start), make([][]value, f.End-f.Start)
	values, spans := l.spans(f)
	for _, v := range values {
		s := spans[v]
		starting[s.first-f.Start] = append(starting[s.first-f.Start], v)
		ending[s.last-f.Start] = append(ending[s.last-f.Start], v)
	}
	freed := make([][]value, f.End-f.Start)
	for _, v := range values {
		last := l.keptUntil(v, spans[v].last) - f.Start
		freed[last] = append(freed[last], v)
	}
	var free [lanes.Double + 1][]lanes.Ref
	liveWords, peakWords := 0, 0
	for i := range starting {
		for _, v := range starting[i] {
			info := &l.values[v]
			if pool := free[info.width]; len(pool) > 0 {
				info.ref, free[info.width] = pool[len(pool)-1], pool[:len(pool)-1]
			} else {
				info.ref = l.program.files.take(changing, info.width)
			}
			info.placed = true
			liveWords += info.hardwareRegisters()
		}
		for _, v := range ending[i] {
			liveWords -= l.values[v].hardwareRegisters()
		}
		for _, v := range freed[i] {
			free[l.width(v)] = append(free[l.width(v)], l.values[v].ref)
		}
		peakWords = max(peakWords, liveWords)
	}
	// An assembler also keeps a stack pointer, and a few indices that are fixed here.
	const overhead, hardwareLimit = 8, 255
	p := l.program
	p.EstimatedRegisters = min(max(p.EstimatedRegisters, peakWords+overhead), hardwareLimit)
}

func (v *valueInfo) hardwareRegisters() int {
	if v.kind != registerValue {
		return 0
	}
	return int(v.width.RowBytes() / lanes.Word.RowBytes())
}

// spans returns the function's unplaced values, in order of first mention, and their spans.
func (l *lowering) spans(f *Function) ([]value, map[value]span) {
	var values []value
	spans := map[value]span{}
	include := func(v value, pc PC) {
		if l.values[v].placed {
			return
		}
		s, known := spans[v]
		if !known {
			values, s = append(values, v), span{pc, pc}
		}
		spans[v] = span{min(s.first, pc), max(s.last, pc)}
	}
	for pc := f.Start; pc < f.End; pc++ {
		for _, step := range l.drafts[pc].steps {
			for _, v := range step.src {
				include(v, pc)
			}
			for _, v := range step.dst {
				include(v, pc)
			}
		}
		for _, b := range l.drafts[pc].bindings {
			include(b.value, pc)
		}
	}
	f.liveness.EachBoundary(func(register int32, instruction int) {
		include(value(f.firstRegister+register), f.Start+PC(instruction))
	})
	return values, spans
}
