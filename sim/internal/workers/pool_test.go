package workers

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
)

func TestEveryTaskRunsOnceOnAnyThreadsAndNoWorkerIsInTwo(t *testing.T) {
	var pool Pool
	for round := range 300 {
		threads, tasks := 1+round%7, round%23
		runs, busy := make([]int, tasks), make([]atomic.Bool, threads)
		pool.Run(threads, tasks, func(worker, task int) {
			if busy[worker].Swap(true) {
				t.Errorf("worker %d has two tasks", worker)
			}
			runs[task]++
			busy[worker].Store(false)
		})
		for task, count := range runs {
			if count != 1 {
				t.Fatalf("task %d of %d ran %d times on %d threads", task, tasks, count, threads)
			}
		}
	}
}

func TestAPanicOnAnyOfTheThreadsReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, "a bad mechanism") {
			t.Errorf("the caller gets %s", cause)
		}
	}()
	new(Pool).Run(4, 16, func(_, task int) {
		if task == 11 {
			panic("a bad mechanism")
		}
	})
}
