package stats

import "github.com/warpsim/warpsim/sim/internal/config"

// Transfers sums the copies and sets that have ended.
type Transfers struct {
	// ElapsedCycles is the total's cycles, and those in which only transfers ran.
	ElapsedCycles int64       `json:"elapsed_cycles,omitempty"`
	ToDevice      TransferSum `json:"to_device,omitzero"`
	ToHost        TransferSum `json:"to_host,omitzero"`
	WithinDevice  TransferSum `json:"within_device,omitzero"`
	Set           TransferSum `json:"set,omitzero"`
}

// TransferSum sums those of one kind.
type TransferSum struct {
	Count  int64 `json:"count"`
	Bytes  int64 `json:"bytes"`
	Cycles int64 `json:"cycles"` // for which they had an engine
}

// Of returns the sum of a kind, or nil if there is no such kind.
func (t *Transfers) Of(kind config.TransferKind) *TransferSum {
	switch kind {
	case config.ToDevice:
		return &t.ToDevice
	case config.ToHost:
		return &t.ToHost
	case config.WithinDevice:
		return &t.WithinDevice
	case config.Set:
		return &t.Set
	default:
		return nil
	}
}
