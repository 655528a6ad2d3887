package sample

import "github.com/warpsim/warpsim/sim"

// stepReference takes the reference towards the start of a launch, with the commands that the timed device has had.
// That launch starts so many thread instructions into the run.
func (t *trial) stepReference(launch int, insts int64) (arrived bool, err error) {
	commands := t.timed.Commands
	if t.reference == nil {
		t.reference, err = t.bench.startReplay(t.journal, t.functionalOptions(), func(c Start) bool { return c.ThreadInsts <= insts && c.Commands <= commands })
		return false, err
	}
	if t.reference.Commands < commands {
		fed, err := t.reference.feed()
		if fed || err != nil {
			return false, err
		}
	}
	if t.reference.Device.Done() {
		return true, nil
	}
	t.reference.Device.SetThreads(t.threads())
	arrived, _, err = t.reference.advance(sim.Point{ID: launch})
	return arrived, err
}

// align gives both devices the same memory before a sample, so that its kernel is not blamed for the race of an earlier one.
func (t *trial) align(s *Sample) error {
	arrived, err := t.stepReference(s.First, s.Start)
	if !arrived || err != nil {
		return err
	}
	t.Aligning, t.Aligned = false, true
	_, err = t.reconcile(s)
	return err
}

func (t *trial) runReferenceThrough(s *Sample) (err error) {
	t.ReferenceAtEnd, err = t.stepReference(s.Last+1, s.End)
	return err
}

// compare notes how the two devices differ after a sample.
func (t *trial) compare() (err error) {
	last := len(t.Measured) - 1
	t.Comparing, t.ReferenceAtEnd = false, false
	t.Measured[last].Difference, err = t.reconcile(t.job.Samples[last])
	return err
}

// reconcile gives the timed device the reference's memory.
func (t *trial) reconcile(s *Sample) (difference *sim.MemoryDifference, err error) {
	// If it is at another command, a launch that was not chosen overlaps the sample, and the two cannot be compared.
	if t.reference.Commands == t.timed.Commands {
		difference, err = t.timed.Device.Reconcile(t.reference.Device, s.floatAtomics)
	}
	return difference, err
}
