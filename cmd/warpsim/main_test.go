package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"warpsim": main}) }

func scripts(t *testing.T, dir string, environment ...string) {
	t.Helper()
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	cache := t.TempDir()
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, "ROOT="+root, "WARPSIM_CACHE="+cache), environment...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "samestats": sameStats},
	})
}

// exits runs a command that must end with a status: exits STATUS COMMAND...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		status, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(status) != args[0] {
		ts.Fatalf("the status is %d, not %s", status, args[0])
	}
}

// sameStats compares the stats.json of two runs, outside of "host".
func sameStats(ts *testscript.TestScript, negated bool, args []string) {
	var stats [2]map[string]json.RawMessage
	for i := range stats {
		ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[i]+"/stats.json")), &stats[i]))
		delete(stats[i], "host")
	}
	if reflect.DeepEqual(stats[0], stats[1]) == negated {
		ts.Fatalf("comparing the statistics of %s and %s gives the wrong answer", args[0], args[1])
	}
}

func TestScripts(t *testing.T) { scripts(t, "testdata/script") }

// TestCUDA runs under each nvcc in WARPSIM_TEST_NVCC, a list like PATH, or else under the one on the path.
func TestCUDA(t *testing.T) {
	for _, nvcc := range filepath.SplitList(cmp.Or(os.Getenv("WARPSIM_TEST_NVCC"), "nvcc")) {
		path, err := exec.LookPath(nvcc)
		switch {
		case err != nil && os.Getenv("WARPSIM_TEST_NVCC") != "":
			t.Fatal(err)
		case err != nil:
			t.Skip("this needs nvcc, from CUDA 12 or 13, on the path")
		}
		t.Run(filepath.Base(filepath.Dir(filepath.Dir(path))), func(t *testing.T) { scripts(t, "testdata/cuda", "NVCC="+path) })
	}
}
