package survey

import (
	"iter"
	"math"
	"slices"
)

const (
	// Beyond their own errors, windows of the same work are taken to differ by usualNoise, which counts as usualWindows
	// observations. However well they agree, nothing below leastNoise is believed.
	usualNoise, usualWindows, leastNoise = 0.01, 2, 0.005
	// poorError is that beyond which a window counts for less than others.
	poorError = 0.04
)

// prediction is the slowness of some untimed work, from a window on either side of it.
type prediction struct {
	// before and after are the same if only one side has a window. share is that of the second.
	before, after int
	share         float64
	slowness      float64
	// unlike is the standard error that comes of the work being like neither window, nor any mix of the two.
	unlike float64
}

// unexplained is how much slower a window was than another, beyond what their rough costs say, as a logarithm.
func unexplained(before, after *window) float64 {
	return after.Slowness - before.Slowness - after.Signature.costAgainst(&before.Signature)
}

// speakerAmong returns the first fair window, unless a later one speaks for the work much better, or -1.
// The window at the place also counts as fair.
func (s *Survey) speakerAmong(windows iter.Seq2[int, *window], work *Signature, also int) int {
	const muchBetter = 1.5
	best, least := -1, math.Inf(1)
	for i, w := range windows {
		if doubt := max(w.doubt(work), poorError/2); (w.Fair || i == also) && doubt*muchBetter < least {
			best, least = i, doubt
		}
	}
	return best
}

// predict is for work at a position, after so many windows and before the one numbered next. Work of the tail is spoken for
// by the windows next to it, fair or not, and so is any work if no window is fair.
func (s *Survey) predict(work *Signature, at float64, windowsBefore, next int, thin bool) prediction {
	previous, first := -1, -1
	if thin || !slices.ContainsFunc(s.Windows, func(w *window) bool { return w.Fair }) {
		previous, first = windowsBefore-1, 0
	}
	p := prediction{
		before: s.speakerAmong(slices.Backward(s.Windows[:windowsBefore]), work, previous),
		after:  s.speakerAmong(slices.All(s.Windows[next:]), work, first),
	}
	switch {
	case p.after < 0:
		p.after = p.before
	case p.before < 0:
		p.after += next
		p.before = p.after
	default:
		p.after += next
		p.share = s.shareBetween(s.Windows[p.before], s.Windows[p.after], work, at)
	}
	before, after := s.Windows[p.before], s.Windows[p.after]
	mix := before.Signature.towards(&after.Signature, p.share)
	p.slowness = before.Slowness + p.share*(after.Slowness-before.Slowness) + work.costAgainst(&mix)
	// Even halfway between them, the rough cost may bend otherwise than the true one.
	bend := p.share * (1 - p.share) * before.Signature.distance(&after.Signature)
	p.unlike = math.Expm1(unlikeError * unlikeness(math.Hypot(work.distance(&mix), bend)))
	return p
}

// shareBetween is how much the later of two windows counts: by position if they are alike, and otherwise by likeness.
func (s *Survey) shareBetween(before, after *window, work *Signature, at float64) float64 {
	from, to := float64(before.End), float64(after.Start)
	// Long blocks are all of one age only until the first of them have ended.
	if before.Reason == atStart && s.long {
		to = min(to, from+s.wave())
	}
	share := min(max((at-from)/max(to-from, 1), 0), 1)
	earlier, later := (1-share)/square(max(before.Error, poorError)), share/square(max(after.Error, poorError))
	share = later / (earlier + later)
	if !work.known() {
		return share
	}
	apart := square(square(before.Signature.distance(&after.Signature) / (1.5 * alike)))
	return (share + apart*work.placeBetween(&before.Signature, &after.Signature)) / (1 + apart)
}

// noise is the relative variance of a window's rate that its own error does not show. Each fair one that lies between two others
// like it is predicted from them.
func (s *Survey) noise() float64 {
	sum, count := usualWindows*usualNoise*usualNoise, float64(usualWindows)
	fair := func(w *window) bool { return w.Fair }
	for i, w := range s.Windows {
		if !w.Fair || !slices.ContainsFunc(s.Windows[:i], fair) || !slices.ContainsFunc(s.Windows[i+1:], fair) {
			continue
		}
		p := s.predict(&w.Signature, float64(w.Start+w.End)/2, i, i+1, false)
		before, after := s.Windows[p.before], s.Windows[p.after]
		if p.unlike > 0 || max(w.Error, before.Error, after.Error) > poorError {
			continue
		}
		known := square(w.Error) + square((1-p.share)*before.Error) + square(p.share*after.Error)
		// More than a poor error is no noise but a change, which concerns only its neighbours.
		sum += (min(square(w.Slowness-p.slowness), square(poorError)) - known) / (1 + square(1-p.share) + square(p.share))
		count++
	}
	return max(sum/count, leastNoise*leastNoise)
}
