// Package wire is what connects the parts of the timing model: time, queues, and the requests and replies that they exchange.
package wire

import "math"

// Never is the cycle of something that is not scheduled.
const Never = math.MaxInt64 >> fractionBits

const fractionBits = 16

// Time is in core cycles, with a fraction. A resource of another clock domain, or one
// that serves several requests in a cycle, keeps the Time at which it is next free.
type Time int64

// At is the start of a core cycle.
func At(cycle int64) Time { return Time(cycle << fractionBits) }

// Cycle is the core cycle in which t falls.
func (t Time) Cycle() int64 { return int64(t >> fractionBits) }

// Period is a cycle of another clock.
func Period(coreMHz, mhz float64) Time { return Time(math.Round(coreMHz / mhz * (1 << fractionBits))) }
