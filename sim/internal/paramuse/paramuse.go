// Package paramuse finds out which bytes of a kernel's parameters can affect what it does.
//
// PTX declares a struct argument as an array of bytes, so only the kernel's code tells its fields from its padding.
// That a byte is loaded is not enough to know: compilers load padding along with its neighbours, and copy it along
// with a whole struct. So each byte is followed through registers, through variables at known addresses and into
// the functions that are called, until something computes with it. The order of the instructions is ignored.
package paramuse

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Use is what a kernel does with a byte. Of several uses, the highest counts.
type Use uint8

// The uses.
const (
	// Unread is a byte that cannot affect the kernel.
	Unread Use = iota
	// MaybeRead is a byte of a struct that goes where it cannot be followed, and may be padding.
	MaybeRead
	// ReadInWord is like Read, but the byte is only ever loaded in a 64-bit integer, as a pointer would be.
	ReadInWord
	// Read is a byte that the kernel computes with, or writes out.
	Read
)

// place is a byte of a variable or, if that is nil, of a function's register.
type place struct {
	variable *ptx.Variable
	function *ptx.Function
	register int
	offset   int64
}

func (p place) plus(bytes int64) place {
	p.offset += bytes
	return p
}

// analysis is the graph of copies among the places of a kernel and of all that it calls.
type analysis struct {
	kernel    *ptx.Function
	arguments [][]byte                    // of one launch, by parameter; nil for any launch
	bodies    map[*ptx.Function]*ptx.Body // nil for one that has none, or that does not parse
	pending   []*ptx.Function

	sources map[place][]place // where each place may have got its value
	uses    map[place]Use
	// escaped variables have an address that could not be followed, so that any of their bytes may be read.
	escaped map[*ptx.Variable]bool
	// narrow bytes are loaded as something other than a 64-bit integer.
	narrow map[place]bool
	// callsUnseenCode says that a function was not analysed, which may read any variable in shared memory.
	callsUnseenCode bool
}

// Of returns the use of each byte of each of a kernel's parameters.
// Given the arguments of a launch, it leaves out the code that they keep the kernel from reaching.
func Of(kernel *ptx.Function, arguments [][]byte) [][]Use {
	a := &analysis{
		kernel: kernel, arguments: arguments, bodies: map[*ptx.Function]*ptx.Body{},
		sources: map[place][]place{}, uses: map[place]Use{}, escaped: map[*ptx.Variable]bool{}, narrow: map[place]bool{},
	}
	if a.bodyOf(kernel) == nil {
		a.escapeParams()
	}
	for i := 0; i < len(a.pending); i++ { //nolint:intrange // analysing a function adds those that it calls
		newFunction(a, a.pending[i]).analyse()
	}
	a.propagate()

	uses := make([][]Use, len(kernel.Params))
	for i, param := range kernel.Params {
		for offset := range param.Size {
			uses[i] = append(uses[i], a.useOf(param, offset))
		}
	}
	return uses
}

// bodyOf parses a function, and queues it for analysis, when it is first asked for.
func (a *analysis) bodyOf(f *ptx.Function) *ptx.Body {
	if body, seen := a.bodies[f]; seen {
		return body
	}
	body, err := f.Body()
	if err != nil {
		a.bodies[f], a.callsUnseenCode = nil, a.callsUnseenCode || f.Defined
		return nil
	}
	a.bodies[f], a.pending = body, append(a.pending, f)
	return body
}

func (a *analysis) escapeParams() {
	for _, param := range a.kernel.Params {
		a.escaped[param] = true
	}
}

func (a *analysis) use(at place, bytes int64, how Use) {
	for i := range bytes {
		a.uses[at.plus(i)] = max(a.uses[at.plus(i)], how)
	}
}

// copyBits notes that a destination of so many bytes gets a field of bits from a source, extended by zeros or by its
// sign. A field that starts below bit 0 is shifted to the left.
func (a *analysis) copyBits(to place, bytes int64, from place, firstBit, bits int64, signed bool) {
	for i := range bytes {
		low, high := firstBit+8*i, firstBit+min(8*i+7, bits-1)
		if signed {
			low = min(low, high)
		}
		if low > high || high < 0 {
			continue
		}
		for source := max(low, 0) / 8; source <= high/8; source++ {
			a.sources[to.plus(i)] = append(a.sources[to.plus(i)], from.plus(source))
		}
	}
}

func (a *analysis) copyBytes(to, from place, bytes int64) {
	a.copyBits(to, bytes, from, 0, 8*bytes, false)
}

// propagate gives each place the uses of all the places that it is copied to.
func (a *analysis) propagate() {
	for at := range a.sources {
		if v := at.variable; v != nil && (a.escaped[v] || v.Space == ptx.Shared && a.callsUnseenCode) {
			a.use(at, 1, MaybeRead)
		}
	}
	var raised []place
	for at := range a.uses {
		raised = append(raised, at)
	}
	for len(raised) > 0 {
		at := raised[len(raised)-1]
		raised = raised[:len(raised)-1]
		for _, source := range a.sources[at] {
			if a.uses[source] < a.uses[at] {
				a.uses[source] = a.uses[at]
				raised = append(raised, source)
			}
		}
	}
}

func (a *analysis) useOf(param *ptx.Variable, offset int64) Use {
	at := place{variable: param, offset: offset}
	use := a.uses[at]
	if a.escaped[param] {
		use = max(use, MaybeRead)
	}
	isWord := !a.narrow[at]
	if isScalar := param.Size == int64(param.Type.Bytes()); isScalar && use != Unread {
		// A scalar has no padding, and its type is known.
		use, isWord = Read, isWordType(param.Type)
	}
	if use == Read && isWord {
		return ReadInWord
	}
	return use
}

func isWordType(t ptx.Type) bool { return slices.Contains([]ptx.Type{ptx.B64, ptx.U64, ptx.S64}, t) }
