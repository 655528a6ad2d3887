package sample

// dirtyData is about how many bytes of L2 have yet to be written back. The launch that evicts them pays for that,
// so the first of many equal launches, which finds L2 clean, is faster than the rest.
type dirtyData float64

// displace returns the dirty bytes that go when so many other bytes enter a full cache.
func (d *dirtyData) displace(bytes, cacheBytes float64) (evicted float64) {
	evicted = float64(*d) * min(bytes/cacheBytes, 1)
	*d -= dirtyData(evicted)
	return evicted
}

// add notes what a launch leaves dirty.
func (d *dirtyData) add(u *Unit, cacheBytes float64) {
	footprint := float64(max(u.FootprintBytes, 1))
	left := min(float64(u.Written*sectorBytes)/footprint, 1) * min(footprint, cacheBytes)
	*d = min(*d+dirtyData(left), dirtyData(cacheBytes))
}
