package batch

import (
	"os"
	"time"

	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// modified is zero for a file that is not there.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// OfRun gives the status of a single run, as if it were a batch of one cell.
func OfRun(dir string) *Status {
	t := &TaskStatus{Name: dir, State: Dead, Cause: "its process is gone", task: &Task{Name: Cells + "/"}}
	owner := rundir.OwnerOf(rundir.LockOf(dir))
	ending, err := report.ReadEnding(dir)
	switch {
	case owner != nil:
		t.State, t.Cause, t.Host = Running, "", owner.Host
		t.watch(dir, modified(rundir.LockOf(dir)))
	case err != nil || !ending.Complete && modified(Dir(dir).Path(rundir.Progress)).After(modified(Dir(dir).Path(rundir.Stats))):
	// A batch may count other exit statuses than 0 as success.
	case ending.Complete && Dir(dir).recordOf("").State == Done:
		t.State, t.Cause = Done, ""
	case ending.Failure() != "":
		t.State, t.Cause = Failed, ending.Failure()
	case ending.Complete:
		t.State, t.Cause = Done, ""
	default:
		t.State, t.Cause = Stopped, ""
	}
	if err == nil {
		t.WallSeconds = ending.Host.WallSeconds
	}
	s := &Status{Tasks: []*TaskStatus{t}}
	s.tally()
	return s
}
