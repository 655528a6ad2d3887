package sim

import (
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/paramuse"
)

// ParamUse is what a kernel does with a byte of its parameters.
type ParamUse uint8

// The uses of a byte.
const (
	// ParamUnread cannot affect the kernel. Padding is, and so is a field that the kernel ignores.
	ParamUnread = ParamUse(paramuse.Unread)
	// ParamMaybeRead is in a struct that is indexed, passed by its address, or copied to where it cannot be followed.
	ParamMaybeRead = ParamUse(paramuse.MaybeRead)
	// ParamReadInWord is read, but only as part of a 64-bit integer, which may be a pointer.
	ParamReadInWord = ParamUse(paramuse.ReadInWord)
	// ParamRead is computed with, or written out.
	ParamRead = ParamUse(paramuse.Read)
)

// ParamUses returns the use of each byte of a launch's Params, for a kernel of a module that has been loaded.
// It reads the code of the kernel and of all that it calls, so keep the result.
func (d *Device) ParamUses(module int, symbol string) ([]ParamUse, error) {
	return d.ParamUsesGiven(module, symbol, nil)
}

// ParamUsesGiven is ParamUses for a launch with certain Params, which may keep the kernel from some of its code.
// A launch that differs from that one only in unread bytes does the same.
func (d *Device) ParamUsesGiven(module int, symbol string, params []byte) ([]ParamUse, error) {
	m, err := d.loader.module(module)
	if err != nil {
		return nil, err
	}
	k, found := m.Kernel(symbol)
	if !found {
		return nil, fmt.Errorf("%w: %s has no kernel %s", ErrBadArgument, m.syntax.Name, symbol)
	}
	function := m.syntax.Function(symbol)
	var arguments [][]byte
	if len(params) == k.ParamBytes {
		for i, param := range function.Params {
			arguments = append(arguments, params[k.Params[i].Offset:][:param.Size])
		}
	}
	uses := make([]ParamUse, k.ParamBytes)
	for i, param := range paramuse.Of(function, arguments) {
		for offset, use := range param {
			uses[k.Params[i].Offset+offset] = ParamUse(use)
		}
	}
	return uses, nil
}
