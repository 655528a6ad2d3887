package gpuconfig

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

func translate(t *testing.T, text string) (*sim.Config, string) {
	t.Helper()
	g, notes, err := readGPGPUSim(input.Document{Name: "gpgpusim.config", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return g, strings.Join(notes, "\n")
}

// A sweep over any field must either change the GPU or be told that it does not.
func TestEveryFieldOfACompoundOptionIsModelledOrNoted(t *testing.T) {
	const rest = "\n-gpgpu_cache:dl2_texture_only 0 -gpgpu_shmem_size 65536 -gpgpu_adaptive_cache_config 1 -gpgpu_unified_l1d_size 128"
	field := regexp.MustCompile(`\b(\d+|[A-Za-z])\b`)
	for name, value := range map[string]string{
		"gpgpu_cache:dl1":             "S:4:128:16,L:T:m:L:L,A:48:6,16:0,32,7",
		"gpgpu_cache:dl2":             "S:16:128:4,L:B:m:L:P,A:32:4,8:2,32",
		"gpgpu_const_cache:l1":        "N:16:64:4,L:R:f:N:L,S:2:64,4:0,16",
		"gpgpu_dram_partition_queues": "8:8:8:8:8",
		"gpgpu_clock_domains":         "700:700:700:900:100",
		"gpgpu_scheduler":             "two_level_active:6:0:1",
		"gpgpu_shmem_option":          "0,8,32,100",
		"ptx_opcode_latency_int":      "4,13,4,5,145,21,9",
		"ptx_opcode_initiation_fp":    "2,2,2,2,4,6",
		"ptx_opcode_latency_tensor":   "20,30",
		"gpgpu_dram_timing_opt":       "nbk=16:CCD=2:RRD=6:RCD=12:RAS=28:RP=12:RC=40:CL=12:WL=4:CDLR=5:WR=12:nbkgrp=4:CCDL=3:RTPL=2:FAW=20",
	} {
		gpu, notes := translate(t, "-"+name+" "+value+rest)
		for _, at := range field.FindAllStringIndex(value, -1) {
			old := value[at[0]:at[1]]
			others := []string{"F", "N", "S", "H"}
			if n, err := strconv.Atoi(old); err == nil {
				others = []string{strconv.Itoa(max(2*n, 2)), strconv.Itoa(n / 2)}
			}
			for _, other := range others {
				changed := value[:at[0]] + other + value[at[1]:]
				g, said, err := readGPGPUSim(input.Document{Name: "gpgpusim.config", Text: "-" + name + " " + changed + rest})
				// The constant cache's lines are said to be sectored whichever the file asks for.
				stated := at[0] == 0 && strings.Contains(notes, "-"+name+": lines are 128 bytes")
				if err == nil && !stated && !strings.EqualFold(old, other) && reflect.DeepEqual(g, gpu) && strings.Join(said, "\n") == notes {
					t.Errorf("-%s: %s reads exactly as %s does", name, changed, value)
				}
			}
		}
	}
}

func TestConfigsOfOtherVersionsAndOfForks(t *testing.T) {
	const volta = "-gpgpu_shmem_size 98304 -gpgpu_cache:dl1 S:2:128:128,L:L:s:N:L,A:64:8,16:0,32\n"
	kibibytes := func(sizes ...sim.Bytes) []sim.Bytes {
		for i := range sizes {
			sizes[i] <<= 10
		}
		return sizes
	}
	for _, c := range []struct {
		text, note string
		holds      func(*sim.Config) bool
	}{
		{volta + "-gpgpu_adaptive_cache_config 1", "MSHRs 64:8", func(g *sim.Config) bool {
			return g.L1.Size == 128<<10 && slices.Equal(g.Shared.CarveOuts, kibibytes(0, 8, 16, 32, 64, 96)) && g.L1.MSHRs == 4096
		}},
		{volta + "-adaptive_cache_config 1 -gpgpu_unified_l1d_size 128 -gpgpu_shmem_option 0,32,164", "size above -gpgpu_shmem_size 164",
			func(g *sim.Config) bool { return slices.Equal(g.Shared.CarveOuts, kibibytes(0, 32, 96)) }},
		{volta + "-gpgpu_shmem_per_block 65536", "48 KiB before it opts in", func(g *sim.Config) bool { return g.Shared.PerBlock == 96<<10 }},
		{"-gpgpu_compute_capability_major 8 -gpgpu_shmem_size 102400 -gpgpu_shmem_per_block 49152", "", func(g *sim.Config) bool { return g.Shared.PerBlock == 99<<10 }},
		{"-gpgpu_compute_capability_major 6 -gpgpu_shmem_size 98304", "", func(g *sim.Config) bool { return g.Shared.PerBlock == 48<<10 }},
		{volta + "-gpgpu_shmem_per_block_optin 81920", "", func(g *sim.Config) bool { return g.Shared.PerBlock == 80<<10 }},
		{"-ptx_opcode_latency_tensor 22,31 -ptx_opcode_initiation_tensor 6,9", "ignored in -ptx_opcode_latency_tensor: further fields 31",
			func(g *sim.Config) bool {
				return g.Instructions.Tensor.Latency == 22 && g.Instructions.Tensor.Interval == 6
			}},
		{"-ptx_opcode_latency_tesnor 40 -rop_latency 120 -l1_latency 28", "",
			func(g *sim.Config) bool {
				return g.Instructions.Tensor.Latency == 40 && g.L2.Latency == 124 && g.L1.Latency == 28
			}},
		{"-gpgpu_cache:dl1 32:128:4:L:R:m,A:24:8,8", "", func(g *sim.Config) bool {
			return g.L1.Size == 16<<10 && g.L1.MSHRs == 24 && g.L1.WritePolicy == "evict" && !g.L1.WriteAllocate
		}},
		{"-gpgpu_cache:dl1 S:4:128:8,R:T:m:L:L:Z,A:24:8:3,8:0,32,on", "further fields Z,3,ON",
			func(g *sim.Config) bool { return g.L1.Replacement == "lru" && g.L1.MSHRMerges == 8 }},
		{"-gpgpu_cache:dl2 S:16:128:4,L:B:m:L:L,A:32:4,8:0,16", "", func(g *sim.Config) bool { return g.L2.BytesPerCycle == 16 }},
	} {
		g, notes := translate(t, c.text)
		if err := g.Validate(); err != nil || !c.holds(g) || !strings.Contains(notes, c.note) {
			t.Errorf("%s\nis translated wrongly (%v), with the notes\n%s", c.text, err, notes)
		}
	}
}
