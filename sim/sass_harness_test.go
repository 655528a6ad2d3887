package sim_test

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/sim"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/synthetic"
)

// shelf is a sim.SASSSource whose traces are in memory. Every other time, it says that one is not ready.
type shelf struct {
	packed      map[string][]byte
	launches    []sim.Launch
	open, asked int
}

func (s *shelf) Open(f *sim.SASSFile) (*sim.PackedSASS, error) {
	s.asked++
	if s.asked%2 == 1 {
		return nil, sim.ErrNotYet
	}
	s.open++
	return sim.OpenPackedSASS(f.Path, bytes.NewReader(s.packed[f.Path]), int64(len(s.packed[f.Path])))
}

func (s *shelf) Release(*sim.SASSFile) { s.open-- }
func (*shelf) Expect(*sim.SASSFile)    {}

// shelve packs the texts of some launches.
func shelve(t tester, texts ...string) *shelf {
	t.Helper()
	s := &shelf{packed: map[string][]byte{}}
	for i, text := range texts {
		var out bytes.Buffer
		name := synthetic.FileName(i)
		check(t, sim.PackSASS(name, strings.NewReader(text), &out, sim.PackOptions{Threads: 2}))
		s.packed[name] = out.Bytes()
		h := must(sim.ReadSASSHeader(name, strings.NewReader(text)))
		h.Launch.SASS, h.Launch.Stream = &sim.SASSFile{Path: name}, sim.Stream{ID: int(h.Stream), NonBlocking: true}
		s.launches = append(s.launches, h.Launch)
	}
	return s
}

// rig returns a device that has all the shelf's launches queued.
func (s *shelf) rig(t tester, gpu *sim.Config, o sim.Options) *rig {
	t.Helper()
	o.SASS = s
	r := &rig{Device: must(sim.New(gpu, o)), t: t, gpu: gpu, options: o}
	t.Cleanup(func() { check(t, r.Close()) })
	for i := range s.launches {
		must(r.Launch(&s.launches[i]))
	}
	return r
}

// generated returns the texts of a made-up workload, and how many instructions they have.
func generated(kind string, size synthetic.Size, seed uint64, streams int) (texts []string, total synthetic.Count) {
	for i, k := range must(synthetic.New(kind, size, seed)).Kernels {
		var text strings.Builder
		k.Stream = i % streams
		count := must(k.Write(&text, synthetic.Format{Version: 5, Architecture: 70}))
		texts = append(texts, text.String())
		total.Warps += count.Warps
		total.Threads += count.Threads
	}
	return texts, total
}

// oneBlock is the text of a block whose warps run some lines, in the newest tracer's format from the mask on, and exit.
// Each line has a PC of its own.
func oneBlock(warps ...[]string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "-kernel name = k\n-grid dim = (1,1,1)\n-block dim = (%d,1,1)\n-shmem = 0\n-nregs = 16\n", 32*len(warps))
	fmt.Fprintf(&text, "-shmem base_addr = %#x\n-local mem base_addr = %#x\n", synthetic.SharedBase, synthetic.LocalBase)
	text.WriteString("-accelsim tracer version = 6\n#BEGIN_TB\nthread block = 0,0,0\n")
	for warp, lines := range warps {
		fmt.Fprintf(&text, "warp = %d\ninsts = %d\n", warp, len(lines)+1)
		for i, line := range lines {
			fmt.Fprintf(&text, "%x %s\n", 0x10000*warp+16*i, line)
		}
		fmt.Fprintf(&text, "%x ffffffff 0 EXIT 0 0\n", 0x10000*warp+16*len(lines))
	}
	return text.String() + "#END_TB\n"
}
