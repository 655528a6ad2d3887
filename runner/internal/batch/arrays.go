package batch

import (
	"slices"

	"github.com/warpsim/warpsim/runner/internal/batch/slurm"
)

// array is a job array that is to be submitted.
type array struct {
	tasks    []*Task
	throttle int
	// behind are the arrays that must end first, for the sake of the throttle.
	behind []*array
	// id is set once it has been submitted. If that was in pieces, it is the last one's.
	id slurm.ArrayID
}

// arraysFor groups tasks into arrays of at most size, in an order in which they can be submitted.
//
// Slurm throttles only within an array. So with a throttle the tasks go in stages, the cells last,
// and the arrays of a stage share it out, queueing behind one another if there are too many for that.
func arraysFor(tasks []*Task, size, throttle int) (arrays []*array) {
	var earlier []*array
	for _, stage := range stagesOf(tasks) {
		groups := group(stage, size, throttle == 0)
		arrays = append(arrays, groups...)
		if throttle == 0 || len(groups) == 0 {
			continue
		}
		lanes := min(len(groups), throttle)
		for i, a := range groups {
			a.throttle, a.behind = 1, earlier
			if i >= lanes {
				a.behind = groups[i-lanes : i-lanes+1]
			}
		}
		// Each spare slot goes to the array that has the most tasks for each of its slots.
		for range min(throttle, len(stage)) - lanes {
			slices.MaxFunc(groups, func(a, b *array) int { return len(a.tasks)*b.throttle - len(b.tasks)*a.throttle }).throttle++
		}
		earlier = groups[len(groups)-lanes:]
	}
	return arrays
}

// stagesOf puts each task in a later stage than the one that it comes after.
func stagesOf(tasks []*Task) (stages [][]*Task) {
	var cells []*Task
	nextStage := map[string]int{}
	for _, t := range tasks {
		if t.IsCell() {
			cells = append(cells, t)
			continue
		}
		stage := nextStage[t.After]
		if stage == len(stages) {
			stages = append(stages, nil)
		}
		stages[stage], nextStage[t.Name] = append(stages[stage], t), stage+1
	}
	return append(stages, cells)
}

// group keeps apart tasks with different resources and, if asked, those that wait for different work.
func group(tasks []*Task, size int, byAfter bool) (arrays []*array) {
	type kind struct {
		Resources
		after string
	}
	open := map[kind]*array{}
	for _, t := range tasks {
		k := kind{Resources: t.Resources}
		if byAfter {
			k.after = t.After
		}
		if open[k] == nil || len(open[k].tasks) == size {
			open[k] = &array{}
			arrays = append(arrays, open[k])
		}
		open[k].tasks = append(open[k].tasks, t)
	}
	return arrays
}
