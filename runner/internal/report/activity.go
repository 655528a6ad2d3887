package report

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/warpsim/warpsim/sim"
)

// Activity is what a run is doing at a moment.
type Activity struct {
	At time.Time `json:"at"`
	sim.Progress
	// Rate is in thread instructions a second. It and KernelSecondsLeft are 0 until they can be measured.
	Rate              float64 `json:"rate,omitempty"`
	KernelSecondsLeft float64 `json:"kernel_seconds_left,omitempty"`
	// A resumed workload repeats calls before anything is simulated.
	CallsDone     int64 `json:"calls_repeated,omitempty"`
	CallsToRepeat int64 `json:"calls_to_repeat,omitempty"`
	// After its profile, a sampled run has these and nothing else. It may come to want more.
	SamplesDone   int `json:"samples_done,omitempty"`
	SamplesWanted int `json:"samples_wanted,omitempty"`
}

// Meter turns a series of positions into rates.
type Meter struct {
	last, launchSeen Activity // the second is the first sight of the current launch
}

// Measure takes the next position.
func (m *Meter) Measure(now time.Time, p *sim.Progress) Activity {
	a, k := Activity{At: now, Progress: *p}, &p.Current
	if m.last.ThreadInsts > 0 {
		a.Rate = float64(p.ThreadInsts-m.last.ThreadInsts) / max(now.Sub(m.last.At).Seconds(), 1e-9)
	}
	m.last = a
	if k.ID != m.launchSeen.Current.ID {
		m.launchSeen = a
	}
	if done := k.BlocksDone - m.launchSeen.Current.BlocksDone; done > 0 {
		a.KernelSecondsLeft = now.Sub(m.launchSeen.At).Seconds() * float64(k.Blocks-k.BlocksDone) / float64(done)
	}
	return a
}

func (a *Activity) String() string {
	const longestName = 24
	k := &a.Current
	switch {
	case a.SamplesWanted > 0:
		return fmt.Sprintf("timing samples: %d of %d", a.SamplesDone, a.SamplesWanted)
	case a.CallsDone < a.CallsToRepeat:
		return fmt.Sprintf("catching up: call %d of %d", a.CallsDone, a.CallsToRepeat)
	case !k.Started:
		return fmt.Sprintf("on the host, after %d launches", a.Launches)
	}
	text := fmt.Sprintf("kernel %d/%d %s, %d/%d blocks", k.ID, a.Launches, shortName(k.Name, longestName), k.BlocksDone, k.Blocks)
	if a.Rate > 0 {
		text += ", " + si(a.Rate) + "/s"
	}
	if a.KernelSecondsLeft > 0 {
		text += fmt.Sprintf(", %v left", Seconds(a.KernelSecondsLeft))
	}
	return text
}

// Seconds rounds a time for display.
func Seconds(seconds float64) time.Duration {
	return time.Duration(min(seconds, 1e9)+0.5) * time.Second
}

// Write replaces a file with the activity. It is stale after a crash anyway, so nothing is synced.
func (a *Activity) Write(path string) error {
	text, err := json.Marshal(a)
	if err == nil {
		err = os.WriteFile(path+".tmp", text, 0o666)
	}
	if err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// ReadActivity returns what Write wrote, or nil if that cannot be read.
func ReadActivity(path string) *Activity {
	a := &Activity{}
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, a) != nil {
		return nil
	}
	return a
}
