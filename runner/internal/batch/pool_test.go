package batch

import (
	"slices"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

func TestAPoolIsBoundedByCPUsAndMemory(t *testing.T) {
	const gib = 1 << 30
	for _, c := range []struct {
		name string
		each Resources
		peak sim.Bytes // of the first cell
		want [2]int    // running before that has ended, and after
	}{
		{"processes", Resources{Threads: 1, Memory: 1}, 0, [2]int{6, 6}},
		{"threads", Resources{Threads: 3, Memory: 1}, 0, [2]int{2, 2}},
		{"declared memory", Resources{Threads: 1, Memory: 2 * gib}, gib / 100, [2]int{2, 2}},
		{"more than there is", Resources{Threads: 9, Memory: 9 * gib}, 0, [2]int{1, 1}},
		{"less than was assumed", Resources{Threads: 1}, gib / 10, [2]int{4, 6}},
		{"more than was assumed", Resources{Threads: 1}, 2 * gib, [2]int{4, 3}},
	} {
		p := &pool{cpus: 8, free: capacity{6, 8, 4 * gib}, running: map[*Task]capacity{}, done: map[string]bool{}, peaks: map[string]sim.Bytes{}}
		p.waiting = []*Task{{Name: Cells + "/held back", After: "something"}}
		for range 10 {
			p.waiting = append(p.waiting, &Task{Name: Cells + "/", Resources: c.each})
		}
		first := p.waiting[1]
		fill := func() int {
			for task := p.next(); task != nil; task = p.next() {
				if task.After != "" {
					t.Errorf("%s: a task started before the one that it comes after", c.name)
				}
			}
			return len(p.running)
		}
		before := fill()
		p.finish(&outcome{task: first, record: record{State: Done}, peak: c.peak})
		if got := [2]int{before, fill()}; got != c.want {
			t.Errorf("%s: %v run, not %v", c.name, got, c.want)
		}
	}
}

func TestAPoolGivesOutEachCPUOnce(t *testing.T) {
	for name, c := range map[string]struct {
		cells, threads int
		takesSpare     bool
		want           []int
	}{
		"more cells than CPUs":   {20, 1, true, []int{1, 1, 1, 1, 1, 1, 1, 1}},
		"CPUs to spare":          {3, 1, true, []int{2, 3, 3}},
		"threads that were set":  {3, 2, false, []int{2, 2, 2}},
		"more threads than CPUs": {3, 64, false, []int{8}},
	} {
		p := &pool{cpus: 8, lendsThreads: true, free: capacity{8, 8, 1 << 40}, running: map[*Task]capacity{}}
		for range c.cells {
			p.waiting = append(p.waiting, &Task{Resources: Resources{Threads: c.threads}, TakesSpareThreads: c.takesSpare})
		}
		var got []int
		for task := p.next(); task != nil; task = p.next() {
			got = append(got, p.running[task].threads)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the cells get %v threads, want %v", name, got, c.want)
		}
	}
}
