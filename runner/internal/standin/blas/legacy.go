package blas

import (
	"errors"
	"regexp"
	"strings"
	"unicode"

	"github.com/warpsim/warpsim/runner/internal/standin"
)

// Legacy is the state of the interface of cublas.h, whose routines take no handle and return no status.
type Legacy struct {
	Stream standin.Stream
	// Status is the last routine's, until cublasGetError takes it.
	Status uint64
}

// returnsNumber matches the routines that return their result, which the shim cannot pass back.
var returnsNumber = regexp.MustCompile(`dot|asum|nrm2|amax|amin`)

func (l *Legacy) addTo(library *standin.Library) {
	all := library.Functions
	for name, run := range all {
		all[name] = l.noting(library, run)
	}
	accept := func(*standin.Call) error { return nil }
	all["cublasInit"], all["cublasShutdown"] = accept, accept
	all["cublasGetError"] = func(c *standin.Call) error { //nolint:unparam // every call has this type
		c.Result, l.Status = l.Status, 0
		return nil
	}
	all["cublasSetKernelStream"] = func(c *standin.Call) error { //nolint:unparam // every call has this type
		l.Stream = standin.Stream(c.Pointer())
		return nil
	}
	all["cublasAlloc"] = func(c *standin.Call) error {
		count, size, result := c.Enum(), c.Enum(), c.Pointer()
		if count <= 0 || size <= 0 {
			return standin.Invalid("a size is not positive")
		}
		address, err := c.Upload(nil, count*size)
		c.Fail(err)
		return standin.Put(c, result, address)
	}
	all["cublasFree"] = func(c *standin.Call) error { return c.Free(c.Pointer()) }
}

// legacyRoutine matches the names of routines, and not those of functions such as cublasSetVector.
var legacyRoutine = regexp.MustCompile(`^cublas[SDCZI][a-z0-9]+$`)

// noting gives a legacy routine the stream in place of a handle, and keeps its status.
func (l *Legacy) noting(library *standin.Library, run func(*standin.Call) error) func(*standin.Call) error {
	return func(c *standin.Call) error {
		if !legacyRoutine.MatchString(c.Called) || !isLegacy(c.Called) {
			return run(c)
		}
		c.Prepend(uint64(l.Stream))
		err := run(c)
		l.Status = 0
		if status, failed := errors.AsType[*standin.Status](err); failed {
			l.Status = library.Codes[status]
		}
		return err
	}
}

func (r *routine) takeLegacyStream() {
	r.handle.Stream = standin.Stream(r.Pointer())
	if r.data.IsComplex() || returnsNumber.MatchString(r.Name) {
		r.Fail(standin.Unsupported("of the legacy interface, cublas.h,"))
	}
}

// option takes an enumeration, or the letter that stands for it in the legacy interface.
func (r *routine) option(what string) int {
	if !r.legacy {
		return r.Enum()
	}
	letters := map[string]string{"operation": "NTC", "fill mode": "LU", "side": "LR", "kind of diagonal": "NU"}[what]
	return strings.IndexRune(letters, unicode.ToUpper(rune(byte(r.Enum()))))
}
