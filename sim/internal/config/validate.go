package config

import (
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Limits that follow from how the model stores its state.
const (
	maxWarpsPerSubCore = 64
	maxWays            = 1 << 14
	maxSets            = 1 << 22 // in all the caches of one kind
	maxSlices          = 4096
)

// barriersPerBlock is the number of named barriers in PTX.
const barriersPerBlock = 16

// eachKey visits the values of a config under their dotted keys, tables before what they hold.
func eachKey(prefix string, table reflect.Value, visit func(key string, tag reflect.StructTag, value reflect.Value)) {
	for i := range table.NumField() {
		field, value := table.Type().Field(i), table.Field(i)
		if field.Anonymous {
			eachKey(prefix, value, visit)
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		key := prefix + name
		if field.Tag.Get("optional") != "" && value.IsZero() {
			continue
		}
		visit(key, field.Tag, value)
		if value.Kind() == reflect.Struct {
			eachKey(key+".", value, visit)
		}
	}
}

type problems []error

func (p *problems) unless(ok bool, key, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf("%s: %s", key, fmt.Sprintf(format, args...)))
	}
}

// Validate reports every value that is out of range or at odds with another, by key.
func Validate(g *GPU) error {
	var p problems
	eachKey("", reflect.ValueOf(*g), p.checkTags)
	if len(p) == 0 { // the rest divides by values that are now known to be sane
		p.checkCore(g)
		p.checkMemory(g)
		p.checkSASS(g)
	}
	return errors.Join(p...)
}

func (p *problems) checkTags(key string, tag reflect.StructTag, value reflect.Value) {
	if low, high, ranged := strings.Cut(tag.Get("range"), ","); ranged {
		least, _ := strconv.ParseFloat(low, 64)
		most, _ := strconv.ParseFloat(high, 64)
		x := value.Convert(reflect.TypeFor[float64]()).Float()
		if value.Type() == reflect.TypeFor[Bytes]() {
			low, high = Bytes(least).String(), Bytes(most).String()
		}
		p.unless(x >= least && x <= most, key, "%v is not from %s to %s", value, low, high)
	}
	if words := tag.Get("enum"); words != "" {
		p.unless(slices.Contains(strings.Split(words, ","), value.String()), key, "%q is not one of %s", value, strings.ReplaceAll(strings.TrimPrefix(words, ","), ",", ", "))
	}
}

func powerOfTwo[N int | Bytes](n N) bool { return bits.OnesCount64(uint64(n)) == 1 }

func (p *problems) checkCore(g *GPU) {
	c := &g.Core
	p.unless(c.MaxThreads%32 == 0, "core.max_threads", "%d is not a whole number of warps", c.MaxThreads)
	p.unless(g.WarpsPerCore() <= c.SubCores*maxWarpsPerSubCore, "core.max_threads",
		"%d is more than %d warps for each of the %d core.sub_cores", c.MaxThreads, maxWarpsPerSubCore, c.SubCores)
	p.unless(c.RegistersPerBlock <= c.Registers, "core.registers_per_block", "%d is more than core.registers", c.RegistersPerBlock)
	p.unless(c.Barriers == 0 || c.Barriers >= barriersPerBlock, "core.barriers", "%d is fewer than the %d that one block may use", c.Barriers, barriersPerBlock)
	eachKey("instructions.", reflect.ValueOf(g.Instructions), func(key string, tag reflect.StructTag, value reflect.Value) {
		// A GPU may lack tensor cores; only a kernel that needs them is then refused.
		if t, ok := reflect.TypeAssert[Timing](value); ok && key != "instructions.tensor" && tag.Get("optional") == "" {
			p.unless(g.Pipelines.Units(t.Pipeline) > 0, key+".pipeline", "the core has no such unit, since pipelines.%s is 0", t.Pipeline)
		}
	})

	p.unless(g.InstructionCache.Size%LineBytes == 0, "instruction_cache.size", "%v is not a whole number of %d-byte lines", g.InstructionCache.Size, LineBytes)

	s := &g.Shared
	p.unless(powerOfTwo(s.Banks), "shared.banks", "%d is not a power of two", s.Banks)
	p.unless(s.PerBlock+s.Reserved <= s.Size, "shared.per_block", "%v, with shared.reserved_per_block, is more than shared.size", s.PerBlock)
	if len(s.CarveOuts) > 0 {
		largest := s.CarveOuts[len(s.CarveOuts)-1]
		p.unless(slices.IsSorted(s.CarveOuts) && largest == s.Size, "shared.carve_outs", "they must rise, and end with shared.size (%v)", s.Size)
		p.unless(largest <= g.L1.Size, "l1.size", "%v is less than the %v that shared.carve_outs may take out of it", g.L1.Size, largest)
	}
}

// checkCache checks a cache of which there are so many instances, and whose size is that of so many copies.
func (p *problems) checkCache(key string, c *Cache, copies, instances int) {
	p.unless(c.Sets*instances <= maxSets, key+".sets", "%d in each of %d caches is more than %d in all", c.Sets, instances, maxSets)
	line, sector := c.LineBytes(), c.SectorBytes()
	p.unless(powerOfTwo(line) && line >= SectorBytes, key+".line_size", "%d is not a power of two from %d on", line, SectorBytes)
	p.unless(powerOfTwo(sector) && sector >= SectorBytes, key+".sector_size", "%d is not a power of two from %d on", sector, SectorBytes)
	p.unless(sector <= max(line, SectorBytes), key+".sector_size", "%d is more than a line of %d bytes", sector, line)
	unit := Bytes(copies * c.Sets * line)
	p.unless(c.Size%unit == 0, key+".size", "%v is not a multiple of %v, which is one %d-byte line in each of %d x %d sets",
		c.Size, unit, line, copies, c.Sets)
	p.unless(c.Size/unit <= maxWays, key+".sets", "%d makes more than %d ways", c.Sets, maxWays)
}

func (p *problems) checkMemory(g *GPU) {
	p.checkCache("l1", &g.L1.Cache, 1, g.Core.Count)
	p.checkCache("constant_cache", &g.ConstantCache.Cache, 1, g.Core.Count)
	p.checkCache("texture_cache", &g.TextureCache.Cache, 1, g.Core.Count)
	p.checkCache("l2", &g.L2.Cache, g.Slices(), g.Slices())
	p.unless(powerOfTwo(g.L1.Banks), "l1.banks", "%d is not a power of two", g.L1.Banks)
	p.unless(g.Slices() <= maxSlices, "l2.slices_per_channel", "with dram.channels it makes more than %d slices", maxSlices)
	p.unless(g.Slices()%g.L2.Partitions == 0, "l2.partitions", "%d does not divide the %d slices", g.L2.Partitions, g.Slices())
	p.unless(powerOfTwo(g.L2.SliceInterleave), "l2.slice_interleave", "%v is not a power of two", g.L2.SliceInterleave)

	d := &g.DRAM
	p.unless(Bytes(g.L2.LineBytes()) <= min(g.L2.SliceInterleave, d.ChannelInterleave), "l2.line_size",
		"%d is more than l2.slice_interleave or dram.channel_interleave, so a line would lie in two slices", g.L2.LineBytes())
	p.unless(powerOfTwo(d.ChannelInterleave), "dram.channel_interleave", "%v is not a power of two", d.ChannelInterleave)
	p.unless(powerOfTwo(d.RowBytes), "dram.row_size", "%v is not a power of two", d.RowBytes)
	p.unless(d.Banks%d.BankGroups == 0, "dram.bank_groups", "%d does not divide dram.banks (%d)", d.BankGroups, d.Banks)
	p.unless(d.Timing.REFI == 0 || d.Timing.RFC < d.Timing.REFI, "dram.timing.rfc", "%d leaves no time between refreshes", d.Timing.RFC)
	for _, clock := range []struct {
		key string
		mhz float64
	}{{"interconnect", g.Interconnect.ClockMHz}, {"l2", g.L2.ClockMHz}, {"dram", d.ClockMHz}} {
		ratio := clock.mhz / g.Core.ClockMHz
		p.unless(ratio >= 1.0/64 && ratio <= 64, clock.key+".clock_mhz", "%v is not within a factor of 64 of core.clock_mhz", clock.mhz)
	}
}
