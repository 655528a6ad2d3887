package sample

// allowForCold amends a measurement for the lines that went into empty ways of L2. A full run may have
// had them there already, or had to write back others to make room.
func (b *Basis) allowForCold(u *Unit, m *Measurement) {
	const lineBytes = 4 * sectorBytes
	lines := float64(max(m.Traffic.L2.LineMisses-m.Traffic.L2.Evictions, 0))
	// Moving them takes time only as far as DRAM is busy, and waiting for them only as far as the schedulers are idle.
	moving := lines * lineBytes / b.DRAMRate
	busy := min((moving+float64(m.Traffic.DRAM.Reads+m.Traffic.DRAM.Writes)*sectorBytes/b.DRAMRate)/m.Cycles, 1)
	waiting := min(lines, float64(m.Traffic.DRAM.Reads)) * (b.DRAMLatency - b.L2Latency) / b.residentWarps(u)
	idle := max(1-float64(u.WarpInsts)*u.part()/(m.Cycles*b.Cores*b.Schedulers), 0)
	m.ColdCycles = min(max(moving*busy, waiting*idle*idle), m.Cycles/2)

	// Once the unit's own data has filled the cache, each new line displaces one that is as dirty as its data is.
	if footprint := float64(u.FootprintBytes); footprint > b.L2Bytes {
		dirty := min(float64(u.Written*sectorBytes)/footprint, 1)
		m.Traffic.DRAM.Writes += round(lines * (1 - b.L2Bytes/footprint) * dirty * lineBytes / sectorBytes)
	}
}
