package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"

	"github.com/warpsim/warpsim/sim"
)

// Sample is the running totals of what has been timed, at some cycle. Traffic is in sectors.
type Sample struct {
	Cycle       int64 `json:"cycle"`
	ThreadInsts int64 `json:"thread_insts"`
	L1          int64 `json:"l1"`
	L2          int64 `json:"l2"`
	DRAM        int64 `json:"dram"`
}

// SampleOf takes a run's total, some of which must have been timed.
func SampleOf(w *sim.Work) Sample {
	return Sample{w.Cycles, w.TimedThreadInsts, w.L1.Accesses, w.L2.Accesses, w.DRAM.Reads + w.DRAM.Writes}
}

// AppendSample adds a line to a timeline.
func AppendSample(path string, s Sample) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(s), file.Close())
}

// ReadTimeline returns samples in the order of their cycles. It skips what a crash has torn, and what a resume has done again.
func ReadTimeline(path string) (samples []Sample) {
	text, _ := os.ReadFile(path) // a run need not have one
	for line := range bytes.Lines(text) {
		var s Sample
		if json.Unmarshal(line, &s) != nil {
			continue
		}
		for len(samples) > 0 && samples[len(samples)-1].Cycle >= s.Cycle {
			samples = samples[:len(samples)-1]
		}
		samples = append(samples, s)
	}
	return samples
}
