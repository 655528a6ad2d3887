package synthetic

import "fmt"

// These workloads spend their time in the memory system.

// triad streams two arrays into a third.
func triad(c *choices) Workload {
	threads, trips := c.threads(), c.trips(8)
	return c.one(0, Kernel{Threads: threads, Registers: 16, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			i := w.First + trip*c.Blocks*threads
			w.Do("IMAD.WIDE R2 = R0 R5", "IMAD.WIDE R6 = R0 R5")
			w.Strided("LDG.E.SYS R4 = R2", element(0, i), 4)
			w.Strided("LDG.E.SYS R7 = R6", element(1, i), 4)
			w.Do("IMAD.WIDE R8 = R0 R5", "IADD3 R0 = R0 R255", "FFMA R11 = R4 R7")
			w.Strided("STG.E.SYS R8 R11", element(2, i), 4)
		})
	}})
}

// stencil goes down the rows of a grid with five points.
func stencil(c *choices) Workload {
	threads, trips := c.threads(), c.trips(6)
	width := 8 * threads
	return c.one(4*width*(c.Blocks/8+2)*trips, Kernel{Threads: threads, Registers: 24, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			centre := (w.First/width*trips+trip+1)*width + w.First%width
			w.Do("IMAD R4 = R0 R5 R1", "IMAD.WIDE R2 = R4 R5", "IMAD.WIDE R6 = R4 R5")
			for i, offset := range [...]int{0, -1, 1, -width, width} {
				w.Strided("LDG.E.SYS "+r(10+i)+" = R2", element(0, centre+offset), 4)
			}
			w.Do("FADD R11 = R11 R12", "FADD R13 = R13 R14", "FADD R11 = R11 R13", "FMUL R10 = R10", "FFMA R10 = R11 R10")
			w.Strided("STG.E.SYS R6 R10", element(1, centre), 4)
		})
	}})
}

// gather multiplies a banded sparse matrix, whose rows differ in length, by a vector.
func gather(c *choices) Workload {
	threads, trips, band := c.threads(), c.trips(8), 256<<c.random.IntN(3)
	rows := c.Blocks * threads
	return c.one(4*(rows+band), Kernel{Threads: threads, Registers: 20, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			w.If(func(lane int) bool { return trip <= c.noise(trips, w.First+lane) }, func() {
				w.Strided("LDG.E.SYS R4 = R2", element(1, trip*rows+w.First), 4)
				w.Strided("LDG.E.SYS R9 = R2", element(2, trip*rows+w.First), 4)
				w.Do("IMAD.WIDE R6 = R4 R5")
				w.Access("LDG.E.SYS R7 = R6", func(lane int) uint64 { return element(0, w.First+c.noise(band, w.First+lane, trip)) })
				w.Do("FFMA R8 = R7 R9 R8", "IMAD.WIDE R2 = R0 R5")
			})
		})
		w.Strided("STG.E.SYS R2 R8", element(3, w.First), 4)
	}})
}

// chase follows pointers with few warps, so that it waits for latency.
func chase(c *choices) Workload {
	trips, lines := c.trips(24), 1<<(13+c.random.IntN(4))
	return c.one(0, Kernel{Threads: 64, Registers: 16, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			w.Strided("LDG.E.SYS R4 = R2", element(0, lanes*c.noise(lines, w.First, trip)), 4)
			w.Do("LOP3.LUT R6 = R4 R255", "IADD3 R8 = R8 R4 R255", "SHF.R.U32.HI R7 = R255 R6", "IMAD.WIDE R2 = R7 R5")
		})
		w.Strided("STG.E.SYS R2 R8", element(1, w.First), 4)
	}})
}

// histogram counts with reductions in global memory, a few lanes at a time.
func histogram(c *choices) Workload {
	threads, trips, bins := c.threads(), c.trips(4), 1<<(14+c.random.IntN(3))
	return c.one(4*c.Blocks*threads*trips, Kernel{Threads: threads, Registers: 16, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			w.Strided("LDG.E.SYS R4 = R2", element(0, w.First+trip*c.Blocks*threads), 4)
			w.Do("FMUL R6 = R4", "F2I.TRUNC.NTZ R6 = R6", "IMNMX R6 = R6", "IMAD.WIDE R8 = R6 R5", "FSETP.GT.AND R4")
			w.Predicated(func(lane int) bool { return c.noise(4, w.First+lane, trip, 1) == 0 }, func() {
				w.Access("RED.E.ADD.STRONG.GPU R8 R5", func(lane int) uint64 { return element(1, c.noise(bins, w.First+lane, trip)) })
			})
			w.Do("IMAD.WIDE R2 = R0 R5")
		})
	}})
}

// transpose turns tiles in shared memory, whose padding the seed chooses.
func transpose(c *choices) Workload {
	const tile, warps, width = 32, 8, 32 * 33
	trips, pitch := c.trips(1), tile+1<<c.random.IntN(4)
	return c.one(0, Kernel{Threads: warps * lanes, Registers: 20, SharedBytes: 4 * tile * pitch, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			number := w.Block + trip*c.Blocks
			row, column := number/(width/tile)*tile, number%(width/tile)*tile
			for i := range tile / warps {
				w.Do("IMAD.WIDE R2 = R0 R5")
				w.Strided("LDG.E.SYS "+r(8+i)+" = R2", element(0, (row+w.Index+i*warps)*width+column), 4)
			}
			for i := range tile / warps {
				w.Strided("STS R3 "+r(8+i), uint64(4*pitch*(w.Index+i*warps)), 4)
			}
			w.Do("BAR.SYNC")
			for i := range tile / warps {
				w.Strided("LDS.U "+r(12+i)+" = R3", uint64(4*(w.Index+i*warps)), 4*pitch)
			}
			for i := range tile / warps {
				w.Do("IMAD.WIDE R6 = R0 R5")
				w.Strided("STG.E.SYS R6 "+r(12+i), element(1, (column+w.Index+i*warps)*width+row), 4)
			}
			w.Do("BAR.SYNC")
		})
	}})
}

// frontier is a search of a graph: two small kernels for each level, in which a growing share of the nodes is active.
func frontier(c *choices) Workload {
	const levels, degree = 4, 3
	threads := c.threads()
	nodes := c.Blocks * threads
	all := Workload{InputBytes: 4 * nodes}
	for level := range levels * c.Length {
		isActive := func(w *Warp) func(int) bool {
			return func(lane int) bool { return c.noise(64, w.First+lane, level) < 1<<(level%levels) }
		}
		expand := c.one(0, Kernel{Name: "_expand", Threads: threads, Registers: 24, Run: func(w *Warp) {
			w.Strided("LDG.E.U8.SYS R4 = R2", Array(1)+uint64(w.First), 1)
			w.Do("ISETP.NE.AND R4")
			w.If(isActive(w), func() {
				w.Loop(degree, func(edge int) {
					w.Strided("LDG.E.SYS R6 = R2", element(2, degree*w.First+edge), 4*degree)
					w.Do("IMAD.WIDE R8 = R6 R5")
					w.Access("LDG.E.SYS R7 = R8", func(lane int) uint64 { return element(0, c.noise(nodes, w.First+lane, edge)) })
					w.Do("IADD3 R10 = R10 R7 R255")
				})
				w.Strided("STG.E.SYS R2 R10", element(0, w.First), 4)
			})
		}})
		mark := c.one(0, Kernel{Name: "_mark", Threads: threads, Registers: 12, Run: func(w *Warp) {
			w.Strided("LDG.E.SYS R4 = R2", element(0, w.First), 4)
			w.Do("ISETP.NE.AND R4")
			w.If(isActive(w), func() { w.Strided("STG.E.U8.SYS R2 R5", Array(1)+uint64(w.First), 1) })
		}})
		all.Kernels = append(all.Kernels, expand.Kernels[0], mark.Kernels[0])
	}
	return all
}

// spill keeps an array in local memory.
func spill(c *choices) Workload {
	const frame = 0xfffc00
	trips, words := c.trips(4), 4+c.random.IntN(5)
	return c.one(0, Kernel{Threads: c.threads(), Registers: 32, Run: func(w *Warp) {
		w.Strided("LDG.E.SYS R4 = R2", element(0, w.First), 4)
		for i := range words {
			w.Do("FMUL R4 = R4")
			w.Strided("STL R3 R4", uint64(frame+4*i), 0)
		}
		w.Loop(trips, func(int) {
			for i := range words {
				w.Strided(fmt.Sprintf("LDL %s = R3", r(10+i)), uint64(frame+4*i), 0)
			}
			for i := range words {
				w.Do(fmt.Sprintf("FFMA R4 = %s R4 R4", r(10+i)))
			}
			w.Strided("STL R3 R4", frame, 0)
		})
		w.Strided("STG.E.SYS R2 R4", element(1, w.First), 4)
	}})
}
