package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// docs/design.md says how the manual's examples are written, under "Examples in the manual".

var (
	fileName   = regexp.MustCompile(`\A(?:#|//) ([\w./-]+\.\w+)\n`)
	exitStatus = regexp.MustCompile(`(?m)^(.*\S) +# exits (\d+)\b.*$`)
)

const needsSlurm, needsCheckout = "needs Slurm", "needs the checkout"

func TestManualExamplesWork(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds warpsim and an extension, and runs every page")
	}
	t.Parallel()
	for _, p := range readManual(t) {
		t.Run(p.path, func(t *testing.T) {
			t.Parallel()
			follow(t, p, func(e example) bool { return e.mark != needsSlurm })
		})
	}
}

// It does not go by whether there is an sbatch, which would submit to a developer's real cluster.
func TestManualExamplesWorkOnSlurm(t *testing.T) {
	if os.Getenv("WARPSIM_TEST_SLURM") == "" {
		t.Skip("this needs a Slurm of its own: scripts/with-slurm go test -run Slurm ./cmd/warpsim")
	}
	for _, p := range readManual(t) {
		follow(t, p, func(e example) bool { return e.mark == needsSlurm })
	}
}

func commandIn(dir string, environment []string, name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Dir, command.Env = dir, append(os.Environ(), environment...)
	return command
}

// follow does what a page says, in an empty directory and with an empty home.
func follow(t *testing.T, p *chapter, wanted func(example) bool) {
	t.Helper()
	examples := slices.DeleteFunc(slices.Clone(p.examples), func(e example) bool { return !wanted(e) || strings.HasPrefix(e.mark, "not run: ") })
	if len(examples) == 0 {
		return
	}
	dir, home := t.TempDir(), t.TempDir()
	environment := append(goEnvironment(t), "HOME="+home, "GOBIN="+home, "WARPSIM_CACHE="+home)
	if slices.ContainsFunc(examples, func(e example) bool { return e.mark == needsCheckout }) {
		copyCheckout(t, dir)
	}
	if p.path != "README.md" { // which says that the other pages start from here
		runShell(t, dir, environment, "warpsim examples")
	}
	for i, e := range examples {
		name := fileName.FindStringSubmatch(e.text)
		switch {
		case e.language == "sh":
			t.Run(fmt.Sprint("line ", e.line), func(t *testing.T) { runShell(t, dir, slices.Concat(environment, toolFor(t, e.mark)), e.text) })
		case name != nil:
			named := func(later example) bool { return strings.Contains(later.text, name[1]) }
			if e.language == "toml" && !slices.ContainsFunc(examples[i+1:], named) {
				t.Errorf("%s:%d: no later example uses %s", p.path, e.line, name[1])
			}
			if err := os.WriteFile(filepath.Join(dir, name[1]), []byte(e.text), 0o644); err != nil {
				t.Fatal(err)
			}
		case e.language != "text":
			t.Errorf("%s:%d: this block is neither sh, nor text, nor a file with its name in a comment, nor marked as not run", p.path, e.line)
		}
	}
}

func runShell(t *testing.T, dir string, environment []string, script string) {
	t.Helper()
	script = exitStatus.ReplaceAllString(script, `status=0; $1 || status=$$?; test $$status = $2`)
	if output, err := commandIn(dir, environment, "bash", "-exo", "pipefail", "-c", script).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// toolFor puts on the path what an example needs. A tool that is named in a variable must be there.
func toolFor(t *testing.T, mark string) (environment []string) {
	t.Helper()
	if mark == "" || mark == needsSlurm || mark == needsCheckout {
		return nil
	}
	tool, known := map[string]struct {
		variable string
		probe    []string
	}{
		"needs nvcc":  {"WARPSIM_TEST_NVCC", []string{"nvcc", "--version"}},
		"needs cbor2": {"WARPSIM_TEST_PYTHON", []string{"python3", "-c", "import cbor2"}},
	}[mark]
	if !known {
		t.Fatalf("the mark %q means nothing", mark)
	}
	named, _, _ := strings.Cut(os.Getenv(tool.variable), ":")
	path, err := exec.LookPath(cmp.Or(named, tool.probe[0]))
	if err == nil {
		err = exec.Command(path, tool.probe[1:]...).Run()
	}
	switch {
	case err != nil && named != "":
		t.Fatal(err)
	case err != nil:
		t.Skipf("this example %s: %v", mark, err)
	}
	// The first place is where the test has put warpsim.
	ours, others, _ := strings.Cut(os.Getenv("PATH"), ":")
	return []string{"PATH=" + ours + ":" + filepath.Dir(path) + ":" + others}
}

// goEnvironment keeps Go's caches and settings where they are, whatever the home.
func goEnvironment(t *testing.T) []string {
	t.Helper()
	output, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	config, configErr := os.UserConfigDir()
	if err := cmp.Or(err, configErr); err != nil {
		t.Fatal(err)
	}
	caches := strings.Split(string(output), "\n")
	return []string{"GOCACHE=" + caches[0], "GOMODCACHE=" + caches[1], "XDG_CONFIG_HOME=" + config}
}

func copyCheckout(t *testing.T, dir string) {
	t.Helper()
	sources := []string{"go.mod", "go.sum", "checkpoint", "cmd", "configs", "runner", "sim"}
	if output, err := commandIn(checkout, nil, "cp", slices.Concat([]string{"-R"}, sources, []string{dir})...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
