package exec

import (
	"slices"
	"strings"
)

// NamesParamSpace reports whether the instruction is an ld.param or an st.param, wherever its variable has been placed.
func (in *Inst) NamesParamSpace() bool {
	isParam := func(modifier string) bool { return strings.HasPrefix(modifier, "param") }
	return (in.Syntax.Opcode == "ld" || in.Syntax.Opcode == "st") && slices.ContainsFunc(in.Syntax.Modifiers, isParam)
}
