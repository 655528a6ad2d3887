// Package policy finds replaceable parts of the model by name.
//
// A policy is one file. It registers a constructor from an init function, asks for
// its parameters and counters there, and keeps its state in exported fields,
// which checkpoints save and restore with no further code.
package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/config"
)

// Counters holds the counters of a model's policies, by name. All the instances of a policy share one.
type Counters map[string]*int64

// Setup is handed to a policy's constructor.
type Setup struct {
	key      string
	options  config.Options
	asked    []string
	counters Counters
	err      error
}

// Int returns a parameter, which users set under the policy's key followed by _options.
func (s *Setup) Int(name string, fallback, least, most int) int {
	s.asked = append(s.asked, name)
	value, given := s.options[name]
	if given && (value < least || value > most) {
		s.err = fmt.Errorf("%s_options.%s: %d is not from %d to %d", s.key, name, value, least, most)
	} else if given {
		return value
	}
	return fallback
}

// Counter returns a counter, which stats.json shows under "policies".
func (s *Setup) Counter(name string) *int64 {
	name = s.key + "." + name
	if s.counters[name] == nil {
		s.counters[name] = new(int64)
	}
	return s.counters[name]
}

// Registry holds the policies of one kind. It is written only while the program starts.
// A constructor gets the Shape of what it governs.
type Registry[Policy, Shape any] map[string]func(*Setup, Shape) Policy

// Register adds a policy.
func (r Registry[Policy, Shape]) Register(name string, build func(*Setup, Shape) Policy) {
	r[name] = build
}

// Names lists the policies.
func (r Registry[Policy, Shape]) Names() []string { return slices.Sorted(maps.Keys(r)) }

// Builder makes policies, and keeps the first error.
type Builder struct {
	Counters Counters
	Err      error
}

// Build makes the policy that a config key names. After an error it returns the zero value.
func Build[Policy, Shape any](b *Builder, r Registry[Policy, Shape], key, name string, options config.Options, shape Shape) (p Policy) {
	build := r[strings.ToLower(name)]
	switch {
	case b.Err != nil:
		return p
	case build == nil:
		b.Err = fmt.Errorf("%s: %q is not one of %s", key, name, strings.Join(r.Names(), ", "))
		return p
	case b.Counters == nil:
		b.Counters = Counters{}
	}
	s := &Setup{key: key, options: options, counters: b.Counters}
	p = build(s, shape)
	b.Err = s.err
	for _, given := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(s.asked, given) {
			b.Err = fmt.Errorf("%s_options.%s: %s has no such parameter; it has %v", key, given, name, s.asked)
		}
	}
	return p
}
