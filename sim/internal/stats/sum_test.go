package stats

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryKindOfCounterIsSummedWithoutBeingListed(t *testing.T) {
	type novel struct {
		Plain  int64
		Nested struct{ Spread Histogram }
		Named  map[string]int64
	}
	layout := layoutOf[novel]()
	one := novel{Plain: 1<<60 + 1, Named: map[string]int64{"a": 3}}
	one.Nested.Spread.Add(2, 5)

	var sum novel
	layout.Add(&sum, &one)
	layout.Add(&sum, &one)
	layout.Subtract(&sum, &one)
	if diff := cmp.Diff(one, sum); diff != "" {
		t.Errorf("two less one is not one: %s", diff)
	}

	var scaled novel
	layout.AddScaled(&scaled, &one, 1.5)
	if scaled.Named["a"] != 5 || scaled.Nested.Spread[2] != 8 || one.Named["a"] != 3 {
		t.Errorf("%+v times 1.5 is given as %+v", one, scaled)
	}
}
