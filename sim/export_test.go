package sim

import "github.com/warpsim/warpsim/sim/internal/exec/jit"

// CompilingAtOnce has one thread compile each run of code the first time that it comes to it.
func CompilingAtOnce() Options { return Options{Threads: 1, compiles: jit.AtOnce} }

// Interpreting has one thread use the vector routines alone.
func Interpreting() Options { return Options{Threads: 1, compiles: jit.Never} }
