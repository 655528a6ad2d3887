package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A file's name is its absolute path, without symbolic links, as it was when the run began. Its location is where it is now.

// Move says that what was under one directory is now under another.
type Move struct {
	From string `cbor:"from"`
	To   string `cbor:"to"`
}

// within returns a clean path from inside a directory, relative to that.
func within(dir, path string) (relative string, isInside bool) {
	if dir == "" {
		return "", false
	}
	relative, isInside = strings.CutPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
	return relative, isInside
}

// IsWithin reports whether a clean path is a directory's, or inside it.
func IsWithin(dir, path string) bool {
	_, isInside := within(dir, path)
	return isInside
}

// FindMove works out where the program's directory has gone, from where the run directory was and is.
// The program has not moved if its directory is still there, unless that lies in the run directory.
func FindMove(programDir, runWas, runIs string) Move {
	m := Move{runWas, runIs}
	if runWas == runIs {
		return Move{}
	}
	if IsWithin(runWas, programDir) {
		return m
	}
	if isDir(programDir) {
		return Move{}
	}
	for filepath.Base(m.From) == filepath.Base(m.To) && m.From != "/" && !IsWithin(m.From, programDir) {
		m = Move{filepath.Dir(m.From), filepath.Dir(m.To)}
	}
	// The whole of what has gone is taken to have moved, since the executable is often beside the directory.
	for filepath.Base(m.From) == filepath.Base(m.To) && !isDir(filepath.Dir(m.From)) {
		m = Move{filepath.Dir(m.From), filepath.Dir(m.To)}
	}
	if !IsWithin(m.From, programDir) {
		return Move{}
	}
	return m
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Apply returns where a path is now.
func (m Move) Apply(path string) string {
	if relative, moved := within(m.From, path); moved {
		return filepath.Join(m.To, relative)
	}
	return path
}

// Redirects reports whether any file's location may differ from its name.
func (l *Ledger) Redirects() bool { return l.IsFork || l.Move != Move{} }

func (l *Ledger) inOverlay(name string) string { return filepath.Join(l.history.dir, overlayDir, name) }

// Locate returns the location of a name.
func (l *Ledger) Locate(name string) string {
	for above := name; l.IsFork && above != filepath.Dir(above); above = filepath.Dir(above) {
		if l.originals[above] != nil {
			return l.inOverlay(name)
		}
	}
	return l.Move.Apply(name)
}

// Name is the reverse of Locate.
func (l *Ledger) Name(location string) string {
	if relative, isInside := within(l.inOverlay("/"), location); isInside {
		return filepath.Join("/", relative)
	}
	if IsWithin(l.Move.From, location) {
		return location
	}
	return Move{l.Move.To, l.Move.From}.Apply(location)
}

// sharedMemoryDir has files like any other. MPI names its own after process ids, so a replay must not find the last attempt's.
const sharedMemoryDir = "/dev/shm"

// isLocal reports whether a file is in a place that each node has its own of.
func (l *Ledger) isLocal(name string) bool {
	return (IsWithin(os.TempDir(), name) || IsWithin(sharedMemoryDir, name)) && !IsWithin(l.ProgramDir, name)
}

// isSystem reports whether a path leads to something that the kernel makes up, which may differ between processes.
func isSystem(path string) bool {
	if path == "/dev" || IsWithin(sharedMemoryDir, path) {
		return false
	}
	return slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, func(dir string) bool { return IsWithin(dir, path) })
}

// Resolve returns the name of the file that an absolute path leads to, and whether any step on the way is not where the
// path says. With follow, a symbolic link at the end is followed too. It gives up on the system's paths, and returns "".
func (l *Ledger) Resolve(path string, follow bool) (name string, redirected bool) {
	const mostLinks = 40
	location, links := "/", 0
	for steps := strings.Split(path, "/"); len(steps) > 0; {
		step := steps[0]
		steps = steps[1:]
		if step == "" {
			continue
		}
		direct := filepath.Join(location, step)
		if isSystem(direct) || links > mostLinks {
			return "", false
		}
		name = l.Name(filepath.Join(l.Name(location), step))
		next := l.Locate(name)
		redirected = redirected || next != direct
		target, err := os.Readlink(next)
		switch {
		case err != nil || !follow && len(steps) == 0:
			location = next
		case filepath.IsAbs(target):
			location, steps, links = "/", append(strings.Split(target, "/"), steps...), links+1
		default:
			steps, links = append(strings.Split(target, "/"), steps...), links+1
		}
	}
	return l.Name(location), redirected
}

// isCache reports whether a file is one that other runs write too, and that any of them would accept.
func (l *Ledger) isCache(name string) bool {
	if slices.Contains(strings.Split(name, "/"), "__pycache__") {
		return true
	}
	return slices.ContainsFunc(l.caches, func(dir string) bool { return IsWithin(dir, name) })
}

// findCaches leaves out any in which the program works.
func findCaches(programDir string) (dirs []string) {
	// Without a home, there is nothing in it.
	cache, _ := os.UserCacheDir()
	home, _ := os.UserHomeDir()
	for _, dir := range []string{cache, home + "/.nv", home + "/.triton", home + "/.cupy"} {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(dir) && !IsWithin(dir, programDir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
