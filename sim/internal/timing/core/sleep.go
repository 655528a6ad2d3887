package core

// sleepCycles is the length of the timing wheel of warps. It is not saved, since a warp's state says when it wakes.
const sleepCycles = 64

// sleeper is all that it takes to wake a warp, so that the warp itself need not be fetched.
type sleeper struct {
	subCore  uint16
	slot     uint8
	pipeline pipeline
}

// notYet is the pipeline of a sleeper whose time was beyond the wheel.
const notYet pipeline = pipelineCount

// sleep makes a warp ready in a cycle.
func (s *subCore) sleep(w *warp, until, now int64) {
	p := w.Pipeline
	if until >= now+sleepCycles {
		until, p = now+sleepCycles-1, notYet
	}
	list := &s.chip.sleepers[until&(sleepCycles-1)]
	*list = append(*list, sleeper{s.id, w.slot, p})
	s.chip.Agenda.Keep(until)
}

func (chip *Chip) wakeSleepers(now int64) {
	list := &chip.sleepers[now&(sleepCycles-1)]
	for _, z := range *list {
		s := &chip.subCores[z.subCore]
		if z.pipeline == notYet {
			w := s.warpAt(int(z.slot))
			s.sleep(w, w.readyAt(), now)
			continue
		}
		s.stand(z.slot, z.pipeline)
		chip.Agenda.SubCores.Wake(int(z.subCore), now)
	}
	*list = (*list)[:0]
}
