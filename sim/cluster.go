package sim

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
)

// clusterOf is the size of a launch's clusters, or zero if it has none.
func (k *kernel) clusterOf(l *Launch) exec.Dim3 {
	if l.Cluster != [3]uint32{} {
		return l.Cluster
	}
	required := k.program.Kernel.Cluster.Required
	return exec.Dim3{uint32(required[0]), uint32(required[1]), uint32(required[2])}
}

// clusterProblem says why a kernel cannot have clusters of a size, if it cannot.
func (k *kernel) clusterProblem(size exec.Dim3) string {
	declared := k.program.Kernel.Cluster
	required := k.clusterOf(&Launch{})
	switch {
	case size == exec.Dim3{} && declared.Explicit:
		return "the kernel must be launched with a cluster size (.explicitcluster)"
	case size == exec.Dim3{}:
	case slices.Min(size[:]) < 1 || slices.Max(size[:]) > exec.MaxClusterBlocks || size.Volume() > exec.MaxClusterBlocks:
		return fmt.Sprintf("a cluster has from 1 to %d blocks", exec.MaxClusterBlocks)
	case required != exec.Dim3{} && size != required:
		return fmt.Sprintf("the kernel requires the cluster %v (.reqnctapercluster)", required)
	case declared.MaxBlocks > 0 && size.Volume() > int64(declared.MaxBlocks):
		return fmt.Sprintf("the kernel declares at most %d blocks (.maxclusterrank)", declared.MaxBlocks)
	}
	return ""
}

// checkClusters checks those of a launch whose blocks each fit on a core.
func (k *kernel) checkClusters(gpu *config.GPU, l *Launch, f config.Footprint) error {
	size := k.clusterOf(l)
	refuse := func(problem string) error {
		return fmt.Errorf("%w %v for %s with grid %v: %s", ErrBadCluster, size, k.Name, exec.Dim3(l.Grid), problem)
	}
	if problem := k.clusterProblem(size); problem != "" {
		return refuse(problem)
	}
	if size.Volume() <= 1 {
		return nil
	}
	if gpu.Cluster.Groups == 0 {
		return fmt.Errorf("%w: %s is launched in clusters, and %s has none (cluster.groups)", ErrBadPTX, k.Name, gpu.Name)
	}
	perCore, _ := gpu.BlocksPerCore(f)
	atOnce := int64(gpu.ClustersAtOnce(int(size.Volume()), perCore)) * size.Volume()
	switch blocks := exec.Dim3(l.Grid).Volume(); {
	case l.Grid[0]%size[0] != 0 || l.Grid[1]%size[1] != 0 || l.Grid[2]%size[2] != 0:
		return refuse("the grid is not a whole number of clusters")
	case atOnce == 0:
		return refuse(fmt.Sprintf("no group of cores has room for one, since a core holds %d of its blocks (cluster.groups)", perCore))
	case l.Cooperative && blocks > atOnce:
		return fmt.Errorf("%s: %w: it has %d, and the GPU holds %d in such clusters", k.Name, ErrTooManyBlocks, blocks, atOnce)
	}
	return nil
}

// ClustersAtOnce is how many clusters like those of a launch the GPU can hold at once, which may be none.
// Its grid and its parameters do not matter.
func (d *Device) ClustersAtOnce(l *Launch) (int, error) {
	k, err := d.loader.findKernel(l.Module, l.Symbol)
	if err != nil {
		return 0, err
	}
	size := k.clusterOf(l)
	if k.clusterProblem(size) != "" || d.gpu.Cluster.Groups == 0 {
		return 0, nil
	}
	perCore, err := d.BlocksPerCore(l)
	return d.gpu.ClustersAtOnce(int(size.OrOne().Volume()), perCore), err
}
