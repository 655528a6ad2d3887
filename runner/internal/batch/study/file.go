// Package study turns a batch file into workloads and the points at which to run them. docs/batches.md describes the file.
package study

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/batch"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// File is a batch file, without its jobs and the options of its runs.
type File struct {
	GPUs     []string    `toml:"gpus"`
	Sweep    table       `toml:"sweep"`
	Paired   []table     `toml:"paired"`
	Exclude  []table     `toml:"exclude"`
	Baseline table       `toml:"baseline"`
	Slurm    batch.Slurm `toml:"slurm"`
}

// Job is a [[job]] table, without the options of its runs.
type Job struct {
	Name   string         `toml:"name"`
	File   string         `toml:"file"`
	GPUs   []string       `toml:"gpus"`
	Memory sim.Bytes      `toml:"memory"`
	Time   input.Duration `toml:"time"`

	Program         string            `toml:"program"`
	Args            argumentSets      `toml:"args"`
	Env             map[string]string `toml:"env"`
	Inputs          []string          `toml:"inputs"`
	Stdin           string            `toml:"stdin"`
	Expect          string            `toml:"expect"`
	Check           []string          `toml:"check"`
	SuccessStatuses []int             `toml:"success_statuses"`
	Live            bool              `toml:"live"`
}

// HasProgramKeys reports whether the table has keys that only a program can use.
func (j *Job) HasProgramKeys() bool {
	return len(j.Args)+len(j.Env)+len(j.Inputs)+len(j.Check) > 0 || j.Stdin != "" || j.Expect != "" || j.Live || j.SuccessStatuses != nil
}

// ArgumentSet is one way to run a program.
type ArgumentSet struct {
	Name      string // if the file gives it one
	Arguments []string
}

// argumentSets is a list of arguments, a list of such lists, or a table of them by name.
type argumentSets []ArgumentSet

func (a *argumentSets) UnmarshalTOML(value any) error {
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if err := a.add(name, v[name]); err != nil {
				return err
			}
		}
		return nil
	case []any:
		if !slices.ContainsFunc(v, isList) {
			return a.add("", v)
		}
		for _, set := range v {
			if err := a.add("", set); err != nil {
				return err
			}
		}
		return nil
	}
	return errArguments
}

var errArguments = errors.New(`write a list like ["-n", "64"], a list of such lists, or a table of them like { small = ["64"], large = ["4096"] }`)

func isList(value any) bool {
	_, is := value.([]any)
	return is
}

func (a *argumentSets) add(name string, value any) error {
	list, ok := value.([]any)
	if !ok {
		return errArguments
	}
	set := ArgumentSet{Name: name}
	for _, item := range list {
		switch item.(type) {
		case string, int64, float64:
			set.Arguments = append(set.Arguments, plain(item))
		default:
			return fmt.Errorf("%v is not an argument; %w", item, errArguments)
		}
	}
	*a = append(*a, set)
	return nil
}
