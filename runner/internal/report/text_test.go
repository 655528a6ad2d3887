package report

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

// steering has an escape sequence in each of its spellings, and other text that a terminal would act on.
const steering = "a\x1b[2Jb\u009b31mc\x9bd\re\a\x7f\u202e"

func isSafe(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e'
	})
}

func TestPrintableEscapesOnlyWhatSteers(t *testing.T) {
	if got, want := Printable(steering+"\n\t"+`é👩 "\`), `a\x1b[2Jb\u009b31mc\x9bd\x0de\x07\u007f\u202e\n\té👩 "\`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		once := PrintableLines(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")))
		if !isSafe(once) || PrintableLines(once) != once {
			t.Fatalf("got %q", once)
		}
	})
}

func TestJSONIsSafeAndMeansTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.ToValidUTF8(steering, "") + rapid.String().Draw(t, "text")
		var out bytes.Buffer
		var again string
		if PrintJSON(&out, text) != nil || !isSafe(out.String()) || json.Unmarshal(out.Bytes(), &again) != nil || again != text {
			t.Fatalf("%q became %q", text, out.String())
		}
	})
}

func TestAShellReadsAQuotedWordAsItWas(t *testing.T) {
	for _, text := range []string{"plain", "it's $HOME `id` \\n", "it's\\ \x1b[2J\n\x9bf\t\r"} {
		for shell, word := range map[string]string{"sh": ScriptWord(text), "bash": ShellWord(text)} {
			if _, err := exec.LookPath(shell); err != nil {
				continue
			}
			got, err := exec.Command(shell, "-c", "printf %s "+word).Output()
			if err != nil || string(got) != text || !isSafe(ShellWord(text)) {
				t.Errorf("%s read %q as %q (%v)", shell, word, got, err)
			}
		}
	}
}

func TestASummaryKeepsANameOnItsLine(t *testing.T) {
	var out strings.Builder
	stats := &Stats{Totals: sim.Totals{ByName: []sim.Group{{Name: steering + "\nforged", Launches: 100}}}}
	console := NewConsole(&out)
	console.Warn(steering)
	console.Rank(stats)
	if err := console.Summarise(stats); err != nil || !isSafe(out.String()) || strings.Contains(out.String(), "\nforged") {
		t.Errorf("got %q and %v", out.String(), err)
	}
}

func TestASummaryGivesNoRateOrRatioThatWasNotMeasured(t *testing.T) {
	for _, c := range []struct {
		estimate   *sample.Estimate
		host       Host
		want, lack string
	}{
		{nil, Host{SimSeconds: 2}, "in 2.00 s (500 k/s)", "sampl"},
		{nil, Host{}, "total", "/s"},
		{&sample.Estimate{TimedWhole: "it is small"}, Host{SimSeconds: 1e-3, SampleSeconds: 4}, "in 4.00 s", "/s"},
		{&sample.Estimate{}, Host{SampleSeconds: 3, FullRunSeconds: 0.42}, "about 0.42 s, so sampling saved nothing", "profile"},
		{&sample.Estimate{}, Host{SampleSeconds: 0.2, ProfileSeconds: 0.1, FullRunSeconds: 0.3}, "with the profile; a full run would take about 0.30 s, 1.5 times", "nothing"},
	} {
		stats := &Stats{Estimate: c.estimate, Host: c.host, Totals: sim.Totals{ByName: []sim.Group{{Launches: 100}}, Total: sim.Work{ThreadInsts: 1e6}}}
		var out strings.Builder
		if err := NewConsole(&out).Summarise(stats); err != nil || !strings.Contains(out.String(), c.want) || strings.Contains(out.String(), c.lack) {
			t.Errorf("with %+v, got %v and\n%s", c.host, err, &out)
		}
	}
}
