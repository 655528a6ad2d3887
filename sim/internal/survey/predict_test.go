package survey

import (
	"math"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

func kind(feature float64) Signature { return Signature{Cost: 1, Features: []float64{feature}} }

// windowAt is a fair one of no length.
func windowAt(at int64, cyclesPerInst float64, work Signature) *window {
	return &window{Start: at, End: at, Fair: true, Rate: 1 / cyclesPerInst, Slowness: math.Log(cyclesPerInst), Signature: work}
}

// surveyOf has legs of 100 instructions of one kind from each window to the next.
func surveyOf(work Signature, windows ...*window) *Survey {
	s := &Survey{grid: &ptxLaunch{Grid: &simt.Grid{}}, progress: progress{Windows: windows}}
	for i := 1; i < len(windows); i++ {
		for at := windows[i-1].End; at < windows[i].Start; at += 100 {
			s.Legs = append(s.Legs, leg{WindowsBefore: i, Start: at, FullWork: 100, Signature: work})
		}
	}
	return s
}

func TestAChangeThatNoLegShowsMayHaveComeAnywhere(t *testing.T) {
	t.Parallel()
	r := surveyOf(kind(0), windowAt(0, 1, kind(0)), windowAt(10_000, 1.2, kind(0))).Result()
	// A step of 2,000 cycles at a uniform place has a mean of 1,000, and a standard deviation of 2,000 over the root of 12.
	if math.Abs(r.Cycles/11_000-1) > 0.005 || math.Abs(math.Sqrt(r.Variance)/577-1) > 0.05 {
		t.Errorf("got %v cycles, with a standard error of %v", r.Cycles, math.Sqrt(r.Variance))
	}
}

func TestAWindowInAPhaseDoesNotSpeakForItsNeighbours(t *testing.T) {
	t.Parallel()
	r := surveyOf(kind(0), windowAt(0, 1, kind(0)), windowAt(5000, 20, kind(1)), windowAt(10_000, 1, kind(0))).Result()
	if math.Abs(r.Cycles-10_000) > 1 || math.Sqrt(r.Variance) > 150 {
		t.Errorf("got %v cycles, with a standard error of %v", r.Cycles, math.Sqrt(r.Variance))
	}
}

func TestWorkThatIsLikeNoWindowWidensTheInterval(t *testing.T) {
	t.Parallel()
	strange := Signature{Cost: 3, Features: []float64{1}}
	r := surveyOf(strange, windowAt(0, 1, kind(0)), windowAt(10_000, 1, kind(0))).Result()
	if math.Abs(r.Cycles/30_000-1) > 0.01 || math.Sqrt(r.Variance) < 0.25*r.Cycles {
		t.Errorf("got %v cycles, with a standard error of %v", r.Cycles, math.Sqrt(r.Variance))
	}
}
