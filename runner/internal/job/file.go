// Package job turns a TOML job file into commands. docs/jobs.md describes the file.
package job

import (
	"errors"
	"fmt"
	"math"

	"github.com/warpsim/warpsim/sim"
)

// File is the workload part of a job file.
type File struct {
	Modules  []string      `toml:"modules"`
	Buffers  []bufferTable `toml:"buffer"`
	Launches []launchTable `toml:"launch"`
	Program  *ProgramTable `toml:"program"`
}

// ProgramTable names a CUDA program instead of launches.
type ProgramTable struct {
	Command []string          `toml:"command"`
	Env     map[string]string `toml:"env"`
	Dir     string            `toml:"dir"`
}

type bufferTable struct {
	Name     string  `toml:"name"`
	Type     string  `toml:"type"`
	Count    *Number `toml:"count"`
	Shape    []int64 `toml:"shape"`
	Variable bool    `toml:"variable"`
	Contents
	Save   bool         `toml:"save"`
	SaveAs string       `toml:"save_as"`
	Expect *Expectation `toml:"expect"`
}

// Expectation is what a buffer must hold at the end.
type Expectation struct {
	Contents
	RelativeTolerance float64 `toml:"rtol" cbor:"rtol"`
	AbsoluteTolerance float64 `toml:"atol" cbor:"atol"`
}

// launchTable is a launch or, if it has launches of its own, a group.
type launchTable struct {
	Kernel    string        `toml:"kernel"`
	Module    string        `toml:"module"`
	Grid      dimensions    `toml:"grid"`
	Block     dimensions    `toml:"block"`
	Cluster   dimensions    `toml:"cluster"`
	Shared    sim.Bytes     `toml:"shared"`
	Registers int           `toml:"registers"`
	Stream    int           `toml:"stream"`
	Args      []argument    `toml:"args"`
	Repeat    *Number       `toml:"repeat"`
	Launches  []launchTable `toml:"launch"`
}

// dimensions is a number, or a list of up to three.
type dimensions [3]uint32

func (d *dimensions) UnmarshalTOML(value any) error {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	if len(list) < 1 || len(list) > len(d) {
		return errors.New("give one, two or three dimensions")
	}
	*d = dimensions{1, 1, 1}
	for axis, item := range list {
		size, isInteger := item.(int64)
		if !isInteger || size < 1 || size > math.MaxUint32 {
			return fmt.Errorf("%v is not a dimension; give a whole number from 1, or a list like [16, 16]", item)
		}
		d[axis] = uint32(size)
	}
	return nil
}

// argument is a number, a buffer's name, or a struct: a list of fields like { f32 = 1.5 } and { ptr = "x" }.
type argument struct {
	number Number
	buffer string
	typ    string // of a field
	fields []argument
}

func (a *argument) UnmarshalTOML(value any) error {
	switch v := value.(type) {
	case string:
		a.buffer = v
		if v == "" {
			return errors.New("an argument is an empty string")
		}
		return nil
	case []any:
		a.fields = make([]argument, len(v))
		for i, item := range v {
			if err := a.fields[i].unmarshalField(item); err != nil {
				return err
			}
		}
		return nil
	default:
		return a.number.UnmarshalTOML(value)
	}
}

func (a *argument) unmarshalField(item any) error {
	if table, _ := item.(map[string]any); len(table) == 1 {
		for a.typ = range table {
			if _, nested := table[a.typ].([]any); !nested {
				return a.UnmarshalTOML(table[a.typ])
			}
		}
	}
	return fmt.Errorf(`%v is not a field of a struct; write each like { f32 = 1.5 } or { ptr = "x" }`, item)
}
