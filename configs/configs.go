// Package configs holds the GPU presets that are built into warpsim.
package configs

import (
	"embed"
	"io/fs"
)

//go:embed gpus
var files embed.FS

// GPUs returns the presets, one TOML file for each.
func GPUs() fs.FS {
	gpus, _ := fs.Sub(files, "gpus") // the name is valid
	return gpus
}
