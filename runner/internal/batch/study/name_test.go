package study

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNamesAreSafeAndAllDifferent(t *testing.T) {
	safe := regexp.MustCompile(`^[\pL\pN_=+][\pL\pN._=+-]*$`)
	part := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"a", "A", "a b", "a/b", "..", "-", "", strings.Repeat("é", 200)}))
	rapid.Check(t, func(t *rapid.T) {
		names, seen := Names{}, map[string]bool{}
		for _, parts := range rapid.SliceOf(rapid.SliceOfN(part, 1, 3)).Draw(t, "parts") {
			name := names.New(parts...)
			if !safe.MatchString(name) || len(name) > longestName || seen[strings.ToLower(name)] {
				t.Fatalf("%q get the name %q", parts, name)
			}
			seen[strings.ToLower(name)] = true
		}
	})
}
