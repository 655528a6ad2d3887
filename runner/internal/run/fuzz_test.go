package run

import (
	"errors"
	"os"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/job"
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
