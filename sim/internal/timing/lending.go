package timing

// Copy engines use DRAM beside the kernels. Their accesses are not simulated one by one: at the start of each epoch,
// each channel lends them its bus for a part of that epoch. One that has requests of its own lends at most half,
// as an arbiter that takes two clients in turn would.
const mostLentWhenBusy = 0.5

// lending is what the copy engines ask of DRAM during a Run, and what they have had to do without.
type lending struct {
	share  float64 // of its time
	denied int64   // cycles
}

// LendDRAM says what share of DRAM's time copies ask for in the next Run.
func (e *Engine) LendDRAM(share float64) { e.lending = lending{share: min(share, 1)} }

// EndLending returns how many cycles of DRAM's time the copies have been denied since LendDRAM.
func (e *Engine) EndLending() (denied int64) {
	denied = e.lending.denied
	e.lending = lending{}
	return denied
}

// lend gives the copies their part of the epoch that starts now.
func (e *Engine) lend() {
	wanted := e.lending.share * float64(e.epoch)
	mostIfBusy := mostLentWhenBusy * float64(e.epoch)
	denied := 0.0
	for _, p := range e.Partitions {
		for _, channel := range p.Channels {
			lent := wanted
			if channel.Busy() {
				lent = min(lent, mostIfBusy)
			}
			channel.LendBus(e.Cycle, lent)
			denied += float64(wanted) - lent
		}
	}
	e.lending.denied += int64(denied / float64(e.gpu.DRAM.Channels))
}

// nextLending is the first cycle from now on in which lend is due.
func (e *Engine) nextLending() int64 { return (e.Cycle + e.epoch - 1) / e.epoch * e.epoch }
