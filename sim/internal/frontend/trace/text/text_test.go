package text_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/synthetic"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/text"
)

// kernel is the text of one block of one warp, whose instructions begin on line 11.
func kernel(version string, lines ...string) string {
	return "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-shmem = 0\n-nregs = 8\n-accelsim tracer version = " + version +
		fmt.Sprintf("\n#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = %d\n%s\n#END_TB\n", len(lines), strings.Join(lines, "\n"))
}

func packed(source string, o text.Options) (*pack.File, error) {
	var out bytes.Buffer
	if err := text.Pack("k.traceg", strings.NewReader(source), &out, o); err != nil {
		return nil, err
	}
	return pack.Open("k.wst", bytes.NewReader(out.Bytes()), int64(out.Len()))
}

// executions lists all of a file's, as a PC, an opcode, a mask and the addresses.
func executions(f *pack.File) (list []string, err error) {
	index, block := pack.Index{File: f}, pack.Block{}
	for number := range f.Header.Blocks() {
		place, err := index.Find(number)
		if err := errors.Join(err, block.Load(f, place)); err != nil {
			return nil, err
		}
		for warp := range block.Warps {
			for s := &block.Warps[warp]; s.Left > 0; {
				list = append(list, describe(f, s))
				if err := s.Advance(1); err != nil {
					return nil, err
				}
			}
		}
	}
	return list, nil
}

func describe(f *pack.File, s *pack.Stream) string {
	in := &f.Entries[s.ID]
	line := fmt.Appendf(nil, "%x %s %x", in.PC, in.Opcode, s.Mask)
	if in.HasAddresses && s.Mask != 0 {
		var a pack.Addresses
		s.ReadAddresses(&a, 4)
		for rest := s.Mask; rest != 0; rest &= rest - 1 {
			line = fmt.Appendf(line, " %x", a.ByLane[bits.TrailingZeros32(rest)])
		}
	}
	if in.HasValue && s.Mask != 0 {
		line = fmt.Append(line, " value ", s.ReadValue())
	}
	if in.IsBulkCopy && s.Mask != 0 {
		var c pack.BulkCopy
		s.ReadBulkCopy(&c)
		line = fmt.Appendf(line, " %x", c)
	}
	return string(line)
}

func TestEachTracerVersionAndFormOfAddressesIsRead(t *testing.T) {
	for _, c := range []struct{ version, line, want string }{
		{"1.2", "0 0 0 0 0010 00000003 1 R1 LDG.E 1 R2 4 0 0x0000000000000100 0x0000000000000080 ", "10 LDG.E 3 100 80"},
		{"3", "0010 0000000e 1 R1 LDG.E 1 R2 4 1 0x100 -4 ", "10 LDG.E e 100 fc f8"},
		{"4", "0010 80000003 0 STG.E 2 R2 R3 4 2 0x7f0000000100 16 -272 ", "10 STG.E 80000003 7f0000000100 7f0000000110 7f0000000000"},
		{"4\n-enable lineinfo = 1", "77 0010 00000001 1 R1 LDS 1 R2 4 2 0x40 ", "10 LDS 1 40"},
		{"5", "0010 00000000 1 R1 LDG.E 1 R2 4 1 0x0 0 0 ", "10 LDG.E 0"},
		{"5", "00A0\tFFFFFFFF  1 R1 MOV 0 0 -1", "a0 MOV ffffffff"},
		{"6", "0010 ffffffff 2 P0 UR4 R2UR 1 R2 0 0 0 Val 1 0 1 7 1 7", "10 R2UR ffffffff"},
		{"6", "0010 ffffffff 1 R24 HGMMA.64x8x16.F32 1 R24 1 0 0 0 NoVal", "10 HGMMA.64x8x16.F32 ffffffff"},
		{"6", "0010 00000001 1 R255 SYNCS.ARRIVE.TRANS64 2 R1 R2 8 2 0x400 0 0 Val 1 0 1 400 1 2000", "10 SYNCS.ARRIVE.TRANS64 1 400 value 8192"},
		{"6", "0010 00000001 0 UTMALDG.2D 0 16 0x400 0 48 16 4 0x1000 3 16 96 0 0 NoVal", "10 UTMALDG.2D 1 {400 40 [1000 1060]}"},
		{"6", "0010 00000001 0 UBLKCP.G.S 0 32 0x0 0 64 0 3 2 0x2000 0x2030 0 0 NoVal", "10 UBLKCP.G.S 1 {0 40 [2000 2020 2040]}"},
	} {
		// The second is recognised by the first.
		f, err := packed(kernel(c.version, c.line, c.line, c.line), text.Options{})
		if err != nil {
			t.Fatalf("%s: %v", c.line, err)
		}
		if got, err := executions(f); err != nil || !cmp.Equal(got, []string{c.want, c.want, c.want}) {
			t.Errorf("%s\ngives %q, %v\nwant %s", c.line, got, err, c.want)
		}
	}
}

func TestADamagedTraceGetsItsLineAndCause(t *testing.T) {
	const move = "0000 ffffffff 1 R1 MOV 0 0 0"
	whole := kernel("5", move, move)
	edited := func(old, replacement string) string { return strings.Replace(whole, old, replacement, 1) }
	for source, want := range map[string]string{
		"":                                                 "1: the header has no line -kernel name",
		edited("= 8", "= 21955"):                           "5: -nregs: no thread has 21955 registers",
		edited("(32,1,1)", "(32,1)"):                       `3: -block dim: "\(32,1\)" is not a value`,
		edited("version = 5", "version = 7"):               "6: .* version 7 is newer than 6",
		edited("(1,1,1)", "(2,1,1)"):                       "13: the file is cut short: it ends after 1 of its 2 thread blocks",
		edited("(32,1,1)", "(33,1,1)"):                     "13: the block ends without its warp 1",
		edited("insts = 2", "insts = 3"):                   "13: warp 0 has only 2 of the 3 instructions",
		edited("insts = 2", "insts = 1"):                   "12: warp 0 has more than the 1 instructions",
		edited("warp = 0", "warp = 1"):                     "9: a block of 32 threads has no warp 1",
		edited("= 0,0,0", "= 0,1,0"):                       "8: the thread block .* is outside the grid",
		edited("#END_TB", "warp = 0"):                      "13: the block has had warp 0 already",
		edited("#END_TB", "#BEGIN_TB"):                     "13: expected warp = N, or #END_TB",
		edited("#END_TB", "\x00\x00\x00"):                  `13: "\\x00\\x00\\x00" is neither an instruction nor`,
		whole + "#BEGIN_TB\n":                              "14: there are more thread blocks than the 1 of the grid",
		whole[:strings.LastIndex(whole, "MOV")]:            "12: the line ends where an opcode should be",
		whole[:strings.LastIndex(whole, move)]:             "11: .* ends after 0 of its 1 thread blocks, and in the next, warp 0 has only 1 of the 2",
		whole[:strings.LastIndex(whole, "#B")] + "0 0 0 0": "7: these instructions are not grouped into thread blocks",

		kernel("5", move, "0000 ffffffff 1 R1 MOV 0 0 0 7"):          `12: expected the end of the line, and found "7"`,
		kernel("5", "0000 1ffffffff 1 R1 MOV 0 0 0"):                 "11: expected an active mask",
		kernel("5", "0000 ffffffff 1 X1 MOV 0 0 0"):                  `11: expected a register, and found "X1"`,
		kernel("5", "0000 00000007 0 STG 0 4 0 0x10 0x20"):           "11: the line ends where an address for each active lane should be",
		kernel("5", "0000 00000007 0 STG 0 4 2 0x10 4 0"):            "11: the line lacks an address, or its immediate",
		kernel("5", "0000 00000007 0 STG 0 4 5 0x10 4 0"):            "11: expected 0, 1 or 2",
		kernel("6", "0000 ffffffff 0 BAR.SYNC 0 0 16 0 NoVal"):       "11: there is no barrier 16",
		kernel("6", "0000 00000001 0 UTMALDG.2D 0 4 0x0 1 0x3 32 0"): "11: a copy goes to several blocks of a cluster",
		kernel("5", strings.Repeat("0", 17<<20)):                     "11: the line is longer than the limit of 16 MiB",
	} {
		_, err := packed(source, text.Options{})
		if !errors.As(err, new(*text.Error)) || !regexp.MustCompile("^k.traceg:"+want).MatchString(err.Error()) {
			t.Errorf("got %v, want k.traceg:%s", err, want)
		}
	}
}

func TestAFailureToReadIsGivenItsLine(t *testing.T) {
	whole := kernel("5", "0000 ffffffff 0 EXIT 0 0 0")
	cut := io.MultiReader(strings.NewReader(whole), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := text.Pack("k", cut, io.Discard, text.Options{}); err == nil || err.Error() != "k:13: the file is cut short" {
		t.Errorf("got %v", err)
	}
}

// plainly reads the lines of the first tracer's format with every address listed, without any of the parser's short cuts.
func plainly(source string) (list []string) {
	for line := range strings.Lines(source) {
		words := strings.Fields(line)
		if len(words) < 10 || line[0] > '9' || line[0] < '0' {
			continue
		}
		number := func(word string, base int) uint64 { n, _ := strconv.ParseUint(word, base, 64); return n }
		opcode := 7 + number(words[6], 10)
		described := fmt.Appendf(nil, "%x %s %x", number(words[4], 16), words[opcode], number(words[5], 16))
		for _, word := range words[opcode:] {
			if strings.HasPrefix(word, "0x") {
				described = fmt.Appendf(described, " %x", number(word, 0))
			}
		}
		list = append(list, string(described))
	}
	return list
}

func TestEveryDialectOfATraceGivesTheSameInstructionsOnAnyThreads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom(synthetic.Names()).Draw(t, "kind")
		workload, _ := synthetic.New(kind, synthetic.Size{Blocks: rapid.IntRange(1, 2).Draw(t, "blocks"), Length: 1}, rapid.Uint64().Draw(t, "seed"))
		format := synthetic.Format{Version: rapid.IntRange(1, 6).Draw(t, "version"), HasLines: rapid.Bool().Draw(t, "lines"), ListsAddresses: rapid.Bool().Draw(t, "lists")}
		var plain, dialect strings.Builder
		_, _ = workload.Kernels[0].Write(&plain, synthetic.Format{Version: 1, ListsAddresses: true})
		count, _ := workload.Kernels[0].Write(&dialect, format)
		source := strings.ReplaceAll(dialect.String(), "\n", rapid.SampledFrom([]string{"\n", "\r\n", " \n\n"}).Draw(t, "ending"))
		f, err := packed(strings.TrimSpace(source), text.Options{Threads: rapid.IntRange(1, 3).Draw(t, "threads"), Compresses: rapid.Bool().Draw(t, "compresses")})
		if err != nil {
			t.Fatal(err)
		}
		got, err := executions(f)
		if want := plainly(plain.String()); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v: %s", err, cmp.Diff(want, got))
		}
		var total pack.Count
		for _, entry := range f.Entries {
			total.Add(entry.Executed)
		}
		if total.Warps != count.Warps || total.Threads != count.Threads {
			t.Fatalf("the entries count %v, and the trace has %v", total, count)
		}
	})
}

func TestALongTraceIsCutIntoChunksPagesAndIndexesWithoutLoss(t *testing.T) {
	for kind, size := range map[string]synthetic.Size{"gather": {Blocks: 1, Length: 40}, "frontier": {Blocks: 1100, Length: 1}} {
		workload, _ := synthetic.New(kind, size, 3)
		k := workload.Kernels[len(workload.Kernels)-1]
		k.Threads = 64
		var source strings.Builder
		_, _ = k.Write(&source, synthetic.Format{Version: 1, ListsAddresses: true})
		f, err := packed(source.String(), text.Options{Threads: 3})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := executions(f); err != nil || !slices.Equal(got, plainly(source.String())) {
			t.Errorf("%s has other instructions: %v", kind, err)
		}
		// The first fault is the one that is reported, whichever thread finds it.
		damaged := source.String()[:source.Len()/2] + strings.ReplaceAll(source.String()[source.Len()/2:], "R2 ", "Q2 ")
		before, _, _ := strings.Cut(damaged, "Q2")
		line := 1 + strings.Count(before, "\n")
		if _, err := packed(damaged, text.Options{Threads: 3}); err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("k.traceg:%d: expected a register", line)) {
			t.Errorf("got %v, want a fault on line %d", err, line)
		}
	}
}

// FuzzPack holds the parser to either naming a line, or writing a file that can be read to its end.
func FuzzPack(f *testing.F) {
	f.Add(kernel("5", "0000 ffffffff 1 R1 MOV 0 0 0", "0010 00000003 1 R1 LDL 1 R2 4 2 0x100 4 0", "0010 0000000f 1 R1 LDL 1 R2 4 1 0x100 4 0"))
	f.Add(kernel("2", "0 0 0 0 0010 00000003 0 ST.E 1 R2 4 0 0x100 0x80"))
	f.Add(kernel("6", "0 1 0 UTMALDG 0 16 0x400 0 48 16 4 0x1000 3 16 96 0 0 NoVal", "10 1 1 R1 BAR.ARV 0 0 64 0 Val 1 3",
		"20 1 1 P0 SYNCS.PHASECHK 2 R1 R2 8 1 0x400 0 0 0 Val 1 0 1 0 1 0"))
	f.Fuzz(func(t *testing.T, source string) {
		file, err := packed(source, text.Options{})
		if fault := (*text.Error)(nil); errors.As(err, &fault) {
			if fault.Line < 1 || fault.Line > int64(strings.Count(source, "\n"))+2 {
				t.Fatalf("there is no such line: %v", err)
			}
			return
		}
		if err == nil {
			_, err = executions(file)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkPack(b *testing.B) {
	for _, kind := range []string{"sgemm", "gather"} {
		workload, _ := synthetic.New(kind, synthetic.Size{Blocks: 64, Length: 1}, 1)
		var source bytes.Buffer
		_, _ = workload.Kernels[0].Write(&source, synthetic.Format{Version: 5})
		b.Run(kind, func(b *testing.B) {
			b.SetBytes(int64(source.Len()))
			for b.Loop() {
				if err := text.Pack(kind, bytes.NewReader(source.Bytes()), io.Discard, text.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
