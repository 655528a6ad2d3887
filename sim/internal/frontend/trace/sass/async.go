package sass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/model"
)

// Signal is what an instruction does to an mbarrier. Unless it says otherwise, each active lane does it.
type Signal uint8

// The signals. Some take a number from the instruction's value.
const (
	NoSignal Signal = iota
	Initialises
	Waits
	ArrivesOnce
	ArrivesByValue
	ArrivesExpectingValue
	ExpectsValue
	ExpectsOne
	CompletesValue
	// ArrivesAfterCopies arrives when the lane's earlier copies are done. HoldsForCopies only keeps the phase open until then.
	ArrivesAfterCopies
	HoldsForCopies
	// CompletesCopy is that of a bulk load, which counts its bytes off when it is done.
	CompletesCopy
)

// NeedsValue reports whether the signal takes a number from a register.
func (s Signal) NeedsValue() bool {
	return slices.Contains([]Signal{Initialises, Waits, ArrivesByValue, ArrivesExpectingValue, ExpectsValue, CompletesValue}, s)
}

// IsBulkCopy reports whether an opcode, without its modifiers, is one for the tensor memory accelerator.
func IsBulkCopy(name string) bool { return classOfOpcode[name] == bulkCopyClass }

// These classes are Hopper's own, and a config cannot give them, since their lines differ from all others.
const (
	bulkCopyClass = "bulk_copy"
	mbarrierClass = "mbarrier"
	clusterClass  = "cluster_barrier"
)

// describeGroups gives an instruction its part in the groups of asynchronous work.
func (t *Translator) describeGroups(in *Instruction, o *program.Op) {
	const oldest = 254
	age := uint8(min(in.Count, oldest) + 1)
	switch name := in.Name(); {
	case name == "LDGSTS" && o.Class == program.Memory:
		o.Copies.Starts = true
	case name == "LDGDEPBAR":
		o.Copies.Commits = true
	case name == "UTMACMDFLUSH":
		o.Copies = program.Copies{Queue: program.BulkCopies, Commits: true}
	case name == "DEPBAR" && t.kernel.Has("UTMACMDFLUSH") && !t.kernel.Has("LDGDEPBAR"): // the trace does not say which it waits for
		o.Copies = program.Copies{Queue: program.BulkReads, Waits: true, Age: age}
	case name == "DEPBAR":
		o.Copies = program.Copies{Waits: true, Age: age}
	case name == "WARPGROUP" && has(in, "DEPBAR"):
		o.Copies = program.Copies{Queue: program.Products, Waits: true, Age: age}
	}
}

func (t *Translator) describeBulkCopy(in *Instruction, o *Operation) error {
	o.Access = program.Access{Kind: model.Load, Space: program.Global, SkipsL1: true}
	o.Async.Unit = program.BulkCopier
	switch name := in.Name(); {
	case t.gpu.BulkCopy.Requests == 0:
		return fmt.Errorf("%s is a bulk copy, and %s has no unit for them (bulk_copy.requests)", in.Opcode, t.gpu.Name)
	case strings.HasSuffix(name, "PF"):
		o.Async.Unit = program.Prefetcher
		return nil
	case name == "UTMALDG" || strings.HasPrefix(in.Opcode, "UBLKCP.S.G"):
		o.Signal = CompletesCopy
		return nil
	case name == "UTMASTG" || strings.HasPrefix(in.Opcode, "UBLKCP.G.S"):
		o.Access.Kind = model.Store
	case name == "UTMAREDG" || strings.HasPrefix(in.Opcode, "UBLKRED.G.S"):
		o.Access.Kind = model.Atomic
	default:
		return errBetweenBlocks(in)
	}
	o.Copies = program.Copies{Queue: program.BulkCopies, Starts: true}
	return nil
}

func errBetweenBlocks(in *Instruction) error {
	return fmt.Errorf("%s may reach other blocks of its cluster, which warpsim cannot time from a trace", in.Opcode)
}

func describeSignal(in *Instruction, o *Operation) error {
	const mbarrierBytes = 8
	o.Access, o.Size, o.Lanes = program.Access{Kind: model.Load, Space: program.Shared}, mbarrierBytes, ^uint32(0)
	o.Signal = signalOf(in)
	switch o.Signal {
	case NoSignal:
		return fmt.Errorf("%s does something to an mbarrier that warpsim does not know", in.Opcode)
	case ArrivesAfterCopies, HoldsForCopies:
		o.Async.Unit = program.AfterCopies
	case Waits:
	default:
		o.Async.Signals = true
	}
	return nil
}

// signalOf reads modifiers such as A1T0, which is one arrival and no bytes. An R stands for a register.
func signalOf(in *Instruction) Signal {
	for _, form := range [...]struct {
		modifier string
		signal   Signal
	}{
		{"EXCH", Initialises}, {"PHASECHK", Waits}, {"ARVCNT", ArrivesAfterCopies}, {"TRANSCNT", HoldsForCopies},
		{"A1T0", ArrivesOnce}, {"ART0", ArrivesByValue}, {"A0TR", ExpectsValue}, {"A0T1", ExpectsOne}, {"A0TX", CompletesValue},
	} {
		if has(in, form.modifier) {
			return form.signal
		}
	}
	if strings.TrimSuffix(in.Opcode, ".RED") == "SYNCS.ARRIVE.TRANS64" {
		return ArrivesExpectingValue
	}
	return NoSignal
}
