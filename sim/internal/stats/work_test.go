package stats

import "testing"

func TestASumWithTheFirstReleasesWorkLeavesOutWhatThatDidNotCount(t *testing.T) {
	t.Parallel()
	work := func(params int64, accesses ThreadAccesses) *Work {
		counters := Counters{AllAccesses: Histogram{0, 2}, ThreadAccesses: accesses}
		return &Work{BySpace: map[string]int64{"param": 1}, ParamThreadInsts: params, Timed: &Timed{Counters: counters}}
	}
	released, counted := work(0, ThreadAccesses{}), work(32, ThreadAccesses{Loads: 64, WarpInsts: 2})

	var sum Work
	sum.Add(counted)
	sum.Add(counted)
	if sum.ParamThreadInsts != 64 || sum.ThreadAccesses.Loads != 128 {
		t.Errorf("two launches add up to %d and %+v", sum.ParamThreadInsts, sum.ThreadAccesses)
	}
	sum.Add(released)
	sum.Add(counted)
	if sum.ParamThreadInsts != 0 || sum.ThreadAccesses != (ThreadAccesses{}) {
		t.Errorf("a part is given as the whole: %d and %+v", sum.ParamThreadInsts, sum.ThreadAccesses)
	}
}
