package runner

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
)

// span is a range of numbers, inclusive.
type span struct{ first, last int64 }

func (s span) has(n int) bool { return s.first <= int64(n) && int64(n) <= s.last }

// parseRange reads "3", "3-5" or "3-".
func parseRange(text string) (span, bool) {
	first, last, ranged := strings.Cut(text, "-")
	if !ranged {
		last = first
	}
	s := span{last: math.MaxInt64}
	var err error
	if s.first, err = strconv.ParseInt(strings.TrimSpace(first), 10, 64); err == nil && strings.TrimSpace(last) != "" {
		s.last, err = strconv.ParseInt(strings.TrimSpace(last), 10, 64)
	}
	return s, err == nil && s.first <= s.last
}

// selection is a list of launches or of passes through ranges, as --kernels and --range give it. An empty one has them all.
type selection []*selector

// selector is a range of launches: among all of them, or among those of each name that matches.
type selector struct {
	name *regexp.Regexp
	span
	wild    bool // names that have not been seen yet may match
	matched map[string]bool
}

func (s *selector) matches(name string) bool {
	const remembered = 1 << 16
	match, known := s.matched[name]
	if !known {
		if match = s.name.MatchString(name); len(s.matched) < remembered {
			s.matched[name] = match
		}
	}
	return match
}

// ends reports whether a time comes after which the selection has no more.
func (s selection) ends() bool {
	return len(s) > 0 && !slices.ContainsFunc(s, func(item *selector) bool { return item.wild || item.last == math.MaxInt64 })
}

// next is the lowest number beyond so many launches that the selection might have, or 0. counts has those so far by name.
func (s selection) next(launches int, counts map[string]int) (lowest int) {
	if len(s) == 0 {
		return launches + 1
	}
	for _, item := range s {
		done := int64(launches)
		if item.name != nil {
			done = 0
			for name, count := range counts {
				if item.matches(name) {
					done = max(done, int64(count))
				}
			}
		}
		if soonest := launches + int(min(max(item.first-done, 1), math.MaxInt32)); (done < item.last || item.wild) && (lowest == 0 || soonest < lowest) {
			lowest = soonest
		}
	}
	return lowest
}

func (s selection) includes(id int, name string, nth int) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(item *selector) bool {
		if item.name == nil {
			return item.has(id)
		}
		return item.has(nth) && item.matches(name)
	})
}

func parseSelection(option, list string) (s selection, err error) {
	if list == "" {
		return nil, nil
	}
	for _, item := range splitOutsideTemplates(strings.ToValidUTF8(list, "?")) {
		chosen, ok := &selector{span: span{1, math.MaxInt64}, matched: map[string]bool{}}, true
		if item = strings.TrimSpace(item); item == "" || strings.ContainsAny(item[:1], "-#0123456789") {
			chosen.span, ok = parseRange(item)
		} else {
			pattern, nth, numbered := strings.Cut(item, "#")
			if numbered {
				chosen.span, ok = parseRange(nth)
			}
			chosen.wild = strings.ContainsAny(pattern, "*?")
			// A template's name without its arguments stands for all its instances.
			chosen.name, err = regexp.Compile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "(<.*>)?$")
		}
		if err != nil || !ok || chosen.first < 1 {
			return nil, input.Errorf("--%s %s: %q is not a launch number from 1, a range such as 3-5 or 3-, or a name such as sgemm, conv* or sgemm#2", option, list, item)
		}
		s = append(s, chosen)
	}
	return s, nil
}

func splitOutsideTemplates(list string) (items []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '<':
			depth++
		case c == '>':
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	return append(items, list[start:])
}
