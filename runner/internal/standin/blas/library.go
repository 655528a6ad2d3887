// Package blas stands in for cuBLAS and cuBLASLt.
package blas

import (
	"regexp"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

type functions = map[string]func(*standin.Call) error

// Library returns the stand-in for both. It keeps the state of cuBLAS's first interface in a Legacy.
func Library(legacy *Legacy) *standin.Library {
	all := functions{}
	addHandleFunctions(all)
	addTransfers(all)
	addLt(all)
	for _, add := range []func(routines){addLevel1, addReductions, addLevel2, addUpdates, addGEMM, addLevel3, addLU} {
		add(routines(all))
	}
	library := &standin.Library{Prefix: "cublas", Functions: all, Codes: map[*standin.Status]uint64{
		standin.ErrHandle: 1, standin.ErrMemory: 3, standin.ErrValue: 7, standin.ErrExecution: 13, standin.ErrUnsupported: 15,
	}}
	legacy.addTo(library)
	return library
}

// routines are the functions that compute. Their first argument is a handle.
type routines functions

// add defines a routine for each of some names, without their prefix. The first of S, D, C, Z and H, in either case,
// gives the type, except in those such as Scasum and Dznrm2, whose first letter is for their result.
func (all routines) add(names string, run func(*routine) error) {
	letters := map[byte]emit.Data{'s': emit.Single, 'd': emit.Double, 'c': emit.Complex, 'z': emit.DoubleComplex, 'h': emit.Half}
	for name := range strings.FieldsSeq(names) {
		stem := strings.TrimPrefix(strings.ToLower(name), "i")
		if strings.HasSuffix(stem, "asum") || strings.HasSuffix(stem, "nrm2") {
			stem = stem[len(stem)-5:]
		}
		all["cublas"+name] = func(c *standin.Call) error {
			r := &routine{Call: c, data: letters[stem[0]], legacy: isLegacy(c.Called)}
			if r.legacy {
				r.takeLegacyStream()
			} else {
				r.handle, _ = readHandle(c)
			}
			if c.Err() != nil {
				return c.Err()
			}
			return run(r)
		}
	}
}

// isLegacy reports whether a function is one of those that took no handle, and were replaced by one that ends in _v2.
func isLegacy(name string) bool {
	return !neverReplaced.MatchString(name)
}

var neverReplaced = regexp.MustCompile(`_v2|_64|Ex|Batched|Lt|Hgemm|3m|geam|dgmm`)

// allTypes is a routine's four names.
func allTypes(stem string) string { return "S" + stem + " D" + stem + " C" + stem + " Z" + stem + " " }

// routine is a call of one.
type routine struct {
	*standin.Call
	handle handle
	data   emit.Data
	legacy bool // its options are letters, and its scalars come by value
}

// is reports whether the routine's name has some text in it.
func (r *routine) is(text string) bool { return strings.Contains(r.Name, text) }

// scalar takes a pointer to a factor.
func (r *routine) scalar(d emit.Data) standin.Scalar { return r.scalarAt(r.scalarPointer(), d) }

// scalarPointer takes one whose type is not known yet. The legacy interface has none.
func (r *routine) scalarPointer() uint64 {
	if r.legacy {
		return 0
	}
	return r.Pointer()
}

func (r *routine) scalarAt(address uint64, d emit.Data) standin.Scalar {
	if r.legacy {
		return standin.Scalar{Value: complex(r.Real(d == emit.Double), 0)}
	}
	return standin.ReadScalar(r.Call, address, d, r.handle.PointerMode == onDevice)
}

// size takes one that must not be negative.
func (r *routine) size() int {
	size := r.Int()
	r.Require(size >= 0, "a size is negative")
	return size
}

// dataType takes a cudaDataType.
func (r *routine) dataType() emit.Data { return knownType(r.Call, r.Enum()) }

func knownType(c *standin.Call, number int) emit.Data {
	d := emit.Data(number)
	if d.Bytes() == 0 {
		c.Fail(standin.Unsupported("of %s", d))
		return emit.Single
	}
	return d
}

// choice takes an enumeration of two values, and reports whether it is the second.
func (r *routine) choice(what string) bool {
	value := r.option(what)
	r.Require(value == 0 || value == 1, "its %s is %d", what, value)
	return value == 1
}

// operation is a cublasOperation_t.
type operation struct{ Transposed, Conjugated bool }

func operationOf(c *standin.Call, value int) operation {
	c.Require(value >= 0 && value <= 2, "its operation is %d", value)
	return operation{value > 0, value == 2}
}

func (r *routine) operation() operation { return operationOf(r.Call, r.option("operation")) }

// launch queues a kernel, unless the call has failed or has nothing to do.
func (r *routine) launch(l *standin.Launch) error {
	if r.Err() != nil || min(l.Grid[0], l.Grid[1], l.Grid[2]) <= 0 {
		return r.Err()
	}
	return r.Launch(r.handle.Stream, l)
}

// scratch returns device memory for this call alone.
func (r *routine) scratch(bytes int) uint64 {
	if r.Err() != nil {
		return 0
	}
	address, err := r.Scratch(r.handle.Stream, max(bytes, 1))
	r.Fail(err)
	return address
}
