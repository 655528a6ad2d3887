package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// escapes has an escape sequence in each of its spellings, and a change of writing direction. escapesInTOML is the same.
const (
	escapes       = "\x1b[2J\u009b1m\a\u202e"
	escapesInTOML = `\u001b[2J\u009b1m\u0007\u202e`
)

func TestEscapeCodesInNamesNeverReachTheTerminal(t *testing.T) {
	t.Parallel()
	s := newStudy(t, "job = [{ name = \"job"+escapesInTOML+"\", file = 'named.toml' }]")
	for name, text := range map[string]string{
		escapes + ".ptx": counting, "bad" + escapes + ".ptx": "// " + escapes + "\n" + escapes, "say.sh": "#!/bin/sh\nprintf '" + escapes + "'",
		"gpu.toml": "extends = 'v100'\nname = \"" + escapesInTOML + `"`, "bad.toml": `"` + escapesInTOML + `" = 1`,
		"named.toml": "gpu = 'gpu.toml'\nmodules = [\"" + escapesInTOML + ".ptx\"]\nlaunch = [{ kernel = 'count', grid = 1, block = 32, registers = 8, args = [9], repeat = 2 }]",
	} {
		if err := os.WriteFile(filepath.Join(filepath.Dir(s.file), name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	run, batch := "run"+escapes, "batch"+escapes
	commands := [][]string{
		{"run", "named.toml", "--out", run, "--stop-at", "kernel=2", "--kernels", "count," + escapes}, {"resume", run}, {"verify", run},
		{"inspect", run, "--stacks"}, {"inspect", run, "--buffer", escapes}, {"status", run}, {"status", run, "--json"},
		{"report", run, "--format", "gpgpusim"}, {"batch", s.file, "--out", batch}, {"status", batch}, {"status", batch, "--json"},
		{"run", "bad.toml"}, {"run", escapes}, {"run", "--" + escapes}, {escapes}, {"run", "--", "./" + escapes}, {"run", "--set", escapes + "=1", "named.toml"},
		{"init", escapes + ".ptx"}, {"init", "bad" + escapes + ".ptx"}, {"gpus", "gpu.toml"}, {"examples", escapes},
	}
	for _, format := range []string{"text", "csv", "json", "html"} {
		commands = append(commands, []string{"report", run, "--format", format}, []string{"report", batch, "--format", format})
	}
	for _, args := range commands {
		said, _ := s.command("warpsim", args...).CombinedOutput() // some are meant to fail
		steers := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e' }
		if len(said) == 0 || !utf8.Valid(said) || strings.ContainsFunc(string(said), steers) {
			t.Errorf("%q wrote %.400q", args, said)
		}
	}
	if said := s.run(0, "warpsim", "report", batch, "--format", "csv"); !strings.Contains(said, `job\x1b[2J\u009b1m\x07\u202e,`) {
		t.Errorf("the job's name is not shown in %q", said)
	}
	if output, _ := s.command("warpsim", "run", "--", "./say.sh").Output(); string(output) != escapes {
		t.Errorf("a program's own output became %q", output)
	}
}
