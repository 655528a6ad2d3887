package process

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/process/files"
	"github.com/warpsim/warpsim/runner/internal/process/procfs"
	"github.com/warpsim/warpsim/runner/internal/process/tracee"
)

// pathArg says where a system call has a path, and how it takes that.
type pathArg struct {
	index int
	// afterDir says that the argument before it is the directory from which a relative one starts.
	afterDir bool
	// follows says that it follows a symbolic link at the end, unless an argument of flags other than 0 says not to.
	follows bool
	flags   int
}

func path(index int) pathArg      { return pathArg{index: index} }
func pathAt(dirIndex int) pathArg { return pathArg{index: dirIndex + 1, afterDir: true} }

func (p pathArg) followed() pathArg { return p.followedUnless(0) }

func (p pathArg) followedUnless(flags int) pathArg {
	p.follows, p.flags = true, flags
	return p
}

// target is a path that a program has given.
type target struct {
	pathArg
	given string
	// absolute is "" if the path cannot be read, or need not be resolved.
	absolute string
}

func (c *call) target(p pathArg, changes bool) target {
	c.failure = cmp.Or(c.failure, c.options.Files.FollowOriginal())
	given, err := c.task.thread.ReadPath(c.arg(p.index))
	if p.flags != 0 && c.arg(p.flags)&unix.AT_SYMLINK_NOFOLLOW != 0 {
		p.follows = false
	}
	t := target{pathArg: p, given: given}
	switch {
	case err != nil, given == "", !changes && !c.options.Files.Redirects():
	case filepath.IsAbs(given):
		t.absolute = given
	default:
		base := "cwd"
		if p.afterDir && c.intArg(p.index-1) != unix.AT_FDCWD {
			base = fmt.Sprint("fd/", c.intArg(p.index-1))
		}
		if dir, err := procfs.Process(c.task.thread).Link(base); err == nil && filepath.IsAbs(dir) {
			t.absolute = dir + "/" + given
		}
	}
	return t
}

// nameOf returns "" for a path that the ledger has nothing to do with.
func (c *call) nameOf(t target) string {
	if t.absolute == "" {
		return ""
	}
	name, _ := c.options.Files.Resolve(t.absolute, t.follows)
	return name
}

var idInProc = regexp.MustCompile(`^/proc/\d+|/task/\d+`)

// redirect leads the call to where its file is now.
func (c *call) redirect(t target) {
	location := t.given
	if strings.HasPrefix(t.given, "/proc/") {
		location = idInProc.ReplaceAllStringFunc(t.given, func(part string) string {
			dir, number := filepath.Split(part)
			id, _ := strconv.Atoi(number) // one that is too large is nobody's either way
			return fmt.Sprint(dir, c.ids.actual(id))
		})
	} else if t.absolute != "" && c.options.Files.Redirects() {
		if name, redirected := c.options.Files.Resolve(t.absolute, t.follows); redirected {
			location = c.options.Files.Locate(name)
		}
	}
	if location != t.given {
		c.pointArgAt(t.index, append([]byte(location), 0))
	}
}

func finds(p pathArg) func(*call) { return func(c *call) { c.redirect(c.target(p, false)) } }

func changes(p pathArg, effect files.Effect) func(*call) {
	return func(c *call) { c.change(c.target(p, true), effect) }
}

func (c *call) change(t target, effect files.Effect) {
	if c.failure == nil {
		c.failure = c.options.Files.Touch(c.nameOf(t), effect)
		c.redirect(t)
	}
}

// links counts a hard link as a change of its source, since in a fork it must not lead to the original's file.
func links(from, to pathArg) func(*call) {
	return func(c *call) {
		c.change(c.target(from, true), files.Relabels)
		c.change(c.target(to, true), files.Creates)
	}
}

func renames(fromArg, toArg pathArg) func(*call) {
	return func(c *call) {
		from, to := c.target(fromArg, true), c.target(toArg, true)
		c.failure = cmp.Or(c.failure, c.options.Files.TouchRename(c.nameOf(from), c.nameOf(to)))
		c.redirect(from)
		c.redirect(to)
	}
}

func opens(p pathArg, flagsIndex int) func(*call) {
	return func(c *call) { c.open(p, c.intArg(flagsIndex)) }
}

func (c *call) openat2() {
	if flags, err := tracee.Load[uint64](c.task.thread, c.arg(2)); err == nil {
		c.open(pathAt(0), int(flags))
	}
}

func (c *call) open(p pathArg, flags int) {
	effect := effectOfOpen(flags)
	p.follows = flags&(unix.O_NOFOLLOW|unix.O_EXCL) == 0
	t := c.target(p, effect != 0)
	switch {
	case isEntropyDevice(t.given):
		c.onReturn(c.moveEntropyDescriptor(flags))
	case effect == 0:
		c.redirect(t)
	default:
		c.change(t, effect)
	}
}

func effectOfOpen(flags int) (effect files.Effect) {
	if flags&unix.O_CREAT != 0 {
		effect = files.Creates
	}
	switch {
	case flags&unix.O_PATH != 0:
		return 0
	case flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL:
		return effect
	case flags&unix.O_TRUNC != 0:
		return effect | files.Overwrites
	case flags&unix.O_ACCMODE == unix.O_RDONLY:
		return effect
	case flags&unix.O_APPEND != 0:
		return effect | files.Appends
	default:
		return effect | files.Overwrites
	}
}

// ftruncate matters for a file that was opened for appending.
func (c *call) ftruncate() {
	location, err := procfs.Process(c.task.thread).Link(fmt.Sprint("fd/", c.intArg(0)))
	if err == nil && filepath.IsAbs(location) {
		c.failure = c.options.Files.Touch(c.nameOf(target{absolute: location}), files.Overwrites)
	}
}
