package shim

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Rank is a process's place among those that a launcher has started. It is zero for one that no launcher has.
type Rank struct {
	Number, Of int
	Launched   bool
}

// rankVariables are where torchrun, Open MPI, MPICH and srun put a process's rank, and the number of ranks.
// One launcher may start another, so the innermost comes first.
func rankVariables() [][2]string {
	return [][2]string{{"RANK", "WORLD_SIZE"}, {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"}, {"SLURM_PROCID", "SLURM_NTASKS"}}
}

// rankOf leaves out what warpsim has inherited itself, as it does in a job of Slurm's.
func rankOf(process int) Rank {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", process)) // it may have ended already
	values := map[string]string{}
	for entry := range strings.SplitSeq(string(environment), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	for _, names := range rankVariables() {
		rank, size := values[names[0]], values[names[1]]
		number, err := strconv.Atoi(rank)
		if err == nil && number >= 0 && (rank != os.Getenv(names[0]) || size != os.Getenv(names[1])) {
			of, _ := strconv.Atoi(size) // 0 if it is not known
			return Rank{number, of, true}
		}
	}
	return Rank{}
}
