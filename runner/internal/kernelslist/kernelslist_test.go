package kernelslist

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"

	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

const (
	header = "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-shmem = 0\n-nregs = 8\n-accelsim tracer version = 5\n"
	load   = "0000 0000ffff 1 R1 LDG.E 1 R2 4 1 0x1000 4 0\n"
	exit   = "0010 ffffffff 0 EXIT 0 0 0\n"
	text   = header + "#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = 2\n" + load + exit + "#END_TB\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func asXZ(text string) []byte {
	var out bytes.Buffer
	w := must(xz.WriterConfig{DictCap: 4096}.NewWriter(&out))
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.Bytes()
}

// asTracez has the two instructions in a frame each.
func asTracez() []byte {
	words := func(to []byte, values ...uint32) []byte { return must(binary.Append(to, binary.LittleEndian, values)) }
	data := words([]byte(header+"\x00"), 0, 1)
	warpAt := len(data)
	data = words(data, 2, 2)
	for _, line := range []string{load, exit} {
		frame := must(zstd.NewWriter(nil)).EncodeAll([]byte(line), nil)
		data = append(words(data, uint32(len(frame))), frame...)
	}
	indexAt := len(data)
	return words(data, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2, uint32(warpAt), 0, 1, 1, uint32(indexAt), 0)
}

// replay runs a list's first launch, and returns its thread instructions. The library must leave nothing behind.
func replay(t *testing.T, path string) (int64, error) {
	t.Helper()
	list, err := Read(path)
	if err != nil {
		return 0, err
	}
	c, err := launchOf(list.Files()[0], map[uint64]int{})
	if err != nil {
		return 0, err
	}
	library := NewLibrary(LibraryOptions{Scratch: filepath.Join(t.TempDir(), "scratch"), Threads: 2})
	gpu, _, _ := gpuconfig.Load(gpuconfig.Default, nil)
	d := must(sim.New(gpu, sim.Options{SASS: library}))
	for _, err = d.Launch(c.Launch); err == nil && !d.Done(); {
		_, err = d.Advance(nil)
	}
	insts := d.Progress().ThreadInsts
	if left, _ := os.ReadDir(library.Scratch); err == nil && len(left) > 0 {
		t.Errorf("%v is kept after its launch", left)
	}
	return insts, errors.Join(err, d.Close(), library.Close())
}

func TestEveryFormOfAKernelsFileIsRead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my traces")
	must(0, os.Mkdir(dir, 0o777))
	for name, data := range map[string][]byte{
		"plain.traceg":    []byte(text),
		"windows.traceg":  []byte("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")),
		"notepad.traceg":  must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text))),
		"later.traceg.xz": asXZ(text),
		"parts.traceg.xz": append(asXZ(text[:100]), asXZ(text[100:])...),
		"zstd.tracez":     asTracez(),
	} {
		write(t, dir, name, data)
		lines := fmt.Sprintf("\ufeffMemcpyHtoD,0x7f00,64\r\n\r\nMemcpyDtoH,0x7f00,64\r\n#kernel-9.traceg\r\n%s \r\n", strings.Replace(name, "later.traceg.xz", "later.traceg", 1))
		list, converted := write(t, dir, FileName, []byte(lines)), filepath.Join(dir, name+" packed")
		conversion, err := must(Read(list)).Convert(t.Context(), converted, 2)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		for _, path := range []string{list, conversion.List} {
			if insts, err := replay(t, path); err != nil || insts != 16+32 || must(Read(path)).Steps[0] != (Step{Address: 0x7f00, Size: 64}) {
				t.Errorf("%s in %s: got %d instructions, %v", name, path, insts, err)
			}
		}
	}
}

func TestAFileThatIsCutShortAnywhereIsNamed(t *testing.T) {
	dir := t.TempDir()
	for name, data := range map[string][]byte{"k.traceg": []byte(strings.TrimSpace(text)), "k.traceg.xz": asXZ(text), "k.tracez": asTracez()} {
		for length := 0; length < len(data); length += 5 {
			path := write(t, dir, name, data[:length])
			if _, err := replay(t, path); !errors.Is(Unusable{err}, input.ErrBad) || !strings.HasPrefix(err.Error(), path+":") {
				t.Fatalf("%d of the %d bytes of %s: got %v", length, len(data), name, err)
			}
		}
	}
}

func TestABadListGetsItsLine(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "kernel-1.traceg", []byte(text))
	for lines, want := range map[string]string{
		"":                                   "lists no kernel",
		"kernel-1.traceg\nkernel-2.traceg\n": ":2: cannot read " + dir,
		"MemcpyHtoD,0x10\n":                  ":1: a copy has a hexadecimal address and a size",
		"kernel-1.traceg\nkern":              `:2: "kern" is neither`,
	} {
		if _, err := Read(write(t, dir, FileName, []byte(lines))); !errors.Is(err, input.ErrBad) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", lines, err, want)
		}
	}
}

func TestAChangeToALargeFileIsAnErrorWhereItIsSeenAndOtherwiseAWarning(t *testing.T) {
	dir, data := t.TempDir(), make([]byte, 3*wholeBytes)
	path := write(t, dir, "kernel-1.traceg", data)
	list := must(Read(path))
	list.Steps[0].Modified--
	for at, seen := range map[int]bool{0: true, len(data) - 1: true, partBytes + 1: false} {
		data[at]++
		write(t, dir, "kernel-1.traceg", data)
		data[at]--
		warning := ""
		if err := list.CheckUnchanged(func(message string) { warning = message }); (err != nil) != seen || (warning == "") != seen {
			t.Errorf("at byte %d: got %v, and the warning %q", at, err, warning)
		}
		if must(Read(path)).Identity() == list.Identity() {
			t.Errorf("at byte %d: a batch would not run it again", at)
		}
	}
}
