package sample

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
)

// The contents of an unfinished job's directory.
const (
	trialFile    = "trial.cbor"
	timedDir     = "timed"
	referenceDir = "reference"
)

// savedTrial is a job that was stopped. Its layout belongs to one Method.
type savedTrial struct {
	Progress  trialProgress `cbor:"progress"`
	Timed     *place        `cbor:"timed"`
	Reference *place        `cbor:"reference"`
}

func (t *trial) path(name string) string {
	return filepath.Join(t.bench.Unfinished, t.job.Name(), name)
}

// save writes the devices first, and then the file that names their checkpoints.
func (t *trial) save() (err error) {
	defer func() { t.savedAt = time.Now() }()
	if t.surveyor != nil {
		t.Survey, err = t.surveyor.Suspend()
		t.surveyor = nil
	}
	err = errors.Join(err, t.bench.Files.MkdirAll(t.path("")))
	saved := savedTrial{Progress: t.trialProgress}
	if t.timed != nil && err == nil {
		saved.Timed, err = &t.timed.place, t.timed.save(t.bench, t.path(timedDir), t.threads())
	}
	if t.reference != nil && err == nil {
		saved.Reference, err = &t.reference.place, t.reference.save(t.bench, t.path(referenceDir), t.threads())
	}
	if err == nil {
		err = checkpoint.WriteDocument(t.bench.Files, t.path(trialFile), saved)
	}
	for _, r := range []*replay{t.timed, t.reference} {
		if r != nil && err == nil {
			err = r.saves.Prune(1)
		}
	}
	return err
}

// resume goes on from what was saved of the job, if anything was. Damage only costs time, since the job can start again.
func (t *trial) resume() {
	t.savedAt = time.Now()
	var saved savedTrial
	err := checkpoint.ReadDocument(t.bench.Files, t.path(trialFile), &saved)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	t.trialProgress = saved.Progress
	if err == nil && saved.Timed != nil {
		t.timed, err = t.bench.resumeReplay(t.journal, t.timedOptions(), t.path(timedDir), *saved.Timed)
	}
	if err == nil && saved.Reference != nil {
		t.reference, err = t.bench.resumeReplay(t.journal, t.functionalOptions(), t.path(referenceDir), *saved.Reference)
	}
	if err != nil {
		t.trialProgress = trialProgress{}
		t.bench.Warn(fmt.Sprintf("a sample that was being timed starts again: %v", errors.Join(err, t.close(), t.bench.Discard(t.job))))
	}
}

func (t *trial) close() error {
	err := errors.Join(t.timed.close(), t.reference.close())
	t.timed, t.reference = nil, nil
	return err
}
