// Package mechanism builds the replaceable parts of the timing model, and keeps their state and their counters.
package mechanism

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism/registry"
	"github.com/warpsim/warpsim/sim/internal/mechanism/state"
	"github.com/warpsim/warpsim/sim/model"
)

// Site holds the mechanisms of one SM, one memory partition, or the dispatcher. Only one host thread uses it at a time.
type Site struct {
	Probes Probes

	instances state.Roots
	shared    map[reflect.Type]reflect.Value
	counters  []namedCounter
	built     []Built
	err       error
}

type namedCounter struct {
	name  string
	count *model.Counter
	// picojoules is the energy of each thing that it counts.
	picojoules float64
}

// Built says where a mechanism that is in use comes from.
type Built struct{ Key, Name, Package string }

// Probes are the site's mechanisms that watch each kind of event. An event that nobody watches costs one comparison.
type Probes struct {
	Issues    []model.IssueProbe
	Accesses  []model.AccessProbe
	Fills     []model.FillProbe
	Evictions []model.EvictionProbe
}

// Choice is a mechanism as a config names it.
type Choice struct {
	Key, Name string
	Options   config.Options
}

// Build makes the mechanism that a config has chosen. After any error it returns the zero value, and Site.Err has the first.
func Build[Kind, Shape any](site *Site, choice Choice, shape Shape) (instance Kind) {
	if site.err != nil {
		return instance
	}
	build, found := registry.Find[func(model.Setup, Shape) Kind](choice.Name)
	if !found {
		names := registry.Names[func(model.Setup, Shape) Kind]()
		site.err = fmt.Errorf("%s: %q is not one of %s; an extension's mechanism needs the warpsim that is built with it",
			choice.Key, choice.Name, cmp.Or(strings.Join(names, ", "), "this build's, which has none"))
		return instance
	}

	s := &setup{site: site, choice: choice}
	instance = build(s, shape)
	site.adopt(choice, reflect.ValueOf(instance))
	site.noteBuilt(Built{Key: choice.Key, Name: choice.Name, Package: registry.PackageOf(build)})
	for _, given := range choice.Options.Names() {
		if !slices.Contains(s.parameters, given) {
			site.Fail(fmt.Errorf("%s_options.%s: %s has no such parameter; it has %v", choice.Key, given, choice.Name, s.parameters))
		}
	}
	return instance
}

// None is the name by which a config that extends another does without a mechanism that is optional.
const None = "none"

// BuildOptional is Build for a kind that a config may do without. It then returns the zero value.
func BuildOptional[Kind, Shape any](site *Site, choice Choice, shape Shape) (instance Kind) {
	if choice.Name == "" || choice.Name == None {
		return instance
	}
	return Build[Kind](site, choice, shape)
}

// BuildProbe makes a GPU's probe, if it has one.
func BuildProbe(site *Site, g *config.GPU, place model.Place) {
	switch BuildOptional[model.Probe](site, Choice{Key: "probe", Name: g.Probe, Options: g.ProbeOptions}, place).(type) {
	case nil, model.IssueProbe, model.AccessProbe, model.FillProbe, model.EvictionProbe:
	default:
		site.Fail(fmt.Errorf("probe: %s has none of the methods Issued, Accessed, Filled and Evicted, as package model declares them", g.Probe))
	}
}

// BuildTranslator makes an instance of a GPU's scheme of translation, if it has one.
func BuildTranslator(site *Site, g *config.GPU, place model.Place) model.Translator {
	choice := Choice{Key: "translation.scheme", Name: g.Translation.Scheme, Options: g.Translation.SchemeOptions}
	return BuildOptional[model.Translator](site, choice, place)
}

func (site *Site) noteBuilt(b Built) {
	if !slices.Contains(site.built, b) {
		site.built = append(site.built, b)
	}
}

// Built lists the site's mechanisms.
func (site *Site) Built() []Built { return site.built }

// Err is the first error in building the site's mechanisms.
func (site *Site) Err() error { return site.err }

// Fail notes an error in building a mechanism.
func (site *Site) Fail(err error) {
	if site.err == nil {
		site.err = err
	}
}

// adopt makes an instance part of the site's state, and connects the probes that it has.
func (site *Site) adopt(choice Choice, instance reflect.Value) {
	if site.instances.Has(instance) {
		return
	}
	err := site.instances.Add(choice.Name, instance)
	if err != nil {
		site.Fail(fmt.Errorf("%s: %w", choice.Key, err))
		return
	}
	connect(&site.Probes.Issues, instance)
	connect(&site.Probes.Accesses, instance)
	connect(&site.Probes.Fills, instance)
	connect(&site.Probes.Evictions, instance)
}

func connect[Probe any](probes *[]Probe, instance reflect.Value) {
	if probe, watches := reflect.TypeAssert[Probe](instance); watches {
		*probes = append(*probes, probe)
	}
}

// AddCounters adds what the site's mechanisms have counted to totals, by name.
func (site *Site) AddCounters(totals map[string]int64) {
	for _, counter := range site.counters {
		totals[counter.name] += int64(*counter.count)
	}
}

// Picojoules is the energy of what they have counted.
func (site *Site) Picojoules() int64 {
	sum := 0.0
	for _, counter := range site.counters {
		sum += float64(float64(*counter.count) * counter.picojoules) // the conversion keeps hosts from fusing the two
	}
	return int64(math.Round(sum))
}

// HasCounters reports whether any mechanism counts something.
func (site *Site) HasCounters() bool { return len(site.counters) > 0 }

// ClearCounters starts the counting again.
func (site *Site) ClearCounters() {
	for _, counter := range site.counters {
		*counter.count = 0
	}
}

// MarshalCBOR saves the mechanisms' state as a byte string.
func (site *Site) MarshalCBOR() ([]byte, error) {
	saved, err := site.instances.Save()
	if err != nil {
		return nil, err
	}
	return codec.Marshal(saved)
}

// UnmarshalCBOR restores that state into a site that has just been built from the same config.
func (site *Site) UnmarshalCBOR(data []byte) error {
	var saved []byte
	err := codec.Unmarshal(data, &saved)
	if err != nil {
		return err
	}
	return site.instances.Restore(saved)
}
