package mechanism

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/mechanism/registry"
	"github.com/warpsim/warpsim/sim/model"
)

// setup is the model.Setup of one call of a constructor.
type setup struct {
	registry.Seal
	site   *Site
	choice Choice
	// parameters are those that the constructor has asked for.
	parameters []string
}

// parameter returns the value that parse makes of what the config gives, or else the fallback.
func parameter[T any](s *setup, name string, fallback T, wanted string, parse func(text string) (T, bool)) T {
	name = strings.ToLower(name)
	s.parameters = append(s.parameters, name)
	text, given := s.choice.Options.Text(name)
	if !given {
		return fallback
	}
	value, valid := parse(text)
	if !valid {
		s.site.Fail(fmt.Errorf("%s_options.%s: %s is not %s", s.choice.Key, name, text, wanted))
		return fallback
	}
	return value
}

func (s *setup) Int(name string, fallback, least, most int) int {
	return parameter(s, name, fallback, fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int, bool) {
		value, err := strconv.Atoi(text)
		return value, err == nil && value >= least && value <= most
	})
}

func (s *setup) Float(name string, fallback, least, most float64) float64 {
	return parameter(s, name, fallback, fmt.Sprintf("a number from %v to %v", least, most), func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && value >= least && value <= most
	})
}

// Bool also takes 0 and 1, which is how the first release wrote them.
func (s *setup) Bool(name string, fallback bool) bool {
	return parameter(s, name, fallback, "true or false", func(text string) (bool, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	})
}

func (s *setup) Word(name, fallback string, others ...string) string {
	words := append([]string{fallback}, others...)
	return parameter(s, name, fallback, "one of "+strings.Join(words, ", "), func(text string) (string, bool) {
		for _, word := range words {
			if strings.EqualFold(strconv.Quote(word), text) {
				return word, true
			}
		}
		return "", false
	})
}

func (s *setup) Counter(name string) *model.Counter { return s.Energy(name, 0) }

func (s *setup) Energy(name string, picojoules float64) *model.Counter {
	if math.IsNaN(picojoules) || math.IsInf(picojoules, 0) {
		s.site.Fail(fmt.Errorf("%s: %s gives %s an energy of %v", s.choice.Key, s.choice.Name, name, picojoules))
	}
	counter := namedCounter{name: s.choice.Key + "." + name, count: new(model.Counter), picojoules: picojoules}
	s.site.counters = append(s.site.counters, counter)
	s.site.adopt(s.choice, reflect.ValueOf(counter.count))
	return counter.count
}

func (s *setup) Share(t reflect.Type, build func() reflect.Value) reflect.Value {
	if instance, made := s.site.shared[t]; made {
		return instance
	}
	if s.site.shared == nil {
		s.site.shared = map[reflect.Type]reflect.Value{}
	}
	instance := build()
	s.site.shared[t] = instance
	s.site.adopt(s.choice, instance)
	return instance
}
