package config

import (
	"cmp"
	"math"
)

// Queueing is how a launch reaches the GPU, which decides how much of its latency the work before it hides.
type Queueing string

// The ways for a launch to reach the GPU.
const (
	// Alone is a launch that has nothing to wait for, as each has under a profiler.
	Alone Queueing = ""
	// InStream is one that is given while earlier work of its stream is unfinished, and InGraph such a node of a graph.
	InStream Queueing = "stream"
	InGraph  Queueing = "graph"
)

// LatencyOf is the cycles from when a launch of so many blocks may start to the dispatch of its first block.
func (l *Launch) LatencyOf(q Queueing, blocks int64) int64 {
	latency := l.Latency
	if q != Alone {
		latency = min(latency, cmp.Or(l.StreamLatency, latency))
	}
	if q == InGraph {
		latency = min(latency, cmp.Or(l.GraphLatency, latency))
	}
	return int64(latency) + int64(l.LatencyPerBlock)*min(blocks, math.MaxInt32)
}
