package config

import (
	"maps"
	"slices"
	"strings"
)

// SASS is how the machine instructions of a trace are timed. It has no bearing on PTX.
type SASS struct {
	// Each of these, unless it is zero, is the timing of all the opcodes of one of Accel-Sim's units.
	// Otherwise an opcode has that of its class in Instructions.
	Int     Timing `toml:"int,omitzero" optional:"true"`
	FP16    Timing `toml:"fp16,omitzero" optional:"true"`
	FP32    Timing `toml:"fp32,omitzero" optional:"true"`
	FP64    Timing `toml:"fp64,omitzero" optional:"true"`
	SFU     Timing `toml:"sfu,omitzero" optional:"true"`
	Tensor  Timing `toml:"tensor,omitzero" optional:"true"`
	Branch  Timing `toml:"branch,omitzero" optional:"true"`
	Texture Timing `toml:"texture,omitzero" optional:"true"`
	Uniform Timing `toml:"uniform,omitzero" optional:"true"`
	// Opcodes gives opcodes one of OpcodeClasses. A key is in lower case, and may have the opcode's first modifiers.
	Opcodes map[string]string `toml:"opcodes,omitempty"`
}

// OpcodeClasses lists what an opcode can be.
func OpcodeClasses() []string {
	return strings.Fields(`logic bit_count special_register convert fp16_convert shuffle int_add int_minmax int_mul int_mad fp16 fp32_add fp32_minmax fp32_mul fp32_fma
		fp64_add fp64_minmax fp64_compare fp64_mul fp64_fma approximate tensor uniform texture param_load branch control barrier fence
		load store atomic global_load global_store global_atomic shared_load shared_store shared_atomic local_load local_store`)
}

func (p *problems) checkSASS(g *GPU) {
	classes := OpcodeClasses()
	for _, opcode := range slices.Sorted(maps.Keys(g.SASS.Opcodes)) {
		class := g.SASS.Opcodes[opcode]
		p.unless(slices.Contains(classes, strings.ToLower(class)), "sass.opcodes."+opcode, "%q is not one of %s", class, strings.Join(classes, ", "))
	}
}
