// Package model is what a mechanism sees of the simulated GPU, and what it implements.
//
// A mechanism is a replaceable part of the timing model, such as a warp scheduler. It registers a constructor under a
// name, from an init function, and a GPU's config chooses it by that name. Every SM, and every memory partition, gets
// an instance of its own.
//
// SMs and partitions run on different host threads, so instances must not share anything that changes, and must
// depend on nothing but what they are told. Everything that an instance can reach is saved in checkpoints, unexported
// fields included. A field that cannot be saved, such as a function, is refused when the GPU is built; the tag
// `state:"-"` leaves out one that never changes after the constructor.
package model

import (
	"reflect"

	"github.com/warpsim/warpsim/sim/internal/mechanism/registry"
)

// Setup is handed to a mechanism's constructor, and is valid only during that call.
//
// Users set a parameter under the mechanism's config key followed by _options, as in l1.prefetcher_options.degree.
// One of the wrong type, out of range, or that the constructor does not ask for, is refused before the run.
type Setup interface {
	// Int, Float and Bool return a parameter, or the fallback if it is not given.
	Int(name string, fallback, least, most int) int
	Float(name string, fallback, least, most float64) float64
	Bool(name string, fallback bool) bool
	// Word returns a parameter that is one of some words, of which the first is the fallback.
	Word(name, fallback string, others ...string) string

	// Counter returns a counter, which stats.json shows under "policies", summed over all instances.
	Counter(name string) *Counter
	// Energy returns a Counter of something that takes so much energy each time. That is added to energy.mechanisms.
	Energy(name string, picojoules float64) *Counter

	registry.Site
}

// Counter counts something for stats.json.
type Counter int64

// Add counts n more.
func (c *Counter) Add(n int64) { *c += Counter(n) }

// Shared returns the one T of the SM or the partition that is being built, and makes it if there is none yet.
// That is how the parts of one mechanism, such as a scheduler and a replacement policy, work on the same state.
func Shared[T any](s Setup, build func() *T) *T {
	held := s.Share(reflect.TypeFor[T](), func() reflect.Value { return reflect.ValueOf(build()) })
	return held.Interface().(*T)
}
