package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

const starterHead = `# A job to start from. PTX does not say what a kernel's parameters mean, so each 64-bit integer is
# taken for a pointer to floats, and each other integer for a size. Change them, and the grid and the block.
`

// Starter writes a job that launches one kernel of a PTX file or, if name is empty, each of them.
func Starter(path, name string, gpu *sim.Config) (string, error) {
	text, err := input.ReadText(path, input.MaxPTX)
	if err != nil {
		return "", err
	}
	module, err := sim.ParseModule(path, text)
	if err != nil {
		return "", input.Bad(err)
	}
	var names []string
	var launches strings.Builder
	s := &starter{module: module, gpu: gpu, symbols: map[string]int{}}
	kernels := module.Kernels()
	for _, k := range kernels {
		s.symbols[k.Name]++
	}
	chosen := kernelMatcher(cmp.Or(name, "*"), kernels)
	for _, k := range kernels {
		names = append(names, k.Name)
		if chosen(k) {
			launches.WriteString(s.launch(&k))
		}
	}
	if launches.Len() == 0 {
		return "", input.Errorf("%s has no kernel%s%s", path, strings.TrimSuffix(" "+name, " "), input.Suggest(name, names))
	}
	job := fmt.Appendf(nil, "%sgpu = %s\nmodules = [%s]\n", starterHead, quote(gpu.Name), quote(path))
	for i := range s.buffers {
		job = fmt.Appendf(job, "\n[[buffer]]\nname = \"p%d\"\ntype = \"f32\"\ncount = 65536\nfill = 0    # or file, values, ramp or random\nsave = false\n", i)
	}
	return string(job) + launches.String(), nil
}

func quote(text string) string {
	quoted, _ := toml.Marshal(text) // every string has a form in TOML
	return string(quoted)
}

type starter struct {
	module  *sim.Module
	gpu     *sim.Config
	symbols map[string]int // by name, which overloads share
	buffers int            // that any launch needs
}

func (s *starter) launch(k *sim.Signature) string {
	var types, args []string
	pointers := 0
	for _, param := range k.Params {
		e, _ := elementNamed(param.Type)
		arg := "32"
		switch {
		case param.Array && param.Size%4 == 0:
			arg = "[" + strings.Join(slices.Repeat([]string{"{ u32 = 0 }"}, min(param.Size, maxParams)/4), ", ") + "]"
		case param.Array:
			arg = "[" + strings.Join(slices.Repeat([]string{"{ u8 = 0 }"}, min(param.Size, maxParams)), ", ") + "]"
		case e.Kind == 'f':
			arg = "1.0"
		case e.Size == pointerBytes:
			arg, pointers = fmt.Sprintf(`"p%d"`, pointers), pointers+1
		}
		types, args = append(types, describe(param)), append(args, arg)
	}
	s.buffers = max(s.buffers, pointers)
	name := k.Name
	if s.symbols[name] > 1 {
		name = k.Symbol
	}
	return fmt.Sprintf("\n[[launch]]\nkernel = %s\ngrid = 1\nblock = %d\nargs = [%s]    # %s\n",
		quote(name), s.block(k), strings.Join(args, ", "), cmp.Or(strings.Join(types, ", "), "none"))
}

// block is the smallest that a kernel accepts, which is the least likely to stray out of bounds.
func (s *starter) block(k *sim.Signature) uint32 {
	const warp, largest = 32, 1024
	for threads := uint32(1); threads <= largest; threads = (threads/warp + 1) * warp {
		trial := &sim.Launch{Symbol: k.Symbol, Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{threads, 1, 1}, Params: make([]byte, min(k.ParamBytes, maxParams))}
		if err := s.module.CheckLaunch(s.gpu, trial); !errors.Is(err, sim.ErrBadGeometry) {
			return threads
		}
	}
	return 1
}
