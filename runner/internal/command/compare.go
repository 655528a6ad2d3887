package command

import (
	"encoding/binary"
	"reflect"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/sim"
)

// Knows reports whether the source of a Refresh has a part of its reply already.
func (c *Command) Knows(i int, part *checkpoint.Data) bool {
	return i < len(c.Known) && part.Equal(&c.Known[i])
}

// sameReply reports whether two replies are the same to whoever gets them.
func sameReply(a, b Reply) bool {
	same := a.Data.Equal(b.Data)
	a.Data, a.Message, a.Output = b.Data, b.Message, b.Output
	return same && reflect.DeepEqual(a, b)
}

// Repeats reports whether a program that was started again is making the call that it
// made before, leaving its Data aside. Bytes that no kernel can rightly use may differ.
func (c *Command) Repeats(earlier *Command) bool {
	now, then := *c, *earlier
	if now.Launch != nil && then.Launch != nil {
		a, b := *now.Launch, *then.Launch
		if !sameParams(a.Params, b.Params, c.Structs) {
			return false
		}
		// The register count may come from an assembler that only one of the hosts has.
		a.Params, a.Registers, a.RegistersFrom = b.Params, b.Registers, b.RegistersFrom
		now.Launch, then.Launch = &a, &b
	}
	now.Data, now.Bytes, now.Parsed, now.Known, now.Structs, now.Nanoseconds = then.Data, then.Bytes, then.Parsed, then.Known, then.Structs, then.Nanoseconds
	return reflect.DeepEqual(now, then)
}

const wordBytes = 8

func isHostAddress(word uint64) bool { return word >= 1<<46 && word < 1<<48 }

// IsDeviceAddress reports whether a pointer is in the range of device memory.
func IsDeviceAddress(word uint64) bool { return word-sim.MemoryBase < 1<<40 }

func differingWords(a, b []byte, harmless func(offset int, x, y uint64) bool) bool {
	if len(a) != len(b) {
		return true
	}
	for offset := 0; offset < len(a); offset += wordBytes {
		var left, right [wordBytes]byte
		copy(left[:], a[offset:])
		copy(right[:], b[offset:])
		x, y := binary.LittleEndian.Uint64(left[:]), binary.LittleEndian.Uint64(right[:])
		if x != y && !harmless(offset, x, y) {
			return true
		}
	}
	return false
}

// SameButForHostAddresses reports whether two payloads differ only in pointers to host memory, which move from run to run.
func SameButForHostAddresses(a, b []byte) bool {
	return !differingWords(a, b, func(_ int, x, y uint64) bool { return isHostAddress(x) && isHostAddress(y) })
}

// sameParams cannot tell a struct's padding from its fields, so there it compares device addresses only.
func sameParams(a, b []byte, structs []sim.Param) bool {
	return !differingWords(a, b, func(offset int, x, y uint64) bool {
		inStruct := slices.ContainsFunc(structs, func(p sim.Param) bool { return offset < p.Offset+p.Size && p.Offset < offset+wordBytes })
		return isHostAddress(x) && isHostAddress(y) || inStruct && !IsDeviceAddress(x) && !IsDeviceAddress(y)
	})
}
