package synthetic

import "fmt"

// These workloads spend their time in the SMs.

// sgemm multiplies matrices through shared memory, with 4 by 4 sums in each thread.
func sgemm(c *choices) Workload {
	const depth, width = 8, 1024
	threads, trips := 128<<c.random.IntN(2), c.trips(2)
	return c.one(0, Kernel{Threads: threads, Registers: 48, SharedBytes: 8192, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			for array, tile := range [...]int{w.Block / 16, w.Block % 16} {
				w.Do("IMAD.WIDE R2 = R0 R5")
				w.Strided("LDG.E.64.SYS "+r(6+2*array)+" = R2", element(array, (trip*depth+w.Index)*width+64*tile), 8)
			}
			w.Strided("STS.64 R3 R6", uint64(256*w.Index), 8)
			w.Strided("STS.64 R3 R8", uint64(4096+256*w.Index), 8)
			w.Do("BAR.SYNC")
			w.Loop(depth, func(k int) {
				w.Access("LDS.U.128 R12 = R3", func(lane int) uint64 { return uint64(256*k + 16*(lane/16+2*w.Index)) })
				w.Access("LDS.U.128 R16 = R4", func(lane int) uint64 { return uint64(4096 + 256*k + 16*(lane%16)) })
				for i := range 16 {
					w.Do(fmt.Sprintf("FFMA %s = %s %s %[1]s", r(24+i), r(12+i/4), r(16+i%4)))
				}
			})
			w.Do("BAR.SYNC")
		})
		for i := range 4 {
			w.Strided("STG.E.128.SYS R2 "+r(24+4*i), element(2, 4*(4*w.First+i*lanes)), 16)
		}
	}})
}

// reduce sums with shuffles, and then with a tree in shared memory.
func reduce(c *choices) Workload {
	threads, trips := 128<<c.random.IntN(3), c.trips(4)
	return c.one(4*c.Blocks*threads*trips, Kernel{Threads: threads, Registers: 16, SharedBytes: 4 * threads, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			w.Strided("LDG.E.SYS R4 = R2", element(0, w.First+trip*c.Blocks*threads), 4)
			w.Do("IMAD.WIDE R2 = R0 R5", "FADD R8 = R8 R4")
		})
		w.Strided("STS R3 R8", uint64(4*lanes*w.Index), 4)
		for warps := threads / lanes / 2; warps > 0; warps /= 2 {
			w.Do("BAR.SYNC", "ISETP.GT.U32.AND R3")
			w.If(func(int) bool { return w.Index < warps }, func() {
				w.Strided("LDS.U R4 = R3", uint64(4*lanes*(w.Index+warps)), 4)
				w.Do("FADD R8 = R8 R4")
				w.Strided("STS R3 R8", uint64(4*lanes*w.Index), 4)
			})
		}
		w.If(func(int) bool { return w.Index == 0 }, func() {
			for range 5 {
				w.Do("SHFL.DOWN R4 = R8", "FADD R8 = R8 R4")
			}
			w.Predicated(func(lane int) bool { return lane == 0 }, func() { w.Strided("STG.E.SYS R2 R8", element(1, w.Block), 0) })
		})
	}})
}

// escape iterates each lane until its own count, so that warps and blocks are uneven.
func escape(c *choices) Workload {
	most := c.trips(40)
	return c.one(0, Kernel{Threads: c.threads(), Registers: 16, Run: func(w *Warp) {
		trips, all := 1+c.noise(most, w.First/lanes), w.Mask
		w.Do("I2F R6 = R0", "FMUL R7 = R6", "BSSY")
		w.Loop(trips, func(trip int) {
			w.Mask = all &^ (uint32(1)<<(trip*lanes/trips) - 1)
			w.Do("FMUL R10 = R8 R8", "FMUL R11 = R9 R9", "FADD R12 = R8 R8", "FADD R8 = R10 R11", "FFMA R9 = R12 R9 R7", "FADD R8 = R8 R6", "FSETP.GT.AND R10")
		})
		w.Mask = all
		w.Do("BSYNC")
		w.Strided("STG.E.SYS R2 R1", element(0, w.First), 4)
	}})
}

// bodies sums the forces of a tile of bodies, with a reciprocal square root for each.
func bodies(c *choices) Workload {
	threads, trips := c.threads(), c.trips(16)
	return c.one(16*threads, Kernel{Threads: threads, Registers: 32, SharedBytes: 16 * threads, Run: func(w *Warp) {
		w.Strided("LDG.E.128.SYS R4 = R2", element(0, 4*lanes*w.Index), 16)
		w.Strided("STS.128 R3 R4", uint64(16*lanes*w.Index), 16)
		w.Do("BAR.SYNC")
		w.Loop(trips, func(trip int) {
			w.Strided("LDS.U.128 R8 = R255", uint64(16*(trip%threads)), 0)
			w.Do("FADD R12 = R8 R4", "FADD R13 = R9 R5", "FADD R14 = R10 R6", "FMUL R15 = R12 R12", "FFMA R15 = R13 R13 R15", "FFMA R15 = R14 R14 R15",
				"MUFU.RSQ R16 = R15", "MUFU.EX2 R18 = R12", "FMUL R17 = R16 R16", "FMUL R17 = R17 R16", "FMUL R17 = R17 R18",
				"FFMA R20 = R12 R17 R20", "FFMA R21 = R13 R17 R21", "FFMA R22 = R14 R17 R22")
		})
		w.Strided("STG.E.128.SYS R2 R20", element(1, 4*w.First), 16)
	}})
}

// doubles evaluates a few polynomials at once in double precision.
func doubles(c *choices) Workload {
	trips, chains := c.trips(16), 1+c.random.IntN(4)
	return c.one(0, Kernel{Threads: c.threads(), Registers: 32, Run: func(w *Warp) {
		w.Strided("LDG.E.64.SYS R4 = R2", element(0, 2*w.First), 8)
		w.Loop(trips, func(int) {
			for i := range 8 {
				w.Do(fmt.Sprintf("DFMA %s = %[1]s R4 R6", r(8+2*(i%chains))))
			}
			w.Do("DMUL R6 = R6 R4")
		})
		w.Strided("STG.E.64.SYS R2 R8", element(1, 2*w.First), 8)
	}})
}

// tensor multiplies tiles of halves on Volta's tensor cores.
func tensor(c *choices) Workload {
	trips := c.trips(8)
	return c.one(0, Kernel{Threads: 128, Registers: 64, SharedBytes: 4096, Run: func(w *Warp) {
		w.Loop(trips, func(trip int) {
			w.Strided("LDG.E.128.SYS R4 = R2", element(0, 512*(w.Block%16*trips+trip)+128*w.Index), 16)
			w.Strided("STS.128 R3 R4", uint64(512*w.Index), 16)
			w.Do("IMAD.WIDE R2 = R0 R5", "BAR.SYNC")
			for i := range 2 {
				w.Strided("LDS.U.128 "+r(8+4*i)+" = R3", uint64(512*((w.Index+i)%4)), 16)
			}
			for i := range 32 {
				w.Do(fmt.Sprintf("HMMA.884.F32.F32.STEP%d %s = %s %s %[2]s", i%4, r(24+2*(i%16)), r(8+2*(i/16)), r(12+2*(i/4%2))))
			}
			w.Do("BAR.SYNC")
		})
		w.Strided("STG.E.128.SYS R2 R24", element(1, 4*w.First), 16)
	}})
}

// pipelined is Ampere's way to do that, with asynchronous copies that run a stage ahead. It needs tracer version 5.
func pipelined(c *choices) Workload {
	trips := c.trips(12)
	return c.one(0, Kernel{Threads: 128, Registers: 64, SharedBytes: 8192, Run: func(w *Warp) {
		fetch := func(stage int) {
			w.Do("UIADD3", "IMAD.WIDE R2 = R0 R5")
			w.Strided("LDGSTS.E.LTC128B.128 R3 R2", element(0, 512*(w.Block%64*(trips+1)+stage)+128*w.Index), 16)
			w.Do("LDGDEPBAR")
		}
		w.Do("ULDC.64", "S2UR")
		fetch(0)
		w.Loop(trips, func(trip int) {
			fetch(trip + 1)
			w.With("DEPBAR.LE", 1, 0)
			w.Do("BAR.SYNC")
			for i := range 2 {
				w.Strided("LDSM.16.M88.4 "+r(8+4*i)+" = R3", uint64(trip%2*4096+512*((w.Index+i)%4)), 16)
			}
			for i := range 4 {
				w.Do(fmt.Sprintf("HMMA.16816.F32 %s = R8 %s %[1]s", r(24+4*i), r(12+2*(i%2))))
			}
		})
		w.With("DEPBAR.LE", 0, 0)
		w.Strided("STG.E.128 R2 R24", element(1, 4*w.First), 16)
	}})
}
