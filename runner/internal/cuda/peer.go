package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// Peers takes on the CUDA processes of a command other than its main one, which is the first of rank 0.
type Peers interface {
	// Admit gives a process a device of its own, and returns at once. The peer is to be closed, even after an error.
	Admit(*Peer) error
	// Time answers a call of time() from before a process's first CUDA call.
	Time(rank int, seconds uint64) uint64
	// Finish returns when they have all ended. If the main process has failed or stopped, with a cause, it stops them first.
	Finish(cause error) error
}

// Peer is a Source for a CUDA process that is running already.
type Peer struct {
	// Name is the same each time that the command is started, unless processes of one rank race to call CUDA.
	Name string
	// Stdout gets what its kernels print too late for the process to do so.
	Stdout io.Writer

	link      *shim.Link
	program   *Process
	functions []string
}

// Drive serves the process's calls until it ends. Its exit status goes to its parent, so warpsim does not learn it.
func (p *Peer) Drive(device command.Device) (status int, err error) {
	p.link.SetIdle(device.Idle)
	s := newServer(p.link, device, p.program, p.functions)
	err = s.serve(device.Idle)
	if err == nil {
		err = api.WithoutStatus(s.Streams.Release(nil))
	}
	if errors.Is(err, shim.ErrGone) {
		err = nil
	}
	_, writeErr := p.Stdout.Write(s.GPU.Output)
	return 0, cmp.Or(s.GPU.Fault, err, writeErr)
}

// Close ends the process if it is still there.
func (p *Peer) Close() error { return p.link.Close() }

// reception tells a command's main CUDA process from its peers.
type reception struct {
	program   *Process
	functions []string
	// arrivals counts the processes of each rank that have called CUDA.
	arrivals map[shim.Rank]int
	hasMain  bool
}

// isMain reports whether the next process of a rank to call CUDA is the main one.
func (r *reception) isMain(rank shim.Rank) bool {
	if r.program.Peers == nil {
		return !r.hasMain
	}
	return !r.hasMain && rank.Number == 0 && (rank.Launched || !r.program.namesLauncher())
}

// namesLauncher reports whether the command starts ranks. A launcher may look at the GPUs before they do, and is not to be the main process.
func (p *Program) namesLauncher() bool {
	launchers := []string{"torchrun", "torch.distributed.run", "mpiexec", "mpirun"}
	return slices.ContainsFunc(p.Arguments, func(word string) bool { return slices.Contains(launchers, filepath.Base(word)) })
}

// divert hands a process to the peers, unless it is the main one.
func (r *reception) divert(link *shim.Link) (diverted bool, err error) {
	rank := link.Rank
	place := shim.Rank{Number: rank.Number, Launched: rank.Launched}
	r.arrivals[place]++
	r.program.Several = r.program.Several || rank.Of > 1
	if r.isMain(rank) {
		r.hasMain = true
		return false, nil
	}
	if r.program.Peers == nil {
		return true, errors.Join(input.Errorf("a second process, %s, made a CUDA call; only `warpsim run` and `warpsim sample` simulate several", link.Executable()), link.Close())
	}
	r.program.Several = true
	name, nth := fmt.Sprint("rank-", rank.Number), r.arrivals[place]
	switch {
	case !rank.Launched:
		name = fmt.Sprint("process-", nth)
	case nth > 1:
		name = fmt.Sprint(name, ".", nth)
	}
	return true, r.program.Peers.Admit(&Peer{Name: name, link: link, program: r.program, functions: r.functions})
}

// receive has a listener pass what is not the main process's to the peers.
func (p *Process) receive(listener *shim.Listener, library *shim.Library, device command.Device) {
	r := &reception{program: p, functions: library.Functions, arrivals: map[shim.Rank]int{}}
	if p.server != nil { // It has been restored, and was the only one.
		r.hasMain, r.arrivals[shim.Rank{}], r.arrivals[shim.Rank{Launched: true}] = true, 1, 1
	}
	p.listener = listener
	listener.Divert = r.divert
	listener.Time = func(rank shim.Rank, seconds uint64) (uint64, error) {
		switch {
		case r.isMain(rank):
			return journalledTime(seconds, device.Do)
		case r.program.Peers != nil:
			return r.program.Peers.Time(rank.Number, seconds), nil
		default:
			return seconds, nil
		}
	}
}

// AdmitPeers deals with the processes that have connected while the main one's kernels were being simulated.
func (p *Process) AdmitPeers() error {
	if p.listener == nil || p.server == nil { // Until then the listener is being polled anyway.
		return nil
	}
	_, err := p.listener.Poll(0)
	return err
}

// finishPeers comes before the command is killed, which they would take for their own end. It returns how the run ends.
func (p *Process) finishPeers(cause error) error {
	p.listener = nil
	if p.Peers == nil {
		return cause
	}
	return cmp.Or(p.Peers.Finish(cause), cause)
}
