package sass

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
)

func translate(in *Instruction, given map[string]string) (Operation, error) {
	g := &config.GPU{Pipelines: config.Pipelines{Tensor: 4}, Warpgroup: config.Warpgroup{Queue: 4}, SASS: config.SASS{Opcodes: given}}
	return NewTranslator(g, Kernel{}).Translate(in)
}

func TestTheTablesAgreeOnTheClasses(t *testing.T) {
	want := slices.Sorted(slices.Values(append(config.OpcodeClasses(), bulkCopyClass, mbarrierClass, clusterClass)))
	if !slices.Equal(slices.Sorted(maps.Keys(classes)), want) || !slices.Equal(slices.Sorted(maps.Keys(opcodesByClass)), want) {
		t.Error("a class is missing from the config, from classes or from opcodesByClass")
	}
	if listed := strings.Fields(strings.Join(slices.Collect(maps.Values(opcodesByClass)), " ")); len(listed) != len(classOfOpcode) {
		t.Error("an opcode has two classes")
	}
}

func TestAnUnknownOpcodeIsNamedAndAConfigCanGiveItAClass(t *testing.T) {
	in := &Instruction{Opcode: "NEWOP.WIDE.X"}
	if _, err := translate(in, nil); err == nil || !strings.Contains(err.Error(), "NEWOP.WIDE.X is unknown") || !strings.Contains(err.Error(), "sass.opcodes.NEWOP=") {
		t.Errorf("got %v", err)
	}
	if o, err := translate(in, map[string]string{"newop": "int_add", "newop.wide": "FP64_FMA", "newop.x": "logic"}); err != nil || o.Class != program.DoubleFma {
		t.Errorf("got the class %d, %v; want that of the longest key", o.Class, err)
	}
	if _, err := translate(in, map[string]string{"newop": "global_load"}); err == nil {
		t.Error("an access without addresses was accepted")
	}
}

func TestAnAccessGetsItsSizeAndItsWayFromItsModifiers(t *testing.T) {
	type access struct {
		size    uint64
		lanes   uint32
		skipsL1 bool
	}
	const all = ^uint32(0)
	for opcode, want := range map[string]access{
		"LDG.E": {4, all, false}, "LDG.E.S8.SYS": {1, all, false}, "LDS.U.128": {16, all, false}, "LDG.E.LTC128B.U16": {2, all, false},
		"LDG.E.64.STRONG.GPU": {8, all, true}, "LDG.E.STRONG.SM": {4, all, false}, "LDGSTS.E.BYPASS.128": {16, all, true}, "LDG.E.CG": {4, all, true},
		"RED.E.ADD.F64.RN": {8, all, true}, "ATOMG.E.ADD.F16x2.RN": {4, all, true},
		"LDSM.16.M88": {16, 0xff, false}, "LDSM.16.MT88.2": {16, 0xffff, false}, "STSM.16.M88.4": {16, all, false},
	} {
		o, err := translate(&Instruction{Opcode: opcode, HasAddresses: true}, nil)
		if got := (access{o.Size, o.Lanes, o.Access.SkipsL1}); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", opcode, got, err, want)
		}
	}
}

func TestTheProductsThatMakeOneOfSixteenCubedHalvesAddUpToItsWork(t *testing.T) {
	for opcode, count := range map[string]float64{
		"HMMA.884.F32.F32.STEP2": 16, "HMMA.884.F16.F16.STEP1": 8, "HMMA.1688.F32": 4, "HMMA.16816.F16": 2, "HMMA.SP.16832.F32": 2,
		"HMMA.1688.F32.TF32": 2, "IMMA.16832.S8.S8": 2, "IMMA.8832.S4.S4": 8, "HGMMA.64x128x16.F32": 1.0 / 8,
	} {
		if o, err := translate(&Instruction{Opcode: opcode}, nil); err != nil || float64(o.Work)*count != program.UsualWork {
			t.Errorf("%s has the work %d, %v; want %g", opcode, o.Work, err, program.UsualWork/count)
		}
	}
}

func TestNothingWaitsForAConstantRegisterOrReadsOneTwice(t *testing.T) {
	in := &Instruction{PC: 0xa0, Opcode: "IMAD.X", Writes: []Register{4, Predicate + 7}, Reads: []Register{2, 2, 255, Uniform + 4}}
	o, err := translate(in, nil)
	if err != nil || len(o.Writes) != 1 || len(o.Reads) != 2 || !slices.Equal(o.Operands, []int32{2}) || o.Source.Text != "/*00a0*/ IMAD.X R4, PT, R2, R2, RZ, UR4" {
		t.Errorf("got %+v, %v", o, err)
	}
}
