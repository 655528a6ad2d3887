package task

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/batch"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// ranOn reports whether a run was made on a GPU.
func ranOn(dir string, gpu *sim.Config) bool {
	theirs, _, err := gpuconfig.Load(filepath.Join(dir, rundir.GPU), nil)
	if err != nil {
		return false
	}
	theirIdentity, theirErr := theirs.Identity()
	identity, err := gpu.Identity()
	return err == nil && theirErr == nil && identity == theirIdentity
}

// cloneRun copies a finished run into a task's directory. The settings come last, since
// they make a directory a run: a copy that is cut short is simply made again.
func cloneRun(from, to string) error {
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o777)
		case name == rundir.Settings || slices.Contains(batch.OwnFiles(), name) || filepath.Base(name) == filepath.Base(rundir.LockOf(from)):
			return nil
		}
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		// The store's files are large and never change, so they are shared where the file system allows.
		if strings.Contains("/"+name, "/data/") && os.Link(source, target) == nil {
			return nil
		}
		return disk.CopyFile(disk.OS(), source, target)
	})
	if err != nil {
		return err
	}
	return disk.CopyFile(disk.OS(), filepath.Join(from, rundir.Settings), filepath.Join(to, rundir.Settings))
}
