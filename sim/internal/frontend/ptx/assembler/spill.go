package assembler

import (
	"slices"
	"sort"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/program"
)

const (
	// loopWeight is how many times the assembler expects a loop to run, and deepestLoop how many levels it tells apart.
	loopWeight, deepestLoop = 8, 4
	// reloadAhead is how many operations before its use a value is reloaded, and for how many it then stays in a register.
	reloadAhead = 8
	// mostPressure bounds the search for how many registers the values would have to fit in.
	mostPressure = 1024
)

// lifetime is a span of operations, counted through the whole listing, in which a value needs its registers.
// A value has several if it is dead in between, as a loop's sum is while renamed values carry it.
type lifetime struct {
	value       Value
	first, last int
	*burden
}

// burden is what a value costs either way, over all its lifetimes.
type burden struct {
	// length is the operations for which it holds registers.
	length int
	// cost is the accesses that spilling it would add, with those in loops weighing more.
	cost int
}

// spill moves as many bytes of values to local memory as the real assembler did. Whether it had to cannot be told from
// the PTX, since it saves registers in ways that this one does not, such as computing a value again.
func (k *kernel) spill(regions [][]operation) {
	wanted := k.options.StackBytes - k.program.LocalBytes
	if wanted <= 0 {
		return
	}
	lifetimes := k.lifetimesOf(regions)
	registers := sort.Search(min(4*len(lifetimes), mostPressure), func(registers int) bool {
		bytes := 0
		for _, v := range k.chooseSpills(lifetimes, registers) {
			bytes += k.bytesOf(v)
		}
		return bytes <= wanted
	})
	slots := map[Value]int64{}
	for _, v := range k.chooseSpills(lifetimes, registers) {
		bytes := k.bytesOf(v)
		k.spillBytes = (k.spillBytes + bytes - 1) / bytes * bytes
		slots[v] = int64(k.spillBytes)
		k.spillBytes += bytes
	}
	for i := range regions {
		regions[i] = k.withSpills(regions[i], slots)
	}
}

func (k *kernel) bytesOf(v Value) int { return 4 * k.values[v].words }

// lifetimesOf lists them in order of their starts.
func (k *kernel) lifetimesOf(regions [][]operation) (lifetimes []lifetime) {
	live, depths := k.findLiveness(regions), k.loopDepths()
	burdens, latest := make([]burden, len(k.values)), make([]int, len(k.values)) // latest counts from 1
	position := 1
	// mention lengthens each value's latest lifetime if that reaches back far enough, and else starts another.
	mention := func(values []Value, cost, since int) {
		for _, v := range values {
			if k.needsNoRegister(v) {
				continue
			}
			if latest[v] == 0 || lifetimes[latest[v]-1].last < since {
				lifetimes = append(lifetimes, lifetime{value: v, first: position, last: position - 1, burden: &burdens[v]})
				latest[v] = len(lifetimes)
			}
			l := &lifetimes[latest[v]-1]
			l.length += position - l.last
			l.last = position
			l.cost += cost
		}
	}
	for i, operations := range regions {
		cost, start := 1, position
		for range min(depths[i], deepestLoop) {
			cost *= loopWeight
		}
		mention(live.in[i], 0, start)
		for j := range operations {
			mention(operations[j].Reads, cost, start)
			position++
			if operations[j].isConditional {
				mention(operations[j].Writes, cost, start)
			} else {
				mention(operations[j].Writes, cost, position-1)
			}
		}
		mention(live.out[i], 0, start)
	}
	return lifetimes
}

// needsNoRegister is true of a constant too, which can be fetched again from where it came.
func (k *kernel) needsNoRegister(v Value) bool {
	writers := k.values[v].writers
	return k.registersOf(v) == 0 || len(writers) == 1 && k.code[writers[0]].form == constant
}

// loopDepths counts, for each region, the branches back that span it.
func (k *kernel) loopDepths() []int {
	depths := make([]int, len(k.regions)+1)
	for pc := range k.code {
		if in := &k.code[pc]; in.Flow == exec.Branch && in.Target <= in.pc {
			depths[k.code[in.Target].region]++
			depths[in.region+1]--
		}
	}
	for i := range k.regions {
		depths[i+1] += depths[i]
	}
	return depths
}

// chooseSpills scans the lifetimes, and wherever too many overlap gives up the one that costs least for its length.
func (k *kernel) chooseSpills(lifetimes []lifetime, registers int) (spilled []Value) {
	var active []lifetime
	isSpilled := map[Value]bool{}
	for _, next := range lifetimes {
		if isSpilled[next.value] {
			continue
		}
		active = slices.DeleteFunc(active, func(l lifetime) bool { return l.last < next.first })
		active = append(active, next)
		inUse := 0
		for _, l := range active {
			inUse += k.registersOf(l.value)
		}
		for inUse > registers {
			cheapest := slices.MinFunc(active, func(a, b lifetime) int { return a.cost*b.length - b.cost*a.length })
			active = slices.DeleteFunc(active, func(l lifetime) bool { return l == cheapest })
			inUse -= k.registersOf(cheapest.value)
			spilled = append(spilled, cheapest.value)
			isSpilled[cheapest.value] = true
		}
	}
	return spilled
}

// withSpills stores each spilled value after it is written, and reloads it before it is read, unless it has just been in a register.
func (k *kernel) withSpills(operations []operation, slots map[Value]int64) []operation {
	before := make([][]operation, len(operations))
	lastSeen := map[Value]int{}
	for i := range operations {
		o := &operations[i]
		for _, r := range o.Reads {
			seen, wasSeen := lastSeen[r]
			if slot, isSpilled := slots[r]; isSpilled && (!wasSeen || i-seen > 2*reloadAhead) {
				at := max(i-reloadAhead, 0)
				reload := Op{PC: o.PC, Role: Reload, Class: program.Memory, Writes: []Value{r}, Bytes: uint64(k.bytesOf(r)), Offset: slot}
				before[at] = append(before[at], operation{Op: reload})
			}
			lastSeen[r] = i
		}
		for _, w := range o.Writes {
			// The last operation of a region stays last.
			if slot, isSpilled := slots[w]; isSpilled && i+1 < len(operations) {
				at := min(i+reloadAhead, len(operations)-1)
				store := Op{PC: o.PC, Role: Spill, Class: program.Memory, Reads: []Value{w}, Bytes: uint64(k.bytesOf(w)), Offset: slot}
				before[at] = append(before[at], operation{Op: store})
			}
			lastSeen[w] = i
		}
	}
	var list []operation
	for i := range operations {
		list = append(append(list, before[i]...), operations[i])
	}
	return list
}
