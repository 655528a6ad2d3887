package run

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// keepOutput returns a writer that also keeps a copy. A resume may have the workload repeat
// some of its output, which the log keeps only once. That of a traced program is shown only once too.
func (s *session) keepOutput(name string, shown io.Writer) (io.Writer, error) {
	from := s.hostStart()
	// A fork has no such file yet, and a user may have deleted it, so nothing is said of that.
	if _, err := s.mendLog(name, from.Outputs[name], from.OutputCopies[name]); err != nil {
		return nil, err
	}
	log, err := rundir.OpenLog(s.files, s.path(name), from.Outputs[name])
	if err != nil {
		return nil, err
	}
	s.outputs[name] = log
	return outputCopy{shownOutput{shown, s.stops.cancel}, log, s.traced != nil, &sync.Mutex{}}, nil
}

var errOutputClosed = errors.New("nothing reads its output any more")

// shownOutput is the user's end of what the workload prints. When the terminal or the reader of a pipe has gone,
// the output is dropped, so that the run can still reach a checkpoint. The run directory has a copy.
type shownOutput struct {
	to   io.Writer // may be nil
	stop context.CancelCauseFunc
}

func (o shownOutput) Write(data []byte) (int, error) {
	if o.to == nil {
		return len(data), nil
	}
	switch n, err := o.to.Write(data); {
	case errors.Is(err, syscall.EPIPE):
		o.stop(errOutputClosed)
	case errors.Is(err, syscall.EIO) && isDevice(o.to): // SIGHUP comes too, unless the user wants the run to go on
	default:
		return n, err
	}
	return len(data), nil
}

// isDevice tells a terminal that has been hung up, which no longer answers as one, from a file on a failing disk.
func isDevice(w io.Writer) bool {
	file, _ := w.(*os.File)
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice != 0
}

type outputCopy struct {
	shown        io.Writer
	log          *rundir.Log
	hidesRepeats bool
	mutex        *sync.Mutex // since a peer's kernels print beside the program
}

// Write leaves a failure of the copy for the end of the run to report; the program is not to see it.
func (o outputCopy) Write(data []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	repeated := 0
	if o.hidesRepeats {
		repeated = o.log.Repeats(data)
	}
	if _, err := o.log.Write(data); err == nil {
		_, _ = o.log.Flush()
	}
	n, err := o.shown.Write(data[repeated:])
	return repeated + n, err
}

// printing is a session that also shows what kernels print.
type printing struct{ *session }

func (p printing) Do(c *command.Command) (command.Reply, error) {
	reply, err := p.session.Do(c)
	if len(reply.Output) > 0 {
		_, writeErr := p.stdout.Write(reply.Output)
		err = errors.Join(err, writeErr)
	}
	return reply, err
}
