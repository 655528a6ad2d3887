package config

import (
	"testing"

	"pgregory.net/rapid"
)

func volta(partitions int) *GPU {
	return &GPU{
		Core:   Core{MaxThreads: 2048, MaxBlocks: 32, Registers: 65536, RegistersPerBlock: 65536, RegisterGranule: 8, RegisterPartitions: partitions},
		Shared: Shared{Size: 96 << 10, PerBlock: 96 << 10, Granule: 256},
	}
}

// Each quarter has room for five warps of 88 registers, so 20 fit and not 23.
func TestAWarpsRegistersLieInOnePartition(t *testing.T) {
	for partitions, want := range map[int]int{0: 2, 4: 1} {
		g := volta(partitions)
		f, err := g.Footprint(352, 86, 0)
		if blocks, limit := g.BlocksPerCore(f); err != nil || blocks != want || limit != "registers" {
			t.Errorf("%d partitions hold %d blocks, limited by %s: %v", partitions, blocks, limit, err)
		}
	}
}

func TestACoreAdmitsAsManyBlocksAsItIsSaidToHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := volta(rapid.IntRange(0, 5).Draw(t, "partitions"))
		g.Core.Barriers = rapid.SampledFrom([]int{0, 64}).Draw(t, "barriers of the core")
		threads := rapid.IntRange(1, 1024).Draw(t, "threads")
		if _, err := g.Footprint(threads, g.MostRegisters(threads)+1, 0); err == nil {
			t.Fatal("a block fits with more than the most registers")
		}
		f, err := g.Footprint(threads, rapid.IntRange(1, g.MostRegisters(threads)).Draw(t, "registers"), Bytes(rapid.IntRange(0, 9000).Draw(t, "shared")))
		if err != nil {
			t.Fatal(err)
		}
		f.Barriers = rapid.IntRange(0, 16).Draw(t, "barriers")
		admitted := 0
		for used := f; admitted < g.Core.MaxBlocks && g.Holds(used, g.Shared.Size); used = used.Plus(f) {
			admitted++
		}
		if said, _ := g.BlocksPerCore(f); admitted != said || said == 0 || f.Plus(f).Minus(f) != f {
			t.Fatalf("%d blocks are admitted, and it is said to hold %d", admitted, said)
		}
	})
}
