package runner_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/warpsim/warpsim/runner"
)

// BenchmarkTinyJob is what any run costs, apart from starting the process.
func BenchmarkTinyJob(b *testing.B) {
	dir := b.TempDir()
	ptx := ".version 8.0\n.target sm_70\n.address_size 64\n.entry nothing() { ret; }"
	job := "modules = ['tiny.ptx']\nlaunch = [{kernel = 'nothing', grid = 1, block = 32, registers = 8}]"
	for name, text := range map[string]string{"tiny.ptx": ptx, "tiny.toml": job} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		must(new(runner.Runner).Run(b.Context(), filepath.Join(dir, "tiny.toml"), &runner.Options{Out: b.TempDir()}))
	}
}
