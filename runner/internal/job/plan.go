package job

import (
	"path/filepath"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// Plan is a job that has been checked and resolved. The run directory keeps it with
// its data, so a resume needs none of the job's files.
type Plan struct {
	Modules []*module `cbor:"modules"`
	Buffers []*buffer `cbor:"buffers"`
	Steps   []step    `cbor:"steps"`
}

type module struct {
	Name string          `cbor:"name"`
	PTX  checkpoint.Data `cbor:"ptx"`

	path    string
	parsed  *sim.Module
	kernels []sim.Signature
	code    fatbin.Code
}

// planner checks a file against its modules and its GPU.
type planner struct {
	Plan
	document    input.Document
	gpu         *sim.Config
	launchLines []int // of the launch tables that are still to come
}

// NewPlan checks everything about a job that can be known before it runs.
func NewPlan(document input.Document, f *File, gpu *sim.Config) (*Plan, error) {
	p := &planner{document: document, gpu: gpu, launchLines: document.Lines(`^\s*\[\[\s*launch[\s.a-z]*\]\]`)}
	if len(f.Launches) == 0 {
		return nil, document.Errorf(0, "there is nothing to run; add a [[launch]] or a [program]")
	}
	if len(f.Modules) == 0 {
		return nil, document.Errorf(0, `there is no PTX; add modules = ["kernels.ptx"] before the first table`)
	}
	for _, name := range f.Modules {
		if err := p.addModule(name); err != nil {
			return nil, err
		}
	}
	lines := document.Lines(`^\s*\[\[\s*buffer\s*\]\]`)
	for i := range f.Buffers {
		if err := p.addBuffer(&f.Buffers[i]); err != nil {
			return nil, document.Errorf(append(lines, 0)[min(i, len(lines))], "buffer %q: %w", f.Buffers[i].Name, err)
		}
	}
	var err error
	p.Steps, _, err = p.steps(f.Launches)
	if err != nil {
		return nil, err
	}
	return &p.Plan, nil
}

func (p *planner) addModule(name string) error {
	path := input.Beside(p.document.Name, name)
	text, err := input.ReadText(path, input.MaxPTX)
	if err != nil {
		return p.document.Errorf(p.document.LineOfKey("modules"), "%w", err)
	}
	// The run must not depend on where the job lies, but a message should say so.
	parsed, err := sim.ParseModule(filepath.Clean(name), text)
	if err != nil {
		_, err = sim.ParseModule(path, text)
		return input.Bad(err)
	}
	p.Modules = append(p.Modules, &module{Name: filepath.Clean(name), path: path, parsed: parsed, kernels: parsed.Kernels(), code: fatbin.Code{PTX: []byte(text), Architecture: parsed.Target()}})
	return nil
}

// Store copies the job's PTX and data files into a run directory.
func (p *Plan) Store(store *checkpoint.Store) (err error) {
	for _, m := range p.Modules {
		m.PTX, err = store.Put(m.code.PTX)
		if err != nil {
			return err
		}
	}
	for _, b := range p.Buffers {
		err = b.Contents.store(b.bytes(), store)
		if err == nil && b.Expect != nil {
			err = b.Expect.store(b.bytes(), store)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Inputs lists the files that the job reads.
func (p *Plan) Inputs() (paths []string) {
	for _, m := range p.Modules {
		paths = append(paths, m.path)
	}
	for _, b := range p.Buffers {
		paths = append(paths, b.Contents.File)
		if b.Expect != nil {
			paths = append(paths, b.Expect.File)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// SavesElsewhere reports whether the job writes outside its run directory.
func (p *Plan) SavesElsewhere() bool {
	return slices.ContainsFunc(p.Buffers, func(b *buffer) bool { return b.SaveAs != "" })
}
