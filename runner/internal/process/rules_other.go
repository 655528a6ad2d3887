//go:build !amd64

package process

var rules map[uint64]rule // Check refuses this architecture
