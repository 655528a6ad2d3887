package dispatch

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/timing/sm"
)

// placeClusters is place for a kernel with clusters. Each is dispatched whole, or not at all, to the group of SMs that
// has the emptiest places for it. The block scheduler is not asked, since it chooses for one block at a time.
func (d *Dispatcher) placeClusters(k *Kernel, most int, now int64) (placed int) {
	for placed < most && k.HasBlocks() {
		var best []int
		leastLoad := math.MaxInt
		for group := range d.gpu.Cluster.Groups {
			if sms, load := d.placesInGroup(k, group); sms != nil && load < leastLoad {
				best = sms
				leastLoad = load
			}
		}
		if best == nil {
			break
		}
		for _, to := range best {
			d.assign(k, k.takeBlock(), to, now)
		}
		placed += len(best)
	}
	return placed
}

// placesInGroup returns an SM for each block of a cluster, or nil if the group has no room. Their load is the number of
// blocks that the new ones would share an SM with.
func (d *Dispatcher) placesInGroup(k *Kernel, group int) (sms []int, load int) {
	var members []int
	var ledger []sm.Tenancy
	for id := range d.Ledger {
		if d.gpu.GroupOf(id) == group && d.Ledger[id].Fits(d.gpu, &k.Kernel) {
			members = append(members, id)
			ledger = append(ledger, d.Ledger[id])
		}
	}
	for range k.Launch().Shape().ClusterBlocks {
		emptiest := -1
		for i := range ledger {
			if ledger[i].Fits(d.gpu, &k.Kernel) && (emptiest < 0 || ledger[i].Blocks < ledger[emptiest].Blocks) {
				emptiest = i
			}
		}
		if emptiest < 0 {
			return nil, 0
		}
		chosen := &ledger[emptiest]
		sms = append(sms, members[emptiest])
		load += chosen.Blocks
		if chosen.Repartitions(&k.Kernel) {
			chosen.Repartition(d.gpu, &k.Kernel)
		}
		chosen.Add(&k.Kernel)
	}
	return sms, load
}
