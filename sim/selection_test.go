package sim_test

import (
	"fmt"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestSelection(t *testing.T) {
	t.Parallel()
	launches := []string{"scan", "tile<16, 8>", "scan", "tile<4, 4>", "scatter", "scan"}
	for list, want := range map[string]string{
		"3": "3", "2-3, 6": "236", "5-": "56", "scan": "136", "sca*": "1356", "scan#2-": "36", "tile": "24", "tile<16, 8>,1": "12", "sca": "",
	} {
		got, seen, s := "", map[string]int{}, must(sim.ParseSelection(list))
		for i, name := range launches {
			if seen[name]++; s.Includes(i+1, name, seen[name]) {
				got += fmt.Sprint(i + 1)
			}
		}
		if got != want {
			t.Errorf("%q selects %q, want %q", list, got, want)
		}
	}
	for _, list := range []string{"#2", "scan#1#2", "0", "5-3", "1,,2", "-3", "3x", "scan#"} {
		if _, err := sim.ParseSelection(list); err == nil {
			t.Errorf("%q is accepted", list)
		}
	}
}
