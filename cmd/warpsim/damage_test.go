package main

import (
	"bytes"
	"os"
	"testing"
)

// edit replaces the first of some text in a file.
func (w workspace) edit(name, from, to string) {
	w.t.Helper()
	data, err := os.ReadFile(w.path(name))
	w.check(err)
	if !bytes.Contains(data, []byte(from)) {
		w.t.Fatalf("%s has no %q", name, from)
	}
	w.check(os.WriteFile(w.path(name), bytes.Replace(data, []byte(from), []byte(to), 1), 0o600))
}

func TestARunOfTheReleaseIsCheckedAsFarAsItCanBe(t *testing.T) {
	t.Parallel()
	newWorkspace(t, "launches-timing").run(0, "warpsim verify run", "is whole", "not checked: the release that wrote this run kept no checksums")
	for name, edit := range map[string][2]string{
		"gpu.toml":      {"\nlatency = ", "\nlatency = 1"},
		"kernels.jsonl": {`"id":1`, `"id":7`},
		"journal.cbor":  {"launches", "lounches"},
	} {
		w := newWorkspace(t, "launches-timing")
		w.edit("run/"+name, edit[0], edit[1])
		w.run(1, "warpsim verify run", name)
	}

	w := newWorkspace(t, "sampled")
	w.edit("run/journal.cbor", ".ptx", ".ptz")
	w.run(0, "warpsim run run --mode functional --out again", "the recording may be damaged")
}

func TestAProgramsInputAndOutputAreChecked(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "live")
	w.run(0, "warpsim dropin lib")
	w.run(0, "cc live.c -o live -Llib -l:libcuda.so.1")
	w.run(0, "warpsim resume run")

	w.edit("run/stdout.log", "step 2", "step 7")
	w.run(1, "warpsim verify run", "stdout.log has been changed")
	w.run(0, "warpsim resume run", "is simulated again")
	w.run(0, "warpsim verify run", "is whole")

	w.edit("run/stdin.log", "25", "35")
	w.run(1, "warpsim verify run", "stdin.log has been changed")
	w.run(1, "warpsim resume run --out fork", "stdin.log has been changed")
	w.run(1, "warpsim resume run --checkpoint 1", "stdin.log has been changed")
}

func TestAReportRefusesChangedResults(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]string{"stats.json": `"thread_insts": `, "gpu.toml": "clock_mhz = "} {
		w := newWorkspace(t, "heap-functional")
		w.run(0, "warpsim resume run")
		w.edit("run/"+name, key, key+"1")
		for _, format := range []string{"text", "html", "gpgpusim"} {
			w.run(1, "warpsim report run --format "+format, name+" has been changed")
		}
	}
}
