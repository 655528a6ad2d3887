// Package configs holds the GPU presets and the examples that are built into warpsim.
package configs

import (
	"embed"
	"io/fs"
)

//go:embed gpus
var files embed.FS

//go:embed jobs studies
var examples embed.FS

// Examples returns the example jobs, under jobs, and the batch files that use them, under studies.
func Examples() fs.FS { return examples }

// GPUs returns the presets, one TOML file for each.
func GPUs() fs.FS {
	gpus, _ := fs.Sub(files, "gpus") // the name is valid
	return gpus
}
