package mechanism

import (
	"fmt"
	"reflect"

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

func (s *setup) Int(name string, fallback, least, most int) int {
	s.parameters = append(s.parameters, name)
	value, given := s.choice.Options[name]
	if !given {
		return fallback
	}
	if value < least || value > most {
		s.site.fail(fmt.Errorf("%s_options.%s: %d is not from %d to %d", s.choice.Key, name, value, least, most))
		return fallback
	}
	return value
}

func (s *setup) Counter(name string) *model.Counter {
	counter := namedCounter{name: s.choice.Key + "." + name, count: new(model.Counter)}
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
