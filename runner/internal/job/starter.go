package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

const starterHead = `# A job to start from. PTX does not say what a kernel's parameters mean, so these are guesses: a pointer is
# to floats, and an integer is the number of threads along each axis. Change them, and the grid and the block.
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
	s := &starter{module: module, trials: trials{source: sim.Source{Name: path, Text: text}, gpu: gpu}, symbols: map[string]int{}}
	defer s.trials.discardDevice()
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
		job = fmt.Appendf(job, "\n[[buffer]]\nname = \"p%d\"\ntype = \"f32\"\ncount = %d\nfill = 0    # or file, values, ramp or random\nsave = false\n", i, starterElements)
	}
	return string(job) + launches.String(), nil
}

func quote(text string) string {
	quoted, _ := toml.Marshal(text) // every string has a form in TOML
	return string(quoted)
}

type starter struct {
	module  *sim.Module
	trials  trials
	symbols map[string]int // by name, which overloads share
	buffers int            // that any launch needs
}

// launch writes a kernel's [[launch]] table.
func (s *starter) launch(k *sim.Signature) string {
	usage, err := s.module.Usage(k.Symbol)
	if err != nil { // which the trial meets again, and reports
		usage = sim.Usage{Axes: 1, Numbers: make([]bool, len(k.Params))}
	}
	g := guess{kernel: k, usage: usage}
	failure := g.chooseShape(&s.trials)
	s.buffers = max(s.buffers, g.pointers())

	text := "\n"
	if failure != nil {
		cause, _, _ := strings.Cut(failure.Error(), "\n")
		text += "# With these guesses it fails: " + cause + "\n"
	}
	name := k.Name
	if s.symbols[name] > 1 {
		name = k.Symbol
	}
	text += fmt.Sprintf("[[launch]]\nkernel = %s\ngrid = %s\nblock = %s\n", quote(name), formatShape(g.grid()), formatShape(g.block))
	if usage.DynamicShared {
		text += fmt.Sprintf("shared = %d\n", g.sharedBytes())
	}
	return text + g.argumentsLine()
}

// formatShape writes a grid or a block as briefly as a job file allows.
func formatShape(d [3]uint32) string {
	switch {
	case d[2] > 1:
		return fmt.Sprintf("[%d, %d, %d]", d[0], d[1], d[2])
	case d[1] > 1:
		return fmt.Sprintf("[%d, %d]", d[0], d[1])
	default:
		return fmt.Sprint(d[0])
	}
}

func (g *guess) argumentsLine() string {
	var types, args []string
	pointers := 0
	for i, param := range g.kernel.Params {
		e, _ := elementNamed(param.Type)
		var arg string
		switch {
		case g.isPointer(i):
			arg = fmt.Sprintf(`"p%d"`, pointers)
			pointers++
		case param.Array && param.Size%4 == 0:
			arg = "[" + strings.Join(slices.Repeat([]string{"{ u32 = 0 }"}, min(param.Size, maxParams)/4), ", ") + "]"
		case param.Array:
			arg = "[" + strings.Join(slices.Repeat([]string{"{ u8 = 0 }"}, min(param.Size, maxParams)), ", ") + "]"
		case e.Kind == 'f':
			arg = "1.0"
		default:
			arg = fmt.Sprint(g.integer(param))
		}
		types = append(types, describe(param))
		args = append(args, arg)
	}
	return fmt.Sprintf("args = [%s]    # %s\n", strings.Join(args, ", "), cmp.Or(strings.Join(types, ", "), "none"))
}
