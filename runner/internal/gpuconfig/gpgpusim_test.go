package gpuconfig

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/input"
)

const sample = `# An invented GPU.
-gpgpu_n_clusters 3
-gpgpu_n_cores_per_cluster 1
-gpgpu_n_clusters 5   # the last one wins
-gpgpu_n_mem 3 -gpgpu_n_sub_partition_per_mchannel 2
-gpgpu_clock_domains 1000:1100:1200:900.5
-gpgpu_scheduler two_level_active:5:0:1
-gpgpu_num_sched_per_core 2
-gpgpu_num_reg_banks 8
-ptx_opcode_latency_fp 5,6,7,8,40
-gpgpu_cache:dl1 S:2:128:16,F:L:m:N:L,A:48:6,16:0,32
-gpgpu_cache:dl2 N:16:64:4,L:B:m:L:P,A:32:4,8:0,32
-gpgpu_cache:dl2_texture_only 0
-gpgpu_mem_addr_mapping dramid@9;0000RRRR.RBBBCCCB.CCCSSSSS
-gpgpu_dram_timing_opt "nbk=8:CCD=2:RRD=5:RCD=11:
                        nbkgrp=2:CL=13"
-power_simulation_enabled 1
`

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestGPGPUSimConfig(t *testing.T) {
	g, notes, err := Load(write(t, "gpgpusim.config", "\ufeff"+strings.ReplaceAll(sample, "\n", "\r\n")), nil)
	if err != nil {
		t.Fatal(err)
	}
	said := strings.Join(notes, "\n")
	for what, holds := range map[string]bool{
		"cores":        g.Core.Count == 5 && g.Core.RegisterBanks == 4,
		"occupancy":    g.Core.RegisterPartitions == 0 && g.Core.RegisterGranule == 4,
		"clocks":       g.Interconnect.ClockMHz == 1100 && g.DRAM.ClockMHz == 900.5,
		"launches":     g.Launch.StreamLatency == 0 && g.Launch.GraphLatency == 0 && g.Launch.BlockInterval == 0,
		"copies":       g.Copy.Engines == 0,
		"scheduler":    g.Core.Scheduler == "two_level" && g.Core.SchedulerOptions["active_warps"] == 5,
		"instructions": g.Instructions.FP32Fma.Latency == 8 && g.Instructions.FP32Div.Pipeline == "sfu" && g.Instructions.IntAdd.Pipeline == "fp32",
		"L1":           g.L1.Size == 2*128*16 && g.L1.Replacement == "fifo" && g.L1.WritePolicy == "evict" && g.L1.LocalWriteBack && g.L1.MSHRs == 48,
		"L2":           g.L2.Size == 6*16*64*4 && g.L2.Ways(g.L2.Size/6) == 4 && g.L2.LineSize == 64,
		"mapping":      g.DRAM.ChannelInterleave == 512 && g.L2.SliceInterleave == 256 && g.DRAM.RowBytes == 2048,
		"DRAM":         g.DRAM.Banks == 8 && g.DRAM.BankGroups == 2 && g.DRAM.Timing.CL == 13,
		"notes":        strings.Count(said, "-power_simulation_enabled: energy comes from warpsim's own model") == 1,
		"energy":       g.Energy.Enabled && strings.Contains(g.Source, "energy from warpsim's own model"),
	} {
		if !holds {
			t.Errorf("wrong: %s", what)
		}
	}
}

func TestBadConfigsAreRefusedByLineOrKey(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"gpgpusim.config", sample + "-gpgpu_n_mem many", "gpgpusim.config:18: -gpgpu_n_mem many: expected a value like 8"},
		{"gpgpusim.config", sample + "-gpgpu_cache:dl1 big", "gpgpusim.config:18: -gpgpu_cache:dl1 big: expected none, or a cache"},
		{"gpgpusim.config", sample + "-gpgpu_shader_core_pipeline 1024:64", "a warp size of 32"},
		{"g.toml", "extends = 'v100'\n[l2]\nsise = 3", `g.toml:3: unknown key "l2.sise"; did you mean "size"?`},
		{"g.toml", "extends = 'v100'\n[l2]\nsize = 'lots'", `g.toml:3: l2.size: "lots" is not a size`},
		{"g.toml", "extends = 'v100'\n[core]\ncount = 'many'", "g.toml:3: core.count: expected a whole number, not text"},
		{"g.toml", "extends = 'v100'\nl2.size = '5.1 MB'", "l2.size: 5347737 B is not a multiple of 256 KiB"},
		{"g.toml", "extends = 'v100'\npipelines.fp64 = 0", "instructions.fp64_add.pipeline: the core has no such unit"},
		{"g.toml", "extends = 'v100'\nl1.replacement = 'mru'", `l1.replacement: "mru" is not one of fifo, lru, srrip`},
		{"g.toml", "extends = 'v100'\ncore.scheduler_options.width = 1", "core.scheduler_options.width: gto has no such parameter"},
		{"g.toml", "extends = 'v1000'", `did you mean "v100"?`},
		{"g.toml", "extends = 'g.toml'", "extend each other in a circle"},
		{"g.toml", "name = 'alone'", "not a whole GPU config"},
	} {
		if _, _, err := Load(write(t, c.name, c.text), nil); !errors.Is(err, input.ErrBad) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestAnEncodedConfigIsTheSameGPU(t *testing.T) {
	for _, name := range append(Presets(), write(t, "gpgpusim.config", sample)) {
		g, _, err := Load(name, []string{"l1.replacement=srrip", "l1.replacement_options.bits = 3"})
		if err != nil {
			t.Fatal(err)
		}
		text, err := Encode(g)
		again, _, againErr := Load(write(t, "g.toml", string(text)), nil)
		if err != nil || againErr != nil || !reflect.DeepEqual(g, again) || g.L1.ReplacementOptions["bits"] != 3 {
			t.Errorf("%s: %v, %v", name, err, againErr)
		}
	}
}

func FuzzGPGPUSimConfig(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		g, _, err := readGPGPUSim(input.Document{Name: "gpgpusim.config", Text: text})
		if err != nil && !errors.Is(err, input.ErrBad) {
			t.Errorf("%v is not reported as bad input", err)
		} else if err == nil {
			_ = g.Validate() // which must not panic, whatever the values
		}
	})
}
