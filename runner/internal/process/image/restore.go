package image

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/process/pages"
	"github.com/warpsim/warpsim/runner/internal/process/procfs"
	"github.com/warpsim/warpsim/runner/internal/process/tracee"
)

// Restored is a program that has been made again. Its threads are stopped.
type Restored struct {
	// Threads are by the ids that the program knows, and include its zombies.
	Threads map[int]tracee.Thread
	// Shared is the memory that warpsim shares with the program, by name.
	Shared map[string]*os.File
}

// rebuild is a Restored in the making.
type rebuild struct {
	Restored
	*Saver
	image   *Image
	prepare func(*tracee.Remote)

	// handed has each of the image's Files and then each of its Objects. Every process starts with those as its descriptors.
	handed  []*os.File
	opened  []*os.File
	remotes map[int]*tracee.Remote // by process
}

// Restore makes an image's processes again, with some provided files. It must be called by the tracer, which has to
// end the processes in the result even after an error. Each process descends from one that has been given to prepare.
func (s *Saver) Restore(image *Image, provided map[string]*os.File, prepare func(*tracee.Remote)) (Restored, error) {
	b := &rebuild{
		Restored: Restored{Threads: map[int]tracee.Thread{}, Shared: map[string]*os.File{}},
		Saver:    s, image: image, prepare: prepare, remotes: map[int]*tracee.Remote{},
	}
	defer func() {
		for _, file := range b.opened {
			_ = file.Close() // the program has its own
		}
	}()
	err := runAll([]func() error{
		image.validate,
		func() error { return b.openFiles(provided) },
		b.eachProcess(b.spawn), b.eachProcess(b.restoreMappings), b.loadPages, b.eachProcess(b.complete),
	})
	return b.Restored, err
}

// validate checks what would otherwise be an index out of range.
func (image *Image) validate() error {
	isObject := func(number int) bool { return number >= 0 && number <= len(image.Objects) }
	sound := !slices.Contains(image.Objects, nil) && !slices.Contains(image.Inputs, nil) &&
		!slices.ContainsFunc(image.Files, func(f *File) bool { return f == nil || !isObject(f.Object) })
	isParent := map[int]bool{0: true}
	for _, p := range image.Processes {
		sound = sound && p != nil && isParent[p.Parent] && !slices.Contains(p.Threads, nil) &&
			(p.Ended == nil && len(p.Threads) > 0 || p.Ended != nil && p.Parent != 0) &&
			!slices.ContainsFunc(p.Descriptors, func(d Descriptor) bool { return d.File < 0 || d.File >= len(image.Files) }) &&
			!slices.ContainsFunc(p.Mappings, func(m Mapping) bool { return !isObject(m.Object) })
		if !sound {
			break
		}
		isParent[p.ID] = p.Ended == nil
	}
	if !sound {
		return errors.New("the snapshot is damaged: its parts do not fit together")
	}
	return nil
}

func (b *rebuild) eachProcess(step func(*Process, *tracee.Remote)) func() error {
	return func() error {
		for _, p := range b.image.Processes {
			if b.remotes[p.ID] == nil {
				b.remotes[p.ID] = &tracee.Remote{}
			} else if p.Ended != nil {
				continue
			}
			step(p, b.remotes[p.ID])
			if err := b.remotes[p.ID].Err; err != nil {
				return fmt.Errorf("making the process of %s again: %w", p.Executable, err)
			}
		}
		return nil
	}
}

func (b *rebuild) note(id int, t tracee.Thread) {
	if t != 0 {
		b.Threads[id] = t
	}
}

// spawn makes a process that is stopped at the start of its executable, which only serves to be /proc/self/exe.
func (b *rebuild) spawn(p *Process, r *tracee.Remote) {
	executable := b.Files.Locate(p.Executable)
	if unix.Access(executable, unix.X_OK) != nil { // it was deleted while it ran, and the image has all of it
		executable = fmt.Sprintf("/proc/%d/exe", os.Getpid())
	}
	if p.Parent == 0 {
		b.spawnRoot(executable, r)
	} else {
		*r = *b.remotes[p.Parent].Clone(uint64(unix.SIGCHLD))
	}
	b.note(p.ID, r.Thread)
	if p.Ended != nil {
		r.Exit(unix.WaitStatus(*p.Ended))
		return
	}
	// The kernel leaves room for the stack to grow by the limit at the time of exec.
	setLimit(r, unix.RLIMIT_STACK, p.Limits[unix.RLIMIT_STACK])
	const pathOffset = 16 // after a list with one argument
	path := r.PutBytes(pathOffset, append([]byte(executable), 0))
	r.Call("starting it", unix.SYS_EXECVE, path, tracee.Put(r, [2]uint64{path}), 0)
	if r.Err == nil {
		*r = *r.Thread.Control(0, 0)
	}
	b.mapWorkspace(p, r)
	switch {
	case p.LeadsSession:
		r.Call("starting a session", unix.SYS_SETSID)
	case p.LeadsGroup:
		r.Call("starting a process group", unix.SYS_SETPGID, 0, 0)
	}
}

func (b *rebuild) spawnRoot(executable string, r *tracee.Remote) {
	var attributes syscall.ProcAttr
	for _, file := range b.handed {
		attributes.Files = append(attributes.Files, file.Fd())
	}
	t, err := tracee.Start(executable, []string{executable}, attributes)
	if err != nil {
		r.Fail(err)
		return
	}
	*r = *t.Control(0, 0)
	r.MapScratch(0)
	b.prepare(r)
}

const workspaceBytes = tracee.ScratchBytes + procfs.PageBytes

// mapWorkspace gives a Remote scratch memory and code where neither the executable nor the image has anything.
func (b *rebuild) mapWorkspace(p *Process, r *tracee.Remote) {
	present, err := procfs.Process(r.Thread).Mappings()
	r.Fail(err)
	address := uint64(1 << 28)
	for moved := true; moved; {
		moved = false
		avoid := func(start, end uint64) {
			if start < address+workspaceBytes && address < end {
				address, moved = end, true
			}
		}
		for _, m := range present {
			avoid(m.Start, m.End)
		}
		for _, m := range p.Mappings {
			avoid(m.Start, m.End)
		}
	}
	r.MapScratch(address + procfs.PageBytes)
	r.Call("mapping code", unix.SYS_MMAP, address, procfs.PageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_FIXED, ^uint64(0), 0)
	if r.Err == nil {
		r.Fail(r.Thread.Write(address, []byte(tracee.SyscallInstruction)))
	}
	r.Call("protecting code", unix.SYS_MPROTECT, address, procfs.PageBytes, unix.PROT_READ|unix.PROT_EXEC)
	r.Code = address
	for _, m := range present {
		if isKernels(&m) {
			r.Try(unix.SYS_MUNMAP, m.Start, m.End-m.Start) // some kernels seal these
		} else {
			r.Call("clearing its memory", unix.SYS_MUNMAP, m.Start, m.End-m.Start)
		}
	}
}

func (b *rebuild) restoreMappings(p *Process, r *tracee.Remote) {
	const none = ^uint64(0)
	setLimit(r, unix.RLIMIT_NOFILE, unix.RLIM_INFINITY)
	file, openAs := none, Mapping{}
	for _, m := range p.Mappings {
		source, flags := none, uint64(m.Flags|unix.MAP_FIXED)
		switch {
		case m.Object != 0:
			source = uint64(len(b.image.Files) + m.Object - 1)
		case m.Path == "":
			flags |= unix.MAP_ANONYMOUS
		case m.Path == openAs.Path && m.MayWrite == openAs.MayWrite:
			source = file
		default:
			r.Try(unix.SYS_CLOSE, file)
			file, openAs = b.openMapped(&m, r), m
			source = file
		}
		r.Call("mapping "+cmp.Or(m.Path, "memory"), unix.SYS_MMAP, m.Start, m.End-m.Start, uint64(m.Protection), flags, source, m.Offset)
		for _, advice := range m.Advice {
			r.Try(unix.SYS_MADVISE, m.Start, m.End-m.Start, uint64(advice)) // this kernel may lack huge pages
		}
	}
}

func (b *rebuild) openMapped(m *Mapping, r *tracee.Remote) uint64 {
	location, access, here := b.Files.Locate(m.Path), unix.O_RDONLY, int64(unix.AT_FDCWD)
	if m.MayWrite {
		access = unix.O_RDWR
	}
	return r.Call("opening "+location, unix.SYS_OPENAT, uint64(here), r.PutString(location), uint64(access))
}

// setLimit sets a soft limit, as far as the hard one allows.
func setLimit(r *tracee.Remote, resource int, soft uint64) {
	var limit unix.Rlimit
	if r.Err == nil {
		r.Fail(unix.Prlimit(int(r.Thread), resource, nil, &limit))
		limit.Cur = min(soft, limit.Max)
		r.Call("setting a limit", unix.SYS_PRLIMIT64, 0, uint64(resource), tracee.Put(r, limit), 0)
	}
}

func (b *rebuild) loadPages() error {
	var targets []pages.Target
	for i, o := range b.image.Objects {
		targets = append(targets, pages.Target{Memory: b.handed[len(b.image.Files)+i], Runs: o.Pages})
	}
	for _, p := range b.image.Processes {
		if p.Ended != nil {
			continue
		}
		memory, err := b.keep(os.OpenFile(procfs.Process(b.Threads[p.ID]).Path("mem"), os.O_WRONLY, 0))
		if err != nil {
			return err
		}
		targets = append(targets, pages.Target{Memory: memory, Runs: p.Pages})
	}
	if err := b.pages.Load(b.image.Blobs, targets); err != nil {
		return &DamageError{Cause: err}
	}
	for i, o := range b.image.Objects { // whole pages have been written
		if !o.IsPipe {
			if err := b.handed[len(b.image.Files)+i].Truncate(o.Size); err != nil {
				return err
			}
		}
	}
	return nil
}

// DamageError says that an image's pages cannot be read, so that an earlier one may do.
type DamageError struct{ Cause error }

func (e *DamageError) Error() string { return e.Cause.Error() }

func (b *rebuild) complete(p *Process, r *tracee.Remote) {
	arrangeDescriptors(p, r)
	r.Call("going to "+p.Dir, unix.SYS_CHDIR, r.PutString(b.Files.Locate(p.Dir)))
	r.Call("setting the umask", unix.SYS_UMASK, p.Umask)
	for resource, soft := range p.Limits {
		setLimit(r, resource, soft)
	}
	restoreLayout(p, r)
	restoreActions(p, r)
	b.restoreThreads(p, r)
	b.restoreTimers(p, r)
	r.Call("unmapping memory", unix.SYS_MUNMAP, r.Code, workspaceBytes)
	r.Registers, r.Blocked = p.Threads[0].Registers, p.Threads[0].Blocked
	r.Fail(r.Release())
}

// restoreLayout tells the kernel where the heap is, for brk, and the arguments, for ps.
func restoreLayout(p *Process, r *tracee.Remote) {
	const auxvOffset, layoutBytes, sameExecutable = 256, 104, ^uint32(0)
	layout := struct {
		Layout
		auxv                  uint64
		auxvBytes, executable uint32
	}{p.Layout, r.PutBytes(auxvOffset, p.Auxv), uint32(len(p.Auxv)), sameExecutable}
	// An older kernel has less room for the auxiliary vector, which only /proc shows.
	if _, errno := r.Try(unix.SYS_PRCTL, unix.PR_SET_MM, unix.PR_SET_MM_MAP, tracee.Put(r, layout), layoutBytes); errno != 0 {
		layout.auxvBytes = 0
		r.Call("setting the heap's place, which needs a kernel with CONFIG_CHECKPOINT_RESTORE",
			unix.SYS_PRCTL, unix.PR_SET_MM, unix.PR_SET_MM_MAP, tracee.Put(r, layout), layoutBytes)
	}
}
