package config

// GroupOf returns the group that a core is in. Cores come in pairs (TPCs), which are dealt out to the groups in turn.
func (g *GPU) GroupOf(core int) int { return core / 2 % max(g.Cluster.Groups, 1) }

// ClustersAtOnce is how many clusters the GPU holds, if each core holds so many of their blocks.
func (g *GPU) ClustersAtOnce(clusterBlocks, blocksPerCore int) (clusters int) {
	room := make([]int, max(g.Cluster.Groups, 1))
	for core := range g.Core.Count {
		room[g.GroupOf(core)] += blocksPerCore
	}
	for _, blocks := range room {
		clusters += blocks / clusterBlocks
	}
	return clusters
}
