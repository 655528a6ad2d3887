package policies

import (
	"slices"

	"github.com/warpsim/warpsim/sim/model"
)

func init() {
	model.RegisterWarpScheduler("ccws", func(s model.Setup, shape model.SubCoreShape) model.WarpScheduler {
		// The paper gives each warp a tag for every 16 lines of L1.
		tags := s.Int("victim_tags", max(shape.L1.Sets*shape.L1.Ways/16, 16), 1, 1<<16)
		return &ccws{
			base:      int64(s.Int("base_score", 100, 1, 1<<20)),
			throttle:  s.Float("throttle", 8, 0, 1000),
			throttled: s.Counter("throttled_cycles"),
			detector: model.Shared(s, func() *lostLocality {
				return &lostLocality{
					owners: map[uint64]uint16{}, warps: make([]warpLocality, shape.SMSlots),
					tags: tags, lineBytes: shape.L1.LineBytes, losses: s.Counter("lost_locality"),
				}
			}),
		}
	})
}

// ccws is cache-conscious wavefront scheduling (Rogers et al., MICRO 2012). A warp that misses on a line that it had
// itself brought in gets a high score, which fades by one in each cycle. Warps may load in the order of their scores,
// until those add up to what they would if nobody had lost anything. Among the rest it is greedy, then oldest.
type ccws struct {
	greedyThenOldest
	detector  *lostLocality
	base      int64
	throttle  float64
	throttled *model.Counter
}

func (p *ccws) Pick(ready model.WarpSet, warps model.Warps) int {
	if loading := warps.Loading(ready); loading != 0 {
		ready &^= loading &^ p.mayLoad(warps)
	}
	if ready == 0 {
		p.throttled.Add(1)
		return model.None
	}
	p.detector.issues++
	return p.greedyThenOldest.Pick(ready, warps)
}

func (p *ccws) mayLoad(warps model.Warps) (allowed model.WarpSet) {
	rest := warps.Live()
	cutoff := p.base * int64(rest.Count())
	for sum := int64(0); rest != 0 && sum < cutoff; {
		highest, score := p.highest(rest, cutoff, warps)
		next := warps.Oldest(highest)
		allowed |= 1 << next
		rest &^= 1 << next
		sum += score
	}
	return allowed
}

// mostScore bounds the cycles for which a warp that waits at a barrier can keep the others from loading.
const mostScore = 1 << 20

// highest returns those of some warps that have the highest score, and that score.
func (p *ccws) highest(among model.WarpSet, cutoff int64, warps model.Warps) (best model.WarpSet, bestScore int64) {
	for slot := range among.All() {
		w := &p.detector.warps[warps.InSM(slot)]
		score := max(min(int64(w.lossRate*p.throttle*float64(cutoff)), mostScore)-(warps.Cycle()-w.lostAt), p.base)
		if score > bestScore {
			best, bestScore = 0, score
		}
		if score == bestScore {
			best |= 1 << slot
		}
	}
	return best, bestScore
}

// lostLocality watches an SM's L1 for all its schedulers.
type lostLocality struct {
	owners          map[uint64]uint16 // the warp that brought in each line
	warps           []warpLocality
	launch          int32
	lost, issues    int64 // in that launch
	tags, lineBytes int
	losses          *model.Counter
}

type warpLocality struct {
	victims []uint64 // its lines that were evicted, oldest first
	// lossRate is the SM's losses for each issue, as it was in the cycle of the warp's latest loss.
	lossRate float64
	lostAt   int64
}

func (d *lostLocality) Accessed(level model.Level, by *model.Access, outcome model.Outcome) {
	if level != model.L1 || outcome != model.Miss {
		return
	}
	line := by.Start() &^ uint64(d.lineBytes-1)
	if by.Launch > d.launch {
		d.launch, d.lost, d.issues = by.Launch, 0, 0
	}
	d.owners[line] = by.Warp
	w := &d.warps[by.Warp]
	// Nothing issues while the caches are warmed, and what is lost then says nothing of the schedule.
	if at := slices.Index(w.victims, line); at >= 0 && d.issues > 0 {
		w.victims = slices.Delete(w.victims, at, at+1)
		d.lost++
		d.losses.Add(1)
		w.lossRate, w.lostAt = float64(d.lost)/float64(d.issues), by.Cycle
	}
}

func (d *lostLocality) Evicted(level model.Level, line model.Line, _ *model.Access) {
	if owner, known := d.owners[line.Address]; known && level == model.L1 {
		delete(d.owners, line.Address)
		w := &d.warps[owner]
		w.victims = append(w.victims[max(len(w.victims)+1-d.tags, 0):], line.Address)
	}
}
