// Package configs holds the GPU presets and the examples that are built into warpsim.
package configs

import (
	"embed"
	"io/fs"
)

//go:embed gpus
var files embed.FS

//go:generate go run ../sim/internal/frontend/trace/synthetic/generate -blocks 2 frontier traces/search

//go:embed jobs studies traces
var examples embed.FS

// Examples returns the example jobs, under jobs, the batch files that use them, under studies, and a generated trace, under traces.
func Examples() fs.FS { return examples }

// GPUs returns the presets, one TOML file for each.
func GPUs() fs.FS {
	gpus, _ := fs.Sub(files, "gpus") // the name is valid
	return gpus
}
