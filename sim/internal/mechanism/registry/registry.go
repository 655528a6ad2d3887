// Package registry finds the constructors of mechanisms by name. It lies below package model so that the public
// package can register a mechanism without exporting the means to build one.
package registry

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// constructors holds them by their own type, which is the kind of mechanism, and then by name.
// It is written only while the program starts.
var constructors = map[reflect.Type]map[string]reflect.Value{}

// Add registers a constructor. Names are the same in any case.
func Add[Constructor any](name string, build Constructor) {
	kind := reflect.TypeFor[Constructor]()
	name = strings.ToLower(name)
	if constructors[kind] == nil {
		constructors[kind] = map[string]reflect.Value{}
	}
	if _, taken := constructors[kind][name]; taken {
		panic(fmt.Sprintf("two mechanisms of the kind %v are registered as %q", kind.Out(0), name))
	}
	constructors[kind][name] = reflect.ValueOf(build)
}

// Find returns the constructor of one kind that has a name.
func Find[Constructor any](name string) (build Constructor, found bool) {
	value, found := constructors[reflect.TypeFor[Constructor]()][strings.ToLower(name)]
	if !found {
		return build, false
	}
	return reflect.TypeAssert[Constructor](value)
}

// Names lists the constructors of one kind.
func Names[Constructor any]() []string {
	return slices.Sorted(maps.Keys(constructors[reflect.TypeFor[Constructor]()]))
}

// Sealed is part of the public interfaces that only warpsim implements, so that a release may add methods to them.
type Sealed interface{ sealed() }

// Seal is embedded to implement Sealed.
type Seal struct{}

func (Seal) sealed() {}

// Site is the part of model.Setup that only package model calls.
type Site interface {
	// Share returns the site's pointer to a type, which build makes the first time.
	Share(t reflect.Type, build func() reflect.Value) reflect.Value

	Sealed
}
