package run

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/job"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// FuzzJob checks that whatever a job file holds, it is either planned or refused as bad input.
func FuzzJob(f *testing.F) {
	f.Add(string(must(os.ReadFile(testJob))))
	f.Add("modules = ['mix.ptx']\nstop_at = 'insn=1e3'\nbuffer = [{name = 'x', type = 'f16', values = [1, 2.5]}]\nlaunch = [{kernel = 'mix', registers = 8, grid = [1, 2], block = 1, args = [[{u8 = 1}], 'x+1', 0]}]")
	gpu, _, err := gpuconfig.Load("v100", nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		document, file := input.Document{Name: testJob, Text: text}, &JobFile{}
		err := input.Decode(document, file)
		if err == nil {
			_, err = file.ForDevice(gpu)
		}
		if err == nil {
			_, err = job.NewPlan(document, &file.File, gpu)
		}
		if err != nil && !errors.Is(err, input.ErrBad) {
			t.Errorf("%v is not reported as bad input", err)
		}
	})
}

// FuzzForgedRun changes a byte of a stopped run's settings and mends their hash. Any error is fine, but for that of a panic.
func FuzzForgedRun(f *testing.F) {
	small := []string{"core.count=1", "dram.channels=1", "dram.size=16MiB", "l2.size=8KiB"}
	original := runJob(f.TempDir(), option.Options{Mode: option.Functional, Set: small, StopAt: points("kernel=2")}).Dir
	var body cbor.RawMessage
	if err := checkpoint.ReadDocument(disk.OS(), filepath.Join(original, rundir.Settings), &body); err != nil {
		f.Fatal(err)
	}
	for at, b := range body {
		if b < 0x18 { // a small number
			f.Add(uint(at), byte(0x17))
		}
	}
	f.Fuzz(func(t *testing.T, at uint, value byte) {
		dir, forged := t.TempDir(), slices.Clone(body)
		forged[at%uint(len(forged))] = value
		if os.CopyFS(dir, os.DirFS(original)) != nil || checkpoint.WriteDocument(disk.OS(), filepath.Join(dir, rundir.Settings), forged) != nil {
			return // it is no longer CBOR
		}
		if _, err := new(Runner).Resume(t.Context(), dir, 0, &option.Options{TimeLimit: new(input.Duration(time.Second))}); err != nil && strings.Contains(err.Error(), "has a bug") {
			t.Error(err)
		}
	})
}
