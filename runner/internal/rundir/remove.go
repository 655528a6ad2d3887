package rundir

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint/disk"
)

// RemoveAll removes a file, or a directory with its contents. One that is not there is no error.
func RemoveAll(files disk.FS, path string) error {
	names, _ := files.List(path) // a file has none, and Remove reports whatever else is wrong
	for _, name := range names {
		if err := RemoveAll(files, filepath.Join(path, name)); err != nil {
			return err
		}
	}
	if err := files.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
