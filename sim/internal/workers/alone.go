//go:build !phaseprofile

package workers

const profiling = false

func runAlone(tasks int, work func(worker, task int)) {
	for task := range tasks {
		work(0, task)
	}
}
