package input

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	slurmTime    = regexp.MustCompile(`^(?:(\d+)-)?(\d+):(\d+):(\d+(?:\.\d+)?)$`)
	durationPart = regexp.MustCompile(`^(\d*\.?\d+)([a-zµ]+)`)
)

func durationUnit(name string) time.Duration {
	switch name {
	case "d", "day", "days":
		return 24 * time.Hour
	case "hr", "hrs", "hour", "hours":
		return time.Hour
	case "min", "mins", "minute", "minutes":
		return time.Minute
	case "sec", "secs", "second", "seconds":
		return time.Second
	}
	unit, _ := time.ParseDuration("1" + name) // 0 if there is none
	return unit
}

// ParseDuration reads wall time, written like 90s, 1h30m, "2 days" or, as for Slurm, 1:30:00 or 2-12:00:00.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if rest == "0" {
		return 0, nil
	}
	rest = slurmTime.ReplaceAllString(rest, "0${1}d${2}h${3}m${4}s")
	var total float64
	for part := durationPart.FindStringSubmatch(rest); part != nil && durationUnit(part[2]) != 0; part = durationPart.FindStringSubmatch(rest) {
		count, _ := strconv.ParseFloat(part[1], 64) // at worst it is infinite
		total, rest = total+count*float64(durationUnit(part[2])), rest[len(part[0]):]
		if rest == "" && total < math.MaxInt64 {
			return time.Duration(math.Round(total)), nil
		}
	}
	return 0, fmt.Errorf("%q is not a duration; write it with a unit, like 90s, 10m, 1h30m, 2d or 1:30:00", text)
}

// Duration is wall time in a file.
type Duration time.Duration

// MarshalText writes a duration as UnmarshalText reads it.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads a duration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
