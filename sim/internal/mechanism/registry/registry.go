// Package registry finds the constructors of mechanisms by name. It lies below package model so that the public
// package can register a mechanism without exporting the means to build one.
package registry

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"runtime"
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

// PackageOf returns the import path of the package that has a constructor's code.
func PackageOf[Constructor any](build Constructor) string {
	// The name is like example.org/a/b.init.0.func1. Dots in the last element of the path are escaped.
	name := runtime.FuncForPC(reflect.ValueOf(build).Pointer()).Name()
	name, _, _ = strings.Cut(name, "[")
	directory, rest := path.Split(name)
	last, _, _ := strings.Cut(rest, ".")
	return directory + strings.ReplaceAll(last, "%2e", ".")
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
