package gemm

import (
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// kernel is all that the code of a product depends on.
type kernel struct {
	Unit unit
	Tile tile
	// Depth is how much of K a slice has, and Stages how many slices shared memory holds.
	Depth, Stages int
	// Async says that slices are loaded with cp.async, and not through registers.
	Async  bool
	A, B   operand
	Output output
}

func (k kernel) Name() string {
	unit := [...]string{"fma", "wmma", "mma", "mma"}[k.Unit]
	letters := map[bool]string{false: "n", true: "t"}
	return fmt.Sprintf("gemm_%s_%s_%dx%d_%s%s", k.A.Data, unit, k.Tile.M, k.Tile.N, letters[k.A.AlongK], letters[!k.B.AlongK])
}

// sumType is that in which products are added up.
func (k kernel) sumType() emit.Data {
	switch {
	case k.A.Data == emit.Int8:
		return emit.Int32
	case k.A.Data.Bytes() < 4:
		return emit.Single
	default:
		return k.A.Data
	}
}

func (k kernel) slices() (a, b slice) {
	a = newSlice(k.A, k.Tile.M, k.Depth, k.Unit, 0)
	return a, newSlice(k.B, k.Tile.N, k.Depth, k.Unit, a.bytes())
}

func (k kernel) stageBytes() int {
	a, b := k.slices()
	return a.bytes() + b.bytes()
}

// sums are a thread's part of the result.
type sums struct {
	// m and n are its first row and column, to which rows and columns add.
	m, n          emit.Value
	rows, columns []int
	values        [][]emit.Number // by column, and then by row
}

func (s *sums) clear(b *emit.Builder, d emit.Data) {
	s.values = make([][]emit.Number, len(s.columns))
	for j := range s.values {
		for range s.rows {
			s.values[j] = append(s.values[j], b.Zero(d))
		}
	}
}

// multiplier is a way for warps to multiply the slices in shared memory.
type multiplier interface {
	// steps is how many a slice is multiplied in.
	steps() int
	// fetch loads the operands of a step from the stage at an offset. It returns what adds their products to the sums.
	fetch(stage emit.Value, step int) (multiply func())
}

func (k kernel) Write(b *emit.Builder) {
	block, tilesM, tilesN := b.Special("ctaid.x"), b.Param("tiles_m"), b.Param("tiles_n")
	rest := block.Div(tilesM)
	member := rest.Div(tilesN)
	firstM, firstN := block.Sub(rest.Mul(tilesM)).Times(k.Tile.M), rest.Sub(member.Mul(tilesN)).Times(k.Tile.N)
	depth := b.Param("k")
	if b.Has("total_k") {
		depth = depth.Apply("min", b.Param("total_k").Sub(member.Mul(depth)))
	}
	sliceA, sliceB := k.slices()
	loaders := []*loader{
		sliceA.newLoader(b, k.Tile.threads(), matrixParam(b, "a", member, k.Output.Indirect), b.Param("a_pitch"), firstM, b.Param("m"), depth),
		sliceB.newLoader(b, k.Tile.threads(), matrixParam(b, "b", member, k.Output.Indirect), b.Param("b_pitch"), firstN, b.Param("n"), depth),
	}
	var result sums
	var units multiplier
	if k.Unit == plainUnit {
		units = newPlainMultiplier(b, k, &result)
	} else {
		units = newTensorMultiplier(b, k, &result)
	}
	if k.Async {
		k.writeAsyncLoop(b, depth, loaders, units)
	} else {
		k.writeBufferedLoop(b, depth, loaders, units)
	}
	result.m, result.n = result.m.Add(firstM), result.n.Add(firstN)
	k.Output.write(b, member, result)
}

// multiplyAllButLast fetches each step's operands, and does other work, among the multiplications of the step before.
// A warp issues in order, so a burst of loads would hold those up. It is given the first step's, and returns the last's.
func multiplyAllButLast(b *emit.Builder, units multiplier, stage emit.Value, multiply, meanwhile func()) (last func()) {
	for step := 1; step < units.steps(); step++ {
		b.Interleave(multiply, func() {
			multiply = units.fetch(stage, step)
			meanwhile()
		})
	}
	return multiply
}

// writeAsyncLoop keeps copies into all stages but one in flight. The barrier both publishes the oldest of them and frees
// the stage that was fetched last, so there is one for each slice. The slice's last multiplications follow it, and hide the next fetch.
func (k kernel) writeAsyncLoop(b *emit.Builder, depth emit.Value, loaders []*loader, units multiplier) {
	copiesInto := func(stage emit.Value) (copies []func()) {
		for _, l := range loaders {
			copies = append(copies, l.asyncCopies(stage)...)
		}
		return append(copies, func() { b.Op("cp.async.commit_group") })
	}
	for stage := range k.Stages - 1 {
		for _, issue := range copiesInto(b.Int(stage * k.stageBytes())) {
			issue()
		}
	}
	lastStage := b.Int((k.Stages - 1) * k.stageBytes())
	current, free := b.Int(0).Copy(), lastStage.Copy()
	awaitOldest := func() {
		b.Op("cp.async.wait_group", b.Int(k.Stages-2))
		b.Barrier()
	}
	awaitOldest()
	var first func()
	fetchFirstAgain := b.Repeatable(func() { first = units.fetch(current, 0) })
	b.For(b.Int(0), depth, b.Int(k.Depth), func(emit.Value) {
		copies := copiesInto(free)
		inStep := standin.Blocks(len(copies), units.steps()-1)
		last := multiplyAllButLast(b, units, current, first, func() {
			for _, issue := range copies[:min(inStep, len(copies))] {
				issue()
			}
			copies = copies[min(inStep, len(copies)):]
		})
		free.Set(current)
		current.Set(current.Less(lastStage).Select(current.Plus(k.stageBytes()), b.Int(0)))
		awaitOldest()
		b.Interleave(last, fetchFirstAgain)
	})
	b.Op("cp.async.wait_all")
}

// writeBufferedLoop loads the next slice into registers while it multiplies one, and then stores it in the other stage.
func (k kernel) writeBufferedLoop(b *emit.Builder, depth emit.Value, loaders []*loader, units multiplier) {
	load := func() {
		for _, l := range loaders {
			l.load()
		}
	}
	current := b.Int(0).Copy()
	store := func() {
		for _, l := range loaders {
			l.store(current)
		}
	}
	load()
	store()
	b.For(b.Int(0), depth, b.Int(k.Depth), func(emit.Value) {
		b.Barrier()
		first := units.fetch(current, 0)
		load()
		multiplyAllButLast(b, units, current, first, func() {})()
		current.Set(b.Int(k.stageBytes()).Sub(current))
		store()
	})
}
