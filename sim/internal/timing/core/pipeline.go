package core

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

type pipeline uint8

const (
	loadStorePipeline pipeline = 0
	noPipeline        pipeline = 1
	pipelineCount              = 7
)

func pipelineNames() [pipelineCount]config.Pipeline {
	return [...]config.Pipeline{config.LoadStore, config.NoPipeline, config.Int, config.FP32, config.FP64, config.SFU, config.Tensor}
}

// class is the timing of an instruction class, ready for use.
type class struct {
	pipeline pipeline
	latency  int64
	// interval is how long it holds a sub-core's share of the pipeline: several units act as one faster one.
	interval wire.Time
}

func classesOf(g *config.GPU) (classes [isa.ClassCount]class) {
	in, names := &g.Instructions, pipelineNames()
	for i, t := range [isa.ClassCount]config.Timing{
		isa.Move: in.Move, isa.Logic: in.Logic, isa.Convert: in.Convert,
		isa.IntAdd: in.IntAdd, isa.IntMinMax: in.IntMinMax, isa.IntMul: in.IntMul, isa.IntMad: in.IntMad, isa.IntDiv: in.IntDiv,
		isa.FloatAdd: in.FP32Add, isa.FloatMinMax: in.FP32MinMax, isa.FloatMul: in.FP32Mul,
		isa.FloatFma: in.FP32Fma, isa.FloatDiv: in.FP32Div, isa.FloatRoot: in.FP32Root,
		isa.DoubleAdd: in.FP64Add, isa.DoubleMinMax: in.FP64MinMax, isa.DoubleMul: in.FP64Mul,
		isa.DoubleFma: in.FP64Fma, isa.DoubleDiv: in.FP64Div, isa.DoubleRoot: in.FP64Root,
		isa.Half: in.FP16, isa.Approximate: in.Approximate, isa.Tensor: in.Tensor, isa.Shuffle: in.Shuffle,
		isa.Control: in.Control, isa.Fence: in.Fence, isa.ParamLoad: in.ParamLoad,
		isa.Memory: {Pipeline: config.LoadStore},
	} {
		units := max(g.Pipelines.Units(t.Pipeline), 1)
		classes[i] = class{
			pipeline: pipeline(slices.Index(names[:], t.Pipeline)),
			latency:  int64(t.Latency),
			interval: wire.At(int64(t.Interval*min(units, g.Core.SubCores))) / wire.Time(units),
		}
	}
	return classes
}

// scaled is the timing of an instruction that does more or less than the class's usual work.
func (cl *class) scaled(work uint16) class {
	interval := cl.interval * wire.Time(work) / isa.UsualWork
	return class{pipeline: cl.pipeline, latency: max(cl.latency+interval.Cycle()-cl.interval.Cycle(), 1), interval: interval}
}

// unit is an execution pipeline.
type unit struct {
	_        struct{}  `cbor:",toarray"`
	FreeAt   wire.Time // when it can start another instruction
	StartAt  int64     // when its latest instruction starts
	AcceptAt int64     // when its queue has room
}

// collect reserves the register banks for an instruction's operands, and returns the cycle of the last read.
func (c *Core) collect(s *subCore, slot int, in *isa.Inst, now int64) int64 {
	last, banks := wire.At(now), uint32(len(s.Banks))
	for _, r := range in.Reads {
		index := uint32(r) + uint32(slot)
		if banks&(banks-1) == 0 {
			index &= banks - 1
		} else {
			index %= banks
		}
		bank := &s.Banks[index]
		read := max(*bank, wire.At(now))
		*bank, last = read+s.portTime, max(last, read)
	}
	return last.Cycle()
}

// hold takes the collector that is free, until a cycle.
func (s *subCore) hold(until int64) {
	// They are kept in order of when they are free.
	i := 1
	for ; i < len(s.Collectors) && s.Collectors[i] < until; i++ {
		s.Collectors[i-1] = s.Collectors[i]
	}
	s.Collectors[i-1] = until
}

// start puts an instruction whose operands are collected into its unit, and returns the cycle in which it starts.
func (c *Core) start(s *subCore, cl *class, collected int64) int64 {
	if cl.pipeline == noPipeline {
		s.hold(collected + 1)
		return collected
	}
	u := &c.Units[s.units[cl.pipeline]]
	// It leaves its collector once the instruction ahead of it has left the unit's input.
	s.hold(max(collected, u.StartAt) + 1)
	start := max(wire.At(collected), u.FreeAt)
	u.StartAt, u.FreeAt = start.Cycle(), start+cl.interval
	u.AcceptAt = (u.FreeAt - wire.Time(c.config.PipelineQueue)*cl.interval).Cycle()
	return u.StartAt
}

// acceptsAt is the first cycle in which a sub-core can issue to a pipeline, as things stand.
func (c *Core) acceptsAt(s *subCore, p pipeline) int64 {
	switch {
	case p > noPipeline:
		return max(s.Collectors[0], c.Units[s.units[p]].AcceptAt)
	case p == noPipeline:
		return s.Collectors[0]
	case s.QueuedAccesses < c.config.LoadStoreQueue:
		return max(s.Collectors[0], s.AccessRoomAt)
	default:
		return wire.Never
	}
}
