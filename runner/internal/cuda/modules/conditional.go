package modules

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/sim"
)

var declaresSetConditional = regexp.MustCompile(`\.extern\s+\.func\s+cudaGraphSetConditional\b`)

// setConditional is the device's side of a conditional node, whose handle is the address of its value.
const setConditional = `.version 7.0
.target sm_%d
.address_size 64
.visible .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value) {
	.reg .b64 %%address;
	.reg .b32 %%word;
	ld.param.b64 %%address, [handle];
	ld.param.b32 %%word, [value];
	st.global.b32 [%%address], %%word;
	ret;
}
`

// withDriverFunctions returns a module's PTX, linked with the device functions that the driver would give it.
func withDriverFunctions(name string, code *fatbin.Code) []byte {
	if !bytes.Contains(code.PTX, []byte("cudaGraphSetConditional")) || !declaresSetConditional.Match(code.PTX) { // The first test is far quicker.
		return code.PTX
	}
	return []byte(sim.JoinPTX([]sim.Source{{Name: name, Text: string(code.PTX)}, {Name: "driver.ptx", Text: fmt.Sprintf(setConditional, code.Architecture)}}))
}
