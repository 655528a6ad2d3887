package sass

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/model"
)

// class is what a word of config.OpcodeClasses means.
type class struct {
	program.Class
	unit unit
	// kind and space matter only for program.Memory.
	kind  model.AccessKind
	space program.Space
}

// unit is a group of opcodes to which Accel-Sim's trace.config gives one latency and one interval.
type unit uint8

const (
	noUnit unit = iota
	intUnit
	fp16Unit
	fp32Unit
	fp64Unit
	sfuUnit
	tensorUnit
	branchUnit
	textureUnit
	uniformUnit
)

// timing is zero unless the config gives the unit one.
func (u unit) timing(c *config.SASS) config.Timing {
	return [...]config.Timing{
		intUnit: c.Int, fp16Unit: c.FP16, fp32Unit: c.FP32, fp64Unit: c.FP64, sfuUnit: c.SFU,
		tensorUnit: c.Tensor, branchUnit: c.Branch, textureUnit: c.Texture, uniformUnit: c.Uniform,
	}[u]
}

func computes(c program.Class, u unit) class { return class{Class: c, unit: u} }

func accesses(kind model.AccessKind, space program.Space) class {
	return class{Class: program.Memory, kind: kind, space: space}
}

var classes = map[string]class{
	"logic":            computes(program.Logic, intUnit),
	"bit_count":        computes(program.BitCount, intUnit),
	"special_register": computes(program.SpecialRegister, intUnit),
	"fp16_convert":     computes(program.NarrowConvert, intUnit),
	"convert":          computes(program.Convert, intUnit),
	"shuffle":          computes(program.Shuffle, intUnit),
	"int_add":          computes(program.IntAdd, intUnit),
	"int_minmax":       computes(program.IntMinMax, intUnit),
	"int_mul":          computes(program.IntMul, intUnit),
	"int_mad":          computes(program.IntMad, intUnit),

	"fp16":         computes(program.Half, fp16Unit),
	"fp32_add":     computes(program.FloatAdd, fp32Unit),
	"fp32_minmax":  computes(program.FloatMinMax, fp32Unit),
	"fp32_mul":     computes(program.FloatMul, fp32Unit),
	"fp32_fma":     computes(program.FloatFma, fp32Unit),
	"fp64_add":     computes(program.DoubleAdd, fp64Unit),
	"fp64_minmax":  computes(program.DoubleMinMax, fp64Unit),
	"fp64_compare": computes(program.DoubleCompare, fp64Unit),
	"fp64_mul":     computes(program.DoubleMul, fp64Unit),
	"fp64_fma":     computes(program.DoubleFma, fp64Unit),
	"approximate":  computes(program.Approximate, sfuUnit),
	"tensor":       computes(program.Tensor, tensorUnit),

	"uniform":    computes(program.Uniform, uniformUnit),
	"texture":    computes(program.ParamLoad, textureUnit),
	"param_load": computes(program.ParamLoad, intUnit),
	"branch":     computes(program.Control, branchUnit),
	"control":    computes(program.Control, intUnit),
	"barrier":    computes(program.Control, noUnit),
	"fence":      computes(program.Fence, noUnit),

	"load":          accesses(model.Load, program.Generic),
	"store":         accesses(model.Store, program.Generic),
	"atomic":        accesses(model.Atomic, program.Generic),
	"global_load":   accesses(model.Load, program.Global),
	"global_store":  accesses(model.Store, program.Global),
	"global_atomic": accesses(model.Atomic, program.Global),
	"shared_load":   accesses(model.Load, program.Shared),
	"shared_store":  accesses(model.Store, program.Shared),
	"shared_atomic": accesses(model.Atomic, program.Shared),
	"local_load":    accesses(model.Load, program.Local),
	"local_store":   accesses(model.Store, program.Local),

	bulkCopyClass: {Class: program.Memory},
	mbarrierClass: {Class: program.Memory},
	clusterClass:  computes(program.Control, intUnit),
}
