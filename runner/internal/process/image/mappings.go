package image

import (
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/host"
	"github.com/warpsim/warpsim/runner/internal/process/files"
	"github.com/warpsim/warpsim/runner/internal/process/pages"
	"github.com/warpsim/warpsim/runner/internal/process/procfs"
	"github.com/warpsim/warpsim/runner/internal/process/tracee"
)

// isKernels reports whether the kernel has made a mapping for its own ends. A traced program is never told of the vDSO.
func isKernels(m *procfs.Mapping) bool {
	return slices.Contains([]string{"[vdso]", "[vsyscall]", "[uprobes]"}, m.Name) || strings.HasPrefix(m.Name, "[vvar")
}

// What the VmFlags of proc(5) were set with.
var (
	mmapFlags   = map[string]int{"gd": unix.MAP_GROWSDOWN, "nr": unix.MAP_NORESERVE}
	madviseFlag = map[string]int{"dc": unix.MADV_DONTFORK, "wf": unix.MADV_WIPEONFORK, "hg": unix.MADV_HUGEPAGE}
)

func (p *liveProcess) readMappings() error {
	list, err := p.proc.DetailedMappings()
	if err != nil {
		return err
	}
	pagemap, err := p.open(p.proc.Path("pagemap"))
	if err != nil {
		return err
	}
	for i := range list {
		m := &list[i]
		if isKernels(m) {
			continue
		}
		saved := Mapping{Start: m.Start, End: m.End, Protection: m.Protection, Flags: unix.MAP_PRIVATE}
		switch {
		case m.Has("io"), m.Has("pf"), strings.HasPrefix(m.Name, "/SYSV"), strings.HasPrefix(m.Name, "anon_inode:"), strings.HasPrefix(m.Name, "/[aio]"):
			return obstaclef("has mapped %s, which is no ordinary memory", strings.TrimSuffix(m.Name, procfs.Deleted))
		case m.Shared:
			saved.Flags = unix.MAP_SHARED
			p.readSharedMapping(m, &saved)
		default:
			if err := p.readPrivateMapping(m, &saved, pagemap); err != nil {
				return err
			}
		}
		for _, flag := range m.Flags {
			saved.Flags |= mmapFlags[flag]
			if advice, found := madviseFlag[flag]; found {
				saved.Advice = append(saved.Advice, advice)
			}
		}
		p.Mappings = append(p.Mappings, saved)
	}
	return nil
}

func (p *liveProcess) readPrivateMapping(m *procfs.Mapping, saved *Mapping, pagemap *os.File) (err error) {
	var spans []procfs.Span
	whole, isFile := procfs.Span{Start: m.Start, End: m.End}, strings.HasPrefix(m.Name, "/") && m.Name != "/dev/zero"
	comesWhole := isFile && (isNameless(m.Name) || files.IsWithin(p.LibraryDir, m.Name))
	if isFile && !comesWhole {
		saved.Path, saved.Offset = p.Files.Name(m.Name), m.Offset
		p.readOnly = append(p.readOnly, m.Name)
	}
	switch {
	case comesWhole && m.Protection != unix.PROT_NONE: // what is not accessible is a gap between a library's segments
		spans = []procfs.Span{whole}
	case m.OwnBytes > 0:
		spans, err = procfs.OwnPages(pagemap, whole)
	}
	list := &p.copied
	if m.Has("dc") || m.Has("wf") {
		list = &p.uncopied
	}
	for _, span := range spans {
		*list = append(*list, pages.Span{Span: span, OverFile: saved.Path != ""})
	}
	return err
}

func (p *liveProcess) readSharedMapping(m *procfs.Mapping, saved *Mapping) {
	saved.Offset = m.Offset
	if strings.HasPrefix(m.Name, "/") && !isNameless(m.Name) {
		saved.Path, saved.MayWrite = p.Files.Name(m.Name), m.Has("mw")
		if saved.MayWrite {
			p.writable[saved.Path] |= files.Overwrites
		} else {
			p.readOnly = append(p.readOnly, m.Name)
		}
		return
	}
	o, _ := p.objectOf(objectKey{m.Name, m.Inode})
	saved.Object = o.number
	if o.whole {
		return
	}
	span := procfs.Span{Start: m.Offset, End: m.Offset + m.End - m.Start}
	o.Size = max(o.Size, int64(span.End))
	p.foreground = append(p.foreground, func() error {
		memory, err := p.open(p.proc.Path("mem"))
		if err != nil {
			return err
		}
		runs, err := p.pages.Save(shifted{memory, int64(m.Start - m.Offset)}, []pages.Span{{Span: span}})
		o.Pages = append(o.Pages, runs...)
		return err
	})
}

// shifted reads a mapped file, by its offsets, from a process's memory.
type shifted struct {
	memory io.ReaderAt
	by     int64
}

func (s shifted) ReadAt(into []byte, offset int64) (int, error) {
	return s.memory.ReadAt(into, offset+s.by)
}

// planPages arranges for the process's own pages to be saved. Where it is worth it, they are read
// in the background from a fork, which never runs, and which the kernel gives a copy of each page that changes.
func (p *liveProcess) planPages(r *tracee.Remote) {
	const worthACopy = 8 << 20
	if last := p.copies[r.Thread]; last != 0 {
		r.Try(unix.SYS_WAIT4, uint64(last), 0, unix.WALL|unix.WNOHANG)
		delete(p.copies, r.Thread)
	}
	var size int64
	for _, span := range p.copied {
		size += int64(span.End - span.Start)
	}
	// At worst a copy doubles the memory in use, and that must not get the job killed.
	if p.GoesOn && size >= worthACopy && 2*size < host.AvailableMemory() {
		if twin := p.fork(r); twin != 0 {
			p.background = append(p.background, p.savingOf(procfs.Process(twin), p.copied))
			p.copied = nil
		}
	}
	p.foreground = append(p.foreground, p.savingOf(p.proc, append(p.copied, p.uncopied...)))
}

// fork returns 0 if the process cannot have a copy. A child that ends without a signal is hidden from wait.
func (p *liveProcess) fork(r *tracee.Remote) tracee.Thread {
	forker := *r // a failure is not the image's
	twin := forker.Clone(0)
	if twin.Thread == 0 {
		return 0
	}
	p.copies[r.Thread] = twin.Thread
	p.cleanUps = append(p.cleanUps, func() { _ = unix.Kill(int(twin.Thread), unix.SIGKILL) }) // it may have been killed
	// The readers of the program's pipes must see their ends.
	for _, d := range p.Descriptors {
		twin.Try(unix.SYS_CLOSE, uint64(d.Number))
	}
	r.Fail(twin.Err)
	return twin.Thread
}

func (p *liveProcess) savingOf(from procfs.Process, spans []pages.Span) func() error {
	// Unlike process_vm_readv, this file reads what is protected, and does not make a copy of what a fork shares.
	memory, err := p.open(from.Path("mem"))
	return func() error {
		if err != nil {
			return err
		}
		runs, err := p.pages.Save(memory, spans)
		p.Pages = append(p.Pages, runs...)
		return err
	}
}
