package cli

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const releases = "../../runner/testdata/releases"

var release = flag.String("release", "", "record today's verbs and flags as those of a new release with this `name`")

// listFlags gives a line for a verb, for each way to write each of its flags, and for the same in the verbs under it.
func listFlags(verb *cobra.Command) []string {
	lines := []string{verb.CommandPath()}
	add := func(f *pflag.Flag) {
		value := " VALUE"
		if f.NoOptDefVal != "" {
			value = ""
		}
		lines = append(lines, verb.CommandPath()+" --"+f.Name+value)
		if f.Shorthand != "" {
			lines = append(lines, verb.CommandPath()+" -"+f.Shorthand+value)
		}
	}
	verb.LocalFlags().VisitAll(add)
	verb.InheritedFlags().VisitAll(add)
	for _, inner := range verb.Commands() {
		lines = append(lines, listFlags(inner)...)
	}
	slices.Sort(lines)
	return lines
}

func TestTheFlagsOfEveryReleaseAreStillThere(t *testing.T) {
	today := listFlags(new(app).rootCommand())
	if *release != "" {
		file, err := os.OpenFile(filepath.Join(releases, *release, "flags.txt"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			_, err = file.WriteString(strings.Join(today, "\n") + "\n")
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	dirs, err := os.ReadDir(releases)
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range dirs {
		promised, err := os.ReadFile(filepath.Join(releases, dir.Name(), "flags.txt"))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(promised)) {
			if !slices.Contains(today, strings.TrimSpace(line)) {
				t.Errorf("this is gone, but scripts for release %s use it: %s", dir.Name(), line)
			}
		}
	}
}
