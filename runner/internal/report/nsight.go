package report

import "strings"

// nsightMetric is a metric of Nsight Compute that means the same as a statistic times a factor.
type nsightMetric struct {
	name, key string
	factor    float64
}

func nsightMetrics() []nsightMetric {
	const ofActive, ofElapsed, percent = ".avg.pct_of_peak_sustained_active", ".avg.pct_of_peak_sustained_elapsed", 100
	return []nsightMetric{
		{"sm__cycles_active.sum", "core_cycles", 1},
		{"sm__warps_active.sum", "warp_cycles", 1},
		{"sm__warps_active" + ofActive, "occupancy", percent},
		{"smsp__inst_executed.sum", "activity.operations.total", 1},
		{"sm__inst_issued" + ofActive, "utilisation.issue", percent},
		{"sm__pipe_alu_cycles_active" + ofActive, "utilisation.int", percent},
		{"sm__pipe_fma_cycles_active" + ofActive, "utilisation.fp32", percent},
		{"sm__pipe_fp64_cycles_active" + ofActive, "utilisation.fp64", percent},
		{"sm__pipe_tensor_cycles_active" + ofActive, "utilisation.tensor", percent},
		{"sm__inst_executed_pipe_xu" + ofActive, "utilisation.sfu", percent},
		{"smsp__warps_issue_stalled_barrier.sum", "stalls.barrier", 1},
		{"smsp__warps_issue_stalled_math_pipe_throttle.sum", "stalls.pipeline_busy", 1},
		{"smsp__warps_issue_stalled_not_selected.sum", "stalls.not_selected", 1},
		{"l1tex__t_sectors.sum", "l1.accesses", 1},
		{"l1tex__t_sector_hit_rate.pct", "l1.hit_rate", percent},
		{"lts__t_sectors.sum", "l2.accesses", 1},
		{"lts__t_sectors_op_write.sum", "l2.writes", 1},
		{"lts__t_sector_hit_rate.pct", "l2.hit_rate", percent},
		{"lts__t_sectors" + ofElapsed, "utilisation.l2", percent},
		{"dram__sectors_read.sum", "dram.reads", 1},
		{"dram__sectors_write.sum", "dram.writes", 1},
		{"dram__bytes_read.sum", "dram.reads", sectorBytes},
		{"dram__bytes_write.sum", "dram.writes", sectorBytes},
		{"dram__bytes.sum", "dram.bytes", 1},
		{"dram__throughput" + ofElapsed, "utilisation.dram", percent},
	}
}

// asksForNsight keeps these second names out of a pattern such as *. Each of them has two underscores, and no other key does.
func (p statPattern) asksForNsight() bool { return strings.Contains(p.text, "__") }

func (f figures) addNsight() {
	for _, metric := range nsightMetrics() {
		if value := f[metric.key]; value.IsNumber {
			f[metric.name] = NumberValue(value.Number() * metric.factor)
		}
	}
}
