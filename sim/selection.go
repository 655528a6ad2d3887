package sim

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Selection is a choice among launches, or among the passes through marked ranges. The zero Selection has them all.
type Selection struct{ items []selector }

// selector is one item of a list. It chooses consecutive launches: among all of them, or among those of each name that matches.
type selector struct {
	text        string       // as it was written
	name        *NamePattern // nil if it goes by the launches' numbers
	first, last int64
}

// ParseSelection reads a list of numbers (3, 3-5, 3-) and of names (sgemm, conv*, sgemm#2, sgemm#2-4), with commas between.
// Each name is a NamePattern. An empty list has everything.
func ParseSelection(list string) (Selection, error) {
	return parseList(list, func(item string) (selector, error) {
		parse := parseNamed
		if item == "" || strings.ContainsAny(item[:1], "-0123456789") {
			parse = parseNumbered
		}
		chosen, ok := parse(item)
		if !ok {
			return chosen, fmt.Errorf("%q is not a launch number from 1, a range such as 3-5 or 3-, or a name such as sgemm, conv* or sgemm#2", item)
		}
		return chosen, nil
	})
}

// ParseRangeSelection is ParseSelection for marked ranges. They have no numbers, so a name may begin with a digit.
func ParseRangeSelection(list string) (Selection, error) {
	return parseList(list, func(item string) (selector, error) {
		chosen, ok := parseNamed(item)
		if !ok {
			return chosen, fmt.Errorf(`%q is not the name of a range, such as step, step#3 or layer*; write \# or \, for those in a name`, item)
		}
		return chosen, nil
	})
}

func parseList(list string, parseItem func(string) (selector, error)) (Selection, error) {
	var s Selection
	if list == "" {
		return s, nil
	}
	for _, item := range splitAroundNames(list, ',') {
		item = strings.TrimSpace(item)
		chosen, err := parseItem(item)
		if err != nil {
			return Selection{}, err
		}
		chosen.text = item
		s.items = append(s.items, chosen)
	}
	return s, nil
}

// parseNamed reads "sgemm" or "sgemm#2-4".
func parseNamed(text string) (s selector, ok bool) {
	parts := splitAroundNames(text, '#')
	switch len(parts) {
	case 1:
		s, ok = selector{first: 1, last: math.MaxInt64}, true
	case 2:
		s, ok = parseNumbered(parts[1])
	}
	s.name = new(NewNamePattern(parts[0]))
	return s, ok && parts[0] != ""
}

// parseNumbered reads "3", "3-5" or "3-".
func parseNumbered(text string) (s selector, ok bool) {
	first, last, ranged := strings.Cut(text, "-")
	if !ranged {
		last = first
	}
	var err error
	s.first, err = strconv.ParseInt(strings.TrimSpace(first), 10, 64)
	s.last = math.MaxInt64
	if err == nil && strings.TrimSpace(last) != "" {
		s.last, err = strconv.ParseInt(strings.TrimSpace(last), 10, 64)
	}
	return s, err == nil && 1 <= s.first && s.first <= s.last
}

func (s *selector) has(n int) bool { return s.first <= int64(n) && int64(n) <= s.last }

// wild reports whether names that have not been seen yet may match.
func (s *selector) wild() bool { return s.name != nil && s.name.wild }

// Includes reports whether the selection has the launch with a number, which is the nth of its name. Both count from 1.
// A pass through a range has no number, so its id is 0.
func (s Selection) Includes(id int, name string, nth int) bool {
	return len(s.items) == 0 || slices.ContainsFunc(s.items, func(item selector) bool {
		if item.name == nil {
			return item.has(id)
		}
		return item.has(nth) && item.name.Matches(name)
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
	return len(s.items) > 0 && !slices.ContainsFunc(s.items, func(item selector) bool { return item.wild() || item.last == math.MaxInt64 })
}

// Unmatched lists the items, as they were written, that have chosen nothing among so many launches or passes of each name.
func (s Selection) Unmatched(counts map[string]int) []string {
	total := 0
	for _, count := range counts {
		total += count
	}
	var unmatched []string
	for _, item := range s.items {
		if item.counted(total, counts) < item.first {
			unmatched = append(unmatched, item.text)
		}
	}
	return unmatched
}

// next is the lowest number beyond so many launches that the selection might have, or 0. counts has those so far by name.
func (s Selection) next(launches int, counts map[string]int) (lowest int) {
	if len(s.items) == 0 {
		return launches + 1
	}
	for _, item := range s.items {
		// The very next launch may match such an item, whatever came before it.
		if item.name != nil && item.first == 1 && (item.wild() || item.last == math.MaxInt64) {
			return launches + 1
		}
		done := item.counted(launches, counts)
		if done >= item.last && !item.wild() {
			continue
		}
		soonest := launches + int(min(max(item.first-done, 1), math.MaxInt32))
		if lowest == 0 || soonest < lowest {
			lowest = soonest
		}
	}
	return lowest
}

// counted is how far the count that the selector goes by has got.
func (s *selector) counted(launches int, counts map[string]int) int64 {
	if s.name == nil {
		return int64(launches)
	}
	return int64(s.name.highestCount(counts))
}
