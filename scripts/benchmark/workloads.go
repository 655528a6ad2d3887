package main

import "embed"

//go:embed workloads
var sources embed.FS

// workload is a self-checking program, and its arguments at sizes beyond its default.
type workload struct {
	name string
	// large is about 50 times the default, for functional speed. huge is over 10^10 thread
	// instructions, for sampling, and scaled is as hard to sample on a tenth of the GPU.
	large, huge, scaled string
	// full keeps every SM of a V100 busy for a second or two of timing.
	full    string
	growing []string // the default, and about 10 and 100 times its work
	native  bool     // workloads/native.c does the same work as large
}

// hostileWorkload takes a seed, and makes up a workload from it.
var hostileWorkload = workload{name: "hostile"}

var workloads = []workload{
	{name: "bfs", full: "150000 7", large: "1500000 7", huge: "12000000 3", scaled: "1000000 3"},
	{name: "bitonic", large: "17 4", huge: "19 10", scaled: "16 8"},
	{name: "blackscholes", full: "500000 1", large: "1000000 4", huge: "2000000 48", scaled: "200000 32"},
	{name: "chase", large: "4000 2097152 640"},
	{name: "gauss", large: "400", huge: "1024", scaled: "400"},
	{name: "histogram", full: "2000000 1", large: "8000000 3", huge: "8000000 48", scaled: "800000 48"},
	{name: "mandelbrot", full: "640 96", large: "1024 256", huge: "4096 256", scaled: "1024 256", native: true, growing: []string{"208", "658", "2080"}},
	{name: "nbody", large: "8192", huge: "32768", scaled: "8192"},
	{name: "reduce", full: "2000000 1", large: "4000000 6", huge: "8000000 66", scaled: "800000 66"},
	{name: "saxpy", full: "2000000 2", large: "2000000 20", huge: "2000000 264", scaled: "200000 264", native: true, growing: []string{"250000", "2500000", "25000000"}},
	{name: "sgemm", full: "448 96", large: "640 512", huge: "1536 1280", scaled: "640 512", growing: []string{"208 80", "448 172", "965 371"}},
	{name: "spmv", full: "100000 1", large: "500000 8", huge: "500000 152", scaled: "50000 152"},
	{name: "stencil", full: "768 3", large: "768 48", huge: "1024 400", scaled: "320 200", native: true},
	{name: "transpose", full: "1024 1024 1", large: "2048 2048 3", huge: "2048 2048 42", scaled: "640 640 42"},
}
