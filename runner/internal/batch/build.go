package batch

import (
	"os"

	"github.com/warpsim/warpsim/checkpoint/disk"
)

// Build identifies a warpsim binary.
type Build struct {
	Version string `json:"version"`
	Hash    string `json:"hash"`
}

func (b Build) String() string { return b.Version + " (" + b.Hash + ")" }

// BuildOf hashes a binary.
func BuildOf(path, version string) (Build, error) {
	hash, err := hashFile(path, 6)
	return Build{version, hash}, err
}

// Binary is the batch's own copy of warpsim, which does all of its tasks.
func (d Dir) Binary() string { return d.Path(binary) }

// keep makes the batch's binary a copy of another, unless it is one.
func (d Dir) keep(path string, build Build) error {
	if kept, err := BuildOf(d.Binary(), build.Version); err != nil || kept != build {
		if err := disk.CopyFile(disk.OS(), path, d.Binary()); err != nil {
			return err
		}
	}
	info, err := os.Stat(d.Binary())
	if err != nil || info.Mode()&0o100 != 0 {
		return err
	}
	return os.Chmod(d.Binary(), info.Mode()|info.Mode()&0o444>>2)
}
