package input

import (
	"testing"
	"time"
)

func TestDurationsInTheUsualSpellings(t *testing.T) {
	for want, spellings := range map[time.Duration][]string{
		90 * time.Minute:        {"90m", "1h30m", "1.5 H", "1:30:00", "01:30:00", "90 min", "1 hour 30 minutes", "5400s", "0-01:30:00"},
		60 * time.Hour:          {"2-12:00:00", "2d12h", "2.5 days", "60:00:00"},
		1500 * time.Microsecond: {"1.5ms", "1500us", "1500µs", "0:00:00.0015"},
		0:                       {"0", "0s"},
	} {
		for _, text := range spellings {
			if got, err := ParseDuration(text); got != want || err != nil {
				t.Errorf("%q is %v, %v", text, got, err)
			}
		}
	}
	for _, text := range []string{"", "30", "30:00", "-1s", "1,5h", "1h30", "h", "3 weeks", "999999999d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q is taken for %v", text, got)
		}
	}
}
