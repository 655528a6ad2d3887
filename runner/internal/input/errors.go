// Package input reads what users write, and words what is wrong with it.
package input

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// ErrBad is matched by every error that the user's input caused.
var ErrBad = errors.New("bad input")

type badError struct{ error }

func (e badError) Unwrap() []error { return []error{e.error, ErrBad} }

// Bad marks an error, if there is one, as the fault of the input.
func Bad(err error) error {
	if err == nil {
		return nil
	}
	return badError{err}
}

// Errorf is fmt.Errorf for bad input.
func Errorf(format string, args ...any) error { return badError{fmt.Errorf(format, args...)} }

// Suggest returns "; did you mean ...?" if a name is close to a known one, and otherwise a list of them.
func Suggest(name string, known []string) string {
	const longestName, longestList = 200, 20
	best, distance := "", len(name)/3+2
	for _, candidate := range known {
		if len(name) > longestName {
			break
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < distance {
			best, distance = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) == 0:
		return "; there are none"
	case len(known) > longestList:
		return "; the choices include " + strings.Join(known[:longestList], ", ")
	default:
		return "; the choices are " + strings.Join(known, ", ")
	}
}
