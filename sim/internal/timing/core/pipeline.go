package core

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

type pipeline uint8

const (
	loadStorePipeline pipeline = 0
	noPipeline        pipeline = 1
	pipelineCount              = 8 // one is spare, so that an index needs no check
)

func pipelineNames() [pipelineCount - 1]config.Pipeline {
	return [...]config.Pipeline{config.LoadStore, config.NoPipeline, config.Int, config.FP32, config.FP64, config.SFU, config.Tensor}
}

// class is the timing of an instruction class, ready for use.
type class struct {
	pipeline pipeline
	latency  int32
	// interval is how long it holds a sub-core's share of the pipeline: several units act as one faster one.
	interval wire.Time
}

func classesOf(g *config.GPU) (classes [exec.ClassCount]class) {
	in, names := &g.Instructions, pipelineNames()
	for i, t := range [exec.ClassCount]config.Timing{
		exec.Move: in.Move, exec.Logic: in.Logic, exec.Convert: in.Convert,
		exec.IntAdd: in.IntAdd, exec.IntMinMax: in.IntMinMax, exec.IntMul: in.IntMul, exec.IntMad: in.IntMad, exec.IntDiv: in.IntDiv,
		exec.FloatAdd: in.FP32Add, exec.FloatMinMax: in.FP32MinMax, exec.FloatMul: in.FP32Mul,
		exec.FloatFma: in.FP32Fma, exec.FloatDiv: in.FP32Div, exec.FloatRoot: in.FP32Root,
		exec.DoubleAdd: in.FP64Add, exec.DoubleMinMax: in.FP64MinMax, exec.DoubleMul: in.FP64Mul,
		exec.DoubleFma: in.FP64Fma, exec.DoubleDiv: in.FP64Div, exec.DoubleRoot: in.FP64Root,
		exec.Half: in.FP16, exec.Approximate: in.Approximate, exec.Tensor: in.Tensor, exec.Shuffle: in.Shuffle,
		exec.Control: in.Control, exec.Fence: in.Fence, exec.ParamLoad: in.ParamLoad,
		exec.Memory: {Pipeline: config.LoadStore},
	} {
		units := max(g.Pipelines.Units(t.Pipeline), 1)
		classes[i] = class{
			pipeline: pipeline(slices.Index(names[:], t.Pipeline)),
			latency:  int32(t.Latency),
			interval: wire.At(int64(t.Interval*min(units, g.Core.SubCores))) / wire.Time(units),
		}
	}
	return classes
}

// scaled is the timing of an instruction that does more or less than the class's usual work.
func (cl *class) scaled(work uint16) class {
	interval := cl.interval * wire.Time(work) / exec.UsualWork
	return class{pipeline: cl.pipeline, latency: max(cl.latency+int32(interval.Cycle()-cl.interval.Cycle()), 1), interval: interval}
}

// unit is an execution pipeline. Sub-cores that share one each keep a copy.
type unit struct {
	_        struct{}  `cbor:",toarray"`
	AcceptAt int64     // when its queue has room; for loads and stores, Never while it is full
	FreeAt   wire.Time // when it can start another instruction
	StartAt  int64     // when its latest instruction starts
}

// collect reserves the register banks for an instruction's operands, and returns the cycle of the last read.
func (s *subCore) collect(firstBank uint8, o *op, now int64) int64 {
	banks, start, portTime := s.Banks, wire.At(now), s.chip.portTime
	last := start
	for _, offset := range o.banks {
		// Both are below the number of banks, so a subtraction does for the remainder.
		index := int(offset+firstBank) - len(banks)
		bank := &banks[index+len(banks)&(index>>63)]
		read := max(*bank, start)
		*bank, last = read+portTime, max(last, read)
	}
	return last.Cycle()
}

// hold takes the collector that is free, until a cycle.
func (s *subCore) hold(until int64) {
	ring, at := s.Collectors, int(s.First)
	first := at + 1
	if first == len(ring) {
		first = 0
	}
	for at != first {
		before := at - 1
		if at == 0 {
			before = len(ring) - 1
		}
		if ring[before] <= until {
			break
		}
		ring[at], at = ring[before], before
	}
	ring[at] = until
	s.First, s.CollectorAt = uint8(first), ring[first]
}

// start puts an instruction whose operands are collected into its unit. It returns the cycle in which
// it starts, and that in which it leaves its collector: once the instruction ahead of it has left the unit's input.
func (s *subCore) start(cl *class, collected int64) (starts, leaves int64) {
	p := cl.pipeline % pipelineCount
	if p == noPipeline {
		return collected, collected
	}
	u := &s.Pipelines[p].Unit
	leaves = max(collected, u.StartAt)
	start := max(wire.At(collected), u.FreeAt)
	u.StartAt, u.FreeAt = start.Cycle(), start+cl.interval
	u.AcceptAt = (u.FreeAt - wire.Time(s.chip.config.PipelineQueue)*cl.interval).Cycle()
	if s.sharers[p] != 0 {
		s.share(p)
	}
	return start.Cycle(), leaves
}

func (s *subCore) share(p pipeline) {
	for i := range lanes.Each(uint32(s.sharers[p])) {
		s.core.SubCores[i].Pipelines[p].Unit = s.Pipelines[p].Unit
	}
}
