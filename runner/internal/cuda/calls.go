package cuda

import (
	"strings"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

type arguments = *shim.Arguments

// handler carries out a call. A status as its error goes to the program; any other ends the run.
type handler func(*server, arguments) error

// calls has handlers, each under the names of the functions that share it, with spaces between.
// The forms for per-thread default streams, whose names end in _ptds or _ptsz, are implied.
type calls map[string]handler

// need is what must have happened before a call.
type need uint8

const (
	needsContext need = iota // which the runtime makes for itself
	needsInit
	needsNothing // it works after a fault too
)

// function is one that the shim defines.
type function struct {
	name              string // without a suffix for per-thread streams
	handle            handler
	needs             need
	driver, perThread bool
}

func supported() map[string]function {
	all := map[string]function{}
	for needs, groups := range map[need][]calls{
		needsNothing: {statusCalls(), markCalls(), registrationCalls(), entryCalls()},
		needsInit:    {deviceCalls(), contextCalls(), libraryCalls()},
		needsContext: {
			settingCalls(), moduleCalls(), linkCalls(), kernelCalls(), occupancyCalls(), launchCalls(), allocationCalls(), pinnedCalls(), pointerCalls(),
			copyCalls(), symbolCalls(), fillCalls(), arrayCalls(), textureCalls(), streamCalls(), eventCalls(),
			captureCalls(), graphCalls(), nodeCalls(), executableCalls(),
		},
	} {
		for _, group := range groups {
			for names, handle := range group {
				for name := range strings.FieldsSeq(names) {
					all[name] = function{name: name, handle: handle, needs: needs}
				}
			}
		}
	}
	return all
}

func functionsNamed(names []string) []function {
	known, list := supported(), make([]function, len(names))
	for i, full := range names {
		name := strings.TrimSuffix(strings.TrimSuffix(full, "_ptds"), "_ptsz")
		f, found := known[name]
		if !found {
			f = function{name: name, needs: needsNothing, handle: func(s *server, _ arguments) error { return s.unsupported("") }}
		}
		f.driver, f.perThread = shim.IsDriverFunction(name), name != full
		list[i] = f
	}
	return list
}

// accept is for hints, which change no result on a GPU either.
func accept(*server, arguments) error { return nil }

// withZero makes a call from one that has a further argument, such as a stream or flags.
func withZero(place int, full handler) handler {
	return func(s *server, a arguments) error {
		a[place] = 0
		return full(s, a)
	}
}

// without makes a call from one that lacks one of its arguments.
func without(place int, short handler) handler {
	return func(s *server, a arguments) error {
		copy(a[place:], a[place+1:])
		return short(s, a)
	}
}

// giving is for a call whose first argument is where to put a number that is always the same.
func giving(value int) handler {
	return func(s *server, a arguments) error { return s.put32(a[0], value) }
}

// table has the objects of a kind that the program has made. Their handles are clear of CUDA's special ones.
type table[T any] struct {
	items map[uint64]*T
	made  uint64
}

func (t *table[T]) add(item *T) (handle uint64) {
	const firstHandle = 0x100
	if t.items == nil {
		t.items = map[uint64]*T{}
	}
	t.made++
	t.items[firstHandle+t.made] = item
	return firstHandle + t.made
}

// get returns an object, or else a status.
func (t *table[T]) get(handle uint64, otherwise status) (*T, error) {
	if item := t.items[handle]; item != nil {
		return item, nil
	}
	return nil, otherwise
}

// take is get for an object that is being destroyed.
func (t *table[T]) take(handle uint64, otherwise status) (*T, error) {
	defer delete(t.items, handle)
	return t.get(handle, otherwise)
}
