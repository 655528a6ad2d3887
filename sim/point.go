package sim

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Unit is what a Point counts.
type Unit string

// The units.
const (
	Start  Unit = ""     // nothing: the point is just before a launch
	Insts  Unit = "insn" // thread instructions
	Cycles Unit = "cycle"
	Blocks Unit = "block" // that have finished
	// WarmUp is where warming, or else timing, next begins. It takes neither a launch nor a count.
	WarmUp Unit = "warm-up"
)

// Point is a place in a run. With a launch, chosen by ID or by Name and Nth, it counts
// from that launch's start; without, from the start of the run.
//
// Name is a NamePattern. If it matches several names, the launch is the first that is the Nth of its own name.
type Point struct {
	_     struct{}
	ID    int
	Name  string
	Nth   int
	Unit  Unit
	Count int64
}

func (p Point) inKernel() bool { return p.ID > 0 || p.Name != "" }

func (p Point) String() string {
	if p.Unit == WarmUp {
		return string(WarmUp)
	}
	var parts []string
	if p.ID > 0 {
		parts = append(parts, fmt.Sprintf("kernel=%d", p.ID))
	} else if p.Name != "" {
		parts = append(parts, fmt.Sprintf("kernel=%s#%d", p.Name, p.Nth))
	}
	if p.Unit != Start {
		parts = append(parts, fmt.Sprintf("%s=%d", p.Unit, p.Count))
	}
	return strings.Join(parts, ",")
}

// MarshalText writes the point as UnmarshalText reads it.
func (p Point) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads a point such as "kernel=3", "kernel=sgemm#2,block=50" or "insn=2e9".
func (p *Point) UnmarshalText(text []byte) error {
	*p = Point{}
	if err := p.parse(string(text)); err != nil {
		return fmt.Errorf("%q is not a point: %w; write it like kernel=3, kernel=sgemm#2,block=50, insn=2e9 or cycle=150000", text, err)
	}
	return nil
}

func (p *Point) parse(text string) error {
	if strings.EqualFold(strings.TrimSpace(text), string(WarmUp)) {
		p.Unit = WarmUp
		return nil
	}
	for _, part := range splitAroundNames(text, ',') {
		if err := p.parsePart(part); err != nil {
			return err
		}
	}
	if p.Unit == Blocks && !p.inKernel() {
		return errors.New("block= needs a kernel")
	}
	return nil
}

func (p *Point) parsePart(part string) (err error) {
	key, value, _ := strings.Cut(part, "=")
	key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
	switch unit := Unit(key); {
	case value == "" || len(splitAroundNames(value, '=')) > 1:
		return errors.New("it has a kernel, one count, or both, each as key=value")
	case key == "kernel" && !p.inKernel():
		return p.parseKernel(value)
	case (unit == Insts || unit == Cycles || unit == Blocks) && p.Unit == Start:
		p.Unit = unit
		p.Count, err = parseCount(value)
		return err
	}
	return fmt.Errorf("%q is unknown or repeated", key)
}

func (p *Point) parseKernel(value string) error {
	parts := splitAroundNames(value, '#')
	id, err := strconv.Atoi(value)
	switch {
	case err == nil:
		p.ID = id
	case len(parts) == 1:
		p.Name, p.Nth, err = value, 1, nil
	case len(parts) == 2:
		p.Name = parts[0]
		p.Nth, err = strconv.Atoi(parts[1])
	}
	if err != nil || p.ID < 1 && (p.Nth < 1 || p.Name == "") {
		return errors.New("launches are counted in whole numbers, from 1")
	}
	return nil
}

func parseCount(text string) (int64, error) {
	bad := fmt.Errorf("%s is not a whole number from 0 to 1e18", text)
	if rough, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64); err != nil || math.IsNaN(rough) || rough < 0 || rough > 1e18 {
		return 0, bad
	}
	exact, _, err := big.ParseFloat(strings.ReplaceAll(text, "_", ""), 10, 128, big.ToNearestEven)
	if err != nil || !exact.IsInt() {
		return 0, bad
	}
	count, _ := exact.Int64()
	return count, nil
}
