package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/sim"
)

// Checkpoints is what inspect shows of a run.
type Checkpoints struct {
	Complete    bool         `json:"complete"`
	DataBytes   int64        `json:"data_bytes"`
	Checkpoints []Checkpoint `json:"checkpoints"`
}

// Checkpoint is what inspect shows of a checkpoint.
type Checkpoint struct {
	Number      int              `json:"number"`
	Damage      string           `json:"damage,omitempty"`
	Reason      string           `json:"reason"`
	Position    sim.Progress     `json:"position"`
	Allocations []sim.Allocation `json:"allocations,omitempty"`
	Stacks      []StackEntry     `json:"stacks,omitempty"`
	Registers   []Register       `json:"registers,omitempty"`
}

// Register is a live register of a warp. Values has one for each of the lanes, or just one if they agree.
type Register struct {
	Kernel   int      `json:"kernel"`
	Function string   `json:"function"`
	Name     string   `json:"name"`
	Lanes    uint32   `json:"lanes"`
	Values   []uint64 `json:"values"`
}

// AddRegisters adds those of a warp, in each launch that has it in flight, and reports whether any has.
func (view *Checkpoint) AddRegisters(c *checkpoint.Checkpoint, block int64, warp int) (found bool) {
	for _, l := range c.Device.Launches {
		for i := 0; l.State != nil && i < len(l.State.Blocks); i++ {
			b := &l.State.Blocks[i]
			if b.Index != block || warp < 0 || warp >= len(b.Warps) || len(b.Warps[warp].Stack) == 0 {
				continue
			}
			found = true
			for _, function := range slices.Sorted(maps.Keys(b.Warps[warp].Registers)) {
				for _, r := range b.Warps[warp].Registers[function] {
					view.Registers = append(view.Registers, Register{l.ID, function, r.Name, r.Lanes, r.Values})
				}
			}
		}
	}
	return found
}

// StackEntry is one level of a warp's SIMT stack; depth 0 is the bottom.
type StackEntry struct {
	Kernel      int    `json:"kernel"`
	Block       int64  `json:"block"`
	Warp        int    `json:"warp"`
	Depth       int    `json:"depth"`
	Mask        uint32 `json:"mask"`
	Function    string `json:"function"`
	PC          int32  `json:"pc"`
	Reconverge  int32  `json:"reconverge"`
	Type        string `json:"type"`
	CallDepth   uint16 `json:"call_depth"`
	DivergedAt  uint64 `json:"diverged_at"`
	Wait        string `json:"wait,omitempty"`
	Instruction string `json:"instruction"`
}

// ViewOf describes a checkpoint.
func ViewOf(c *checkpoint.Checkpoint, allocations, stacks bool) (Checkpoint, error) {
	view := Checkpoint{Number: c.Number, Reason: c.Reason, Position: c.Device.Progress}
	if allocations {
		view.Allocations = c.Device.Allocations
	}
	for i := range c.Device.Launches {
		if l := &c.Device.Launches[i]; stacks && l.State != nil {
			if err := view.addStacks(l, c.Device.Modules); err != nil {
				return view, fmt.Errorf("checkpoint %d, launch %d: %w", c.Number, l.ID, err)
			}
		}
	}
	return view, nil
}

func (view *Checkpoint) addStacks(l *sim.SavedLaunch, modules []sim.SavedModule) error {
	if l.Module < 0 || l.Module >= len(modules) {
		return fmt.Errorf("there is no module %d", l.Module)
	}
	module, err := sim.ParseModule(modules[l.Module].Name, modules[l.Module].Text)
	if err != nil {
		return err
	}
	texts := map[string][]string{}
	for _, block := range l.State.Blocks {
		for warp, saved := range block.Warps {
			for depth, e := range saved.Stack {
				if texts[e.Function] == nil {
					if texts[e.Function], err = module.Instructions(e.Function); err != nil {
						return err
					}
				}
				if e.PC < 0 || int(e.PC) >= len(texts[e.Function]) {
					return fmt.Errorf("%s has no instruction %d", e.Function, e.PC)
				}
				view.Stacks = append(view.Stacks, StackEntry{
					Kernel: l.ID, Block: block.Index, Warp: warp, Depth: depth, Mask: e.Mask, Function: e.Function, PC: e.PC,
					Reconverge: e.Reconverge, Type: e.Type, CallDepth: e.CallDepth, DivergedAt: e.DivergedAt, Wait: e.Wait,
					Instruction: texts[e.Function][e.PC],
				})
			}
		}
	}
	return nil
}

// WriteText writes the list for people.
func (list *Checkpoints) WriteText(to io.Writer) error {
	w := bufio.NewWriter(to)
	state := map[bool]string{true: "finished", false: "not finished"}[list.Complete]
	fmt.Fprintf(w, "the run has %s, and holds %s of data\n", state, humanize.IBytes(uint64(list.DataBytes)))
	for _, c := range list.Checkpoints {
		if c.Damage != "" {
			fmt.Fprintf(w, "checkpoint %d: %s\n", c.Number, c.Damage)
			continue
		}
		fmt.Fprintf(w, "checkpoint %d (%s): %s; insn=%d cycle=%d\n", c.Number, c.Reason, Position(&c.Position), c.Position.ThreadInsts, c.Position.Cycles)
		for _, a := range c.Allocations {
			fmt.Fprintf(w, "  allocation %#x %12d bytes %s\n", a.Address, a.Size, a.Name)
		}
		for _, r := range c.Registers {
			fmt.Fprintf(w, "  kernel %d %s %-8s lanes %08x: %#x\n", r.Kernel, r.Function, r.Name, r.Lanes, r.Values)
		}
		for i, e := range c.Stacks {
			if i == 0 || e.Kernel != c.Stacks[i-1].Kernel || e.Block != c.Stacks[i-1].Block {
				fmt.Fprintf(w, "kernel %d, block %d\n", e.Kernel, e.Block)
			}
			fmt.Fprintln(w, e.String())
		}
	}
	return w.Flush()
}

// String puts lane 0 first in the mask, as GPGPU-Sim does.
func (e *StackEntry) String() string {
	mask, reconverge, kind, wait := fmt.Appendf(nil, "%032b", e.Mask), "----", "N", ""
	slices.Reverse(mask)
	if e.Reconverge >= 0 {
		reconverge = strconv.Itoa(int(e.Reconverge))
	}
	if e.Type == "call" {
		kind = "C"
	}
	if e.Wait != "" {
		wait = "  (waits: " + e.Wait + ")"
	}
	return fmt.Sprintf("w%02d %d %s pc: %4d rp: %4s tp: %s cd: %d div@%-8d %s%s",
		e.Warp, e.Depth, mask, e.PC, reconverge, kind, e.CallDepth, e.DivergedAt, e.Instruction, wait)
}
