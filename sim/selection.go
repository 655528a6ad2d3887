package sim

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Selection is a choice among launches, or among the passes through marked ranges. The zero Selection has them all.
type Selection struct{ items []selector }

// selector is a run of launches: among all of them, or among those of each name that matches.
type selector struct {
	name        *regexp.Regexp
	first, last int64
	wild        bool // names that have not been seen yet may match
}

// ParseSelection reads a list of numbers (3, 3-5, 3-) and of names (sgemm, conv*, sgemm#2, sgemm#2-4), with commas between.
// A template's name without its arguments stands for all its instances. An empty list has everything.
func ParseSelection(list string) (s Selection, err error) {
	if list == "" {
		return s, nil
	}
	for _, item := range splitOutsideTemplates(strings.ToValidUTF8(list, "?")) {
		var ok bool
		chosen := selector{first: 1, last: math.MaxInt64}
		if item = strings.TrimSpace(item); item == "" || strings.ContainsAny(item[:1], "-#0123456789") {
			ok = chosen.parseNumbers(item)
		} else {
			pattern, nth, numbered := strings.Cut(item, "#")
			ok = !numbered || chosen.parseNumbers(nth)
			chosen.wild = strings.ContainsAny(pattern, "*?")
			chosen.name, err = regexp.Compile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "(<.*>)?$")
		}
		if err != nil || !ok {
			return Selection{}, fmt.Errorf("%q is not a launch number from 1, a range such as 3-5 or 3-, or a name such as sgemm, conv* or sgemm#2", item)
		}
		s.items = append(s.items, chosen)
	}
	return s, nil
}

// parseNumbers reads "3", "3-5" or "3-".
func (s *selector) parseNumbers(text string) bool {
	first, last, ranged := strings.Cut(text, "-")
	if !ranged {
		last = first
	}
	var err error
	if s.first, err = strconv.ParseInt(strings.TrimSpace(first), 10, 64); err == nil && strings.TrimSpace(last) != "" {
		s.last, err = strconv.ParseInt(strings.TrimSpace(last), 10, 64)
	}
	return err == nil && 1 <= s.first && s.first <= s.last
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

func (s *selector) has(n int) bool { return s.first <= int64(n) && int64(n) <= s.last }

// Includes reports whether the selection has the launch with a number, which is the nth of its name. Both count from 1.
// A pass through a range has no number, so its id is 0.
func (s Selection) Includes(id int, name string, nth int) bool {
	return len(s.items) == 0 || slices.ContainsFunc(s.items, func(item selector) bool {
		if item.name == nil {
			return item.has(id)
		}
		return item.has(nth) && item.name.MatchString(name)
	})
}

// IncludesAny reports whether the selection has everything, or one of some passes through ranges, given by their names.
func (s Selection) IncludesAny(passes map[string]int) bool {
	for name, nth := range passes {
		if s.Includes(0, name, nth) {
			return true
		}
	}
	return len(s.items) == 0
}

// ByName reports whether the selection goes by names alone, as one of ranges must.
func (s Selection) ByName() bool {
	return !slices.ContainsFunc(s.items, func(item selector) bool { return item.name == nil })
}

// Ends reports whether a time comes after which the selection has no more.
func (s Selection) Ends() bool {
	return len(s.items) > 0 && !slices.ContainsFunc(s.items, func(item selector) bool { return item.wild || item.last == math.MaxInt64 })
}

// next is the lowest number beyond so many launches that the selection might have, or 0. counts has those so far by name.
func (s Selection) next(launches int, counts map[string]int) (lowest int) {
	if len(s.items) == 0 {
		return launches + 1
	}
	for _, item := range s.items {
		done := item.passed(launches, counts)
		if soonest := launches + int(min(max(item.first-done, 1), math.MaxInt32)); (done < item.last || item.wild) && (lowest == 0 || soonest < lowest) {
			lowest = soonest
		}
	}
	return lowest
}

// passed is how many of the launches that the selector counts there have been, where that has a bearing on what comes next.
func (s *selector) passed(launches int, counts map[string]int) (done int64) {
	if s.name == nil {
		return int64(launches)
	}
	if s.first == 1 && (s.wild || s.last == math.MaxInt64) {
		return 0
	}
	for name, count := range counts {
		if int64(count) > done && s.name.MatchString(name) {
			done = int64(count)
		}
	}
	return done
}
