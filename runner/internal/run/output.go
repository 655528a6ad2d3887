package run

import (
	"errors"
	"io"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// keepOutput returns a writer that also keeps a copy. The program repeats its output on
// every resume, and a log that is opened at its start keeps what is repeated only once.
func (s *session) keepOutput(name string, shown io.Writer) (io.Writer, error) {
	log, err := rundir.OpenLog(s.files, s.path(name), checkpoint.Extent{})
	if err != nil {
		return nil, err
	}
	s.outputs = append(s.outputs, log)
	return outputCopy{shown, log}, nil
}

type outputCopy struct {
	shown io.Writer
	log   *rundir.Log
}

// Write leaves a failure of the copy for the end of the run to report; the program is not to see it.
func (o outputCopy) Write(data []byte) (int, error) {
	if _, err := o.log.Write(data); err == nil {
		_, _ = o.log.Flush()
	}
	if o.shown == nil {
		return len(data), nil
	}
	return o.shown.Write(data)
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
