package job

import (
	"slices"

	"github.com/warpsim/warpsim/sim"
)

// kernelMatcher returns a test for the kernels, among some, that a user means by a name.
// A symbol or a whole name is taken as it stands, so that one overload or instance can always be chosen.
// Anything else is a sim.NamePattern.
func kernelMatcher(name string, among []sim.Signature) func(sim.Signature) bool {
	isExactly := func(k sim.Signature) bool { return name == k.Symbol || name == k.Name }
	if slices.ContainsFunc(among, isExactly) {
		return isExactly
	}
	pattern := sim.NewNamePattern(name)
	return func(k sim.Signature) bool { return pattern.Matches(k.Name) }
}
