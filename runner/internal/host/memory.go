// Package host asks the machine what it has.
package host

import (
	"fmt"
	"math"
	"os"
	"path"
	"strings"
)

// AvailableMemory is what the kernel says can be had without swapping, within the limits of this process's control groups.
func AvailableMemory() int64 {
	available := int64(math.MaxInt64)
	// Whatever cannot be read sets no limit.
	limit := func(file, format string, unit int64) {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			var n int64
			if _, err := fmt.Sscanf(line, format, &n); err == nil && n < available/unit {
				available = n * unit
			}
		}
	}
	limit("/proc/meminfo", "MemAvailable: %d", 1024)
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, group, _ := strings.Cut(strings.TrimSpace(line), ":/")
		for group = "/" + group; ; group = path.Dir(group) {
			limit(path.Join("/sys/fs/cgroup", group, "memory.max"), "%d", 1)
			limit(path.Join("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"), "%d", 1)
			if group == "/" {
				break
			}
		}
	}
	return available
}
