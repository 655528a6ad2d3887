package sim_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestCombiningReachesEveryCounter(t *testing.T) {
	t.Parallel()
	counters := newRig(t, smallGPU(), timing(), loop("mov.u32 r1, 9"), 1<<16).launch(64, 256).finish()[0].Counters
	counters.Policies = map[string]int64{"mine": 3}
	combined := sim.CombineCounters([]*sim.Counters{&counters, {}}, func(counts []int64) int64 { return 10*counts[0] + counts[1] })
	want := regexp.MustCompile(`([:,\[][1-9]\d*)`).ReplaceAllString(string(must(json.Marshal(counters))), "${1}0")
	if got := string(must(json.Marshal(combined))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
