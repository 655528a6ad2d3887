// Package exec is a compiled kernel and what it runs on. An instruction of a Program is a few steps, each over a set of
// warps that a Context holds. Both engines run the same steps: the functional engine for many warps at once, the timing
// engine for one.
//
// The front end makes programs, and package simt decides which warps run next.
package exec
