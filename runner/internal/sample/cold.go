package sample

// allowForCold amends a measurement for the lines that went into empty ways of L2. A full run may have
// had them there already, or had to write back others to make room.
func (b *Basis) allowForCold(u *Unit, m *Measurement) {
	lines := max(float64(m.Counters.L2.LineMisses-m.Counters.L2.Evictions)-u.warmUp.absentBytes/lineBytes, 0)
	// Moving them takes time only as far as DRAM is busy, and waiting for them only as far as the schedulers are idle.
	moving := lines * lineBytes / b.DRAMRate
	busy := min((moving+m.dramBytes()/b.DRAMRate)/m.Cycles, 1)
	waiting := min(lines, float64(m.Counters.DRAM.Reads)) * (b.DRAMLatency - b.L2Latency) / b.residentWarps(u.Warps)
	idle := max(1-float64(u.WarpInsts)*u.part()/(m.Cycles*b.Cores*b.Schedulers), 0)
	m.ColdCycles = max(moving*busy, waiting*idle*idle)
	// Every warp may have waited for the same line.
	const fewReads = 16
	if reads := m.Counters.DRAM.Reads; reads > 0 && (reads <= fewReads || u.warmUp.absentBytes == 0 && lines > 0) {
		m.ColdCycles = max(m.ColdCycles, b.DRAMLatency-b.L2Latency)
	}
	m.ColdCycles = min(m.ColdCycles, m.Cycles/2)

	// Once the unit's own data has filled the cache, each new line displaces one that is as dirty as its data is.
	if footprint := float64(u.FootprintBytes); footprint > b.L2Bytes {
		dirty := min(float64(u.Written*sectorBytes)/footprint, 1)
		m.Counters.DRAM.Writes += round(lines * (1 - b.L2Bytes/footprint) * dirty * lineBytes / sectorBytes)
	}
}

func (m *Measurement) dramBytes() float64 {
	return float64(m.Counters.DRAM.Reads+m.Counters.DRAM.Writes) * sectorBytes
}

// busyShareOfDRAM is a measurement's share of the bandwidth that DRAM can usually give.
func (b *Basis) busyShareOfDRAM(m *Measurement) float64 {
	return min(m.dramBytes()/(usableShare*b.DRAMRate*m.Cycles), 1)
}

// warmingOrderCycles allows for a full L2 having been warmed in another order than timing would have. It then holds, and has
// to write back, somewhat other lines, which changes a part of the launch's first cacheful of traffic to DRAM.
func (b *Basis) warmingOrderCycles(m *Measurement) float64 {
	const changed = 0.1
	if m.Counters.L2.Evictions == 0 {
		return 0
	}
	return changed * min(m.dramBytes(), b.L2Bytes) / (usableShare * b.DRAMRate)
}
