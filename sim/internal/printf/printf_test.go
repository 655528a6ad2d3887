package printf_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/printf"
)

// values are a call's arguments. Every address holds the string that testdata/oracle.c has.
type values []uint64

func (v *values) Next(bytes int) uint64 {
	if len(*v) == 0 {
		return 0
	}
	first := (*v)[0]
	*v = (*v)[1:]
	return first & (1<<(8*bytes) - 1)
}

func (*values) StringAt(uint64) string { return "na\xc3\xafve \xff" }

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomCall returns a format with one conversion, and its arguments: any stars, and then the value.
func randomCall(random *rand.Rand) (format string, arguments values) {
	format = "%"
	for range random.IntN(4) {
		format += oneOf(random, "-", "+", " ", "#", "0", "'")
	}
	format += oneOf(random, "", "", "*", fmt.Sprint(1+random.IntN(30)))
	format += oneOf(random, "", "", ".", ".0", ".*", fmt.Sprint(".", random.IntN(20)), ".400")
	for range strings.Count(format, "*") {
		arguments = append(arguments, uint64(random.IntN(40)-15))
	}
	kind := oneOf(random, strings.Split("diouxXfFeEgGaAcsp%", "")...)
	value := oneOf(random, 0, 1, math.MaxUint64, 1<<63, 1<<31, random.Uint64(), random.Uint64()>>random.IntN(64))
	switch {
	case strings.ContainsAny(kind, "diouxX"):
		format += oneOf(random, "", "", "hh", "h", "l", "ll", "z", "j", "t", "q")
	case strings.ContainsAny(kind, "fFeEgGaA"):
		format += oneOf(random, "", "l")
		x := oneOf(random, math.Float64frombits(value), math.Inf(1), math.NaN(), math.MaxFloat64, 0.5, 2.5, 9.5, 0x1.08p0, 0x1.f8p3,
			0.0001, 0.00009999996, 999999.25, math.Pow10(random.IntN(40)-20), random.NormFloat64()*1000)
		value = math.Float64bits(x) ^ oneOf[uint64](random, 0, 1<<63)
	}
	return "a" + format + kind + "z", append(arguments, value)
}

func TestRandomConversionsMatchTheCLibrary(t *testing.T) {
	oracle := filepath.Join(t.TempDir(), "oracle")
	output, err := exec.Command("cc", "-w", "-o", oracle, "testdata/oracle.c").CombinedOutput()
	if strings.Contains(string(output), "needs the GNU C library") {
		t.Skip("the oracle needs the GNU C library")
	}
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	random := rand.New(rand.NewPCG(1, 2))
	var calls, ours []string
	for range 50_000 {
		format, arguments := randomCall(random)
		padded := append(values{0, 0}, arguments...)
		last := padded[len(padded)-3:]
		calls = append(calls, fmt.Sprintf("%d %d %x %s\n", int32(last[0]), int32(last[1]), last[2], format))
		text, _, err := printf.Format(format, &arguments, 1000)
		if err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		ours = append(ours, fmt.Sprintf("%x", text))
	}
	command := exec.Command(oracle)
	command.Stdin = strings.NewReader(strings.Join(calls, ""))
	output, err = command.Output()
	theirs := strings.Fields(string(output))
	if err != nil || len(theirs) != len(ours) {
		t.Fatalf("the oracle answered %d calls of %d: %v", len(theirs), len(ours), err)
	}
	for i := range ours {
		if ours[i] != theirs[i] {
			t.Fatalf("%sgives the bytes %s, want %s", calls[i], ours[i], theirs[i])
		}
	}
}

func TestWhatIsNoConversionIsPrintedAsItIs(t *testing.T) {
	for format, want := range map[string]string{
		"100%\n":                        "100%\n",
		"100%!":                         "100%!",
		"%":                             "%",
		strings.Repeat("%d", 33) + "%%": strings.Repeat("0", 32) + "%d%", // the programming guide's limit
	} {
		if got, _, err := printf.Format(format, &values{}, 100); got != want || err != nil {
			t.Errorf("%q gives %q and %v, want %q", format, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, format := range []string{"%n", "%ls", "%lc", "%Lf", "%1$d", "%y"} {
		if _, _, err := printf.Format(format, &values{}, 100); err == nil || !strings.Contains(err.Error(), "not supported") {
			t.Errorf("%s gives %v", format, err)
		}
	}
	for _, format := range []string{"%101d", "%99999999999999999999d", "%.2000000000f", "%60d%60d", strings.Repeat("x", 101)} {
		if _, _, err := printf.Format(format, &values{}, 100); !errors.Is(err, printf.ErrTooLong) {
			t.Errorf("%s gives %v", format, err)
		}
	}
}

func FuzzFormat(f *testing.F) {
	f.Add("%-+#08.3a %*.*s %hhd", uint64(3))
	f.Fuzz(func(t *testing.T, format string, value uint64) {
		const limit = 1000
		if text, _, err := printf.Format(format, &values{value, value, value}, limit); err == nil && len(text) > limit {
			t.Errorf("%q gives %d bytes", format, len(text))
		}
	})
}
