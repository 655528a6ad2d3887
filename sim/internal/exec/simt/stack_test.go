package simt

import (
	"testing"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// These tests drive one warp's SIMT stack with no program. PCs are just numbers.

const (
	everyLane = 0xffffffff
	lowLanes  = 0x0000ffff
	highLanes = 0xffff0000
	evenLanes = 0x55555555
)

func newWarp() *Warp {
	w := &Warp{}
	w.reset(1<<32 - 1)
	return w
}

// jump sends the running path to a PC, as an instruction would.
func (w *Warp) jump(pc exec.PC) {
	w.Top.PC = pc
	w.pop()
}

func expectTop(t *testing.T, w *Warp, mask uint32, pc exec.PC) {
	t.Helper()
	if w.Top.Mask != mask || w.Top.PC != pc {
		t.Fatalf("lanes %#08x run at %d, want %#08x at %d", w.Top.Mask, w.Top.PC, mask, pc)
	}
}

func TestAPartialWarpStartsWithItsLowLanes(t *testing.T) {
	var w Warp
	w.reset(1<<5 - 1)
	expectTop(t, &w, 0b11111, 0)
}

func TestTheLowerAddressRunsFirst(t *testing.T) {
	forward := newWarp()
	forward.diverge(lowLanes, 20, 11, 30, 0)
	expectTop(t, forward, highLanes, 11)

	backward := newWarp()
	backward.diverge(lowLanes, 5, 11, 30, 0)
	expectTop(t, backward, lowLanes, 5)
}

func TestPathsReconvergeAfterBothHaveArrived(t *testing.T) {
	w := newWarp()
	w.diverge(lowLanes, 20, 11, 30, 0)
	w.jump(30)
	expectTop(t, w, lowLanes, 20)
	w.jump(30)
	expectTop(t, w, everyLane, 30)
	if w.diverged() {
		t.Fatalf("entries are left: %v", w.Below)
	}
}

func TestLanesThatSkipToTheReconvergencePointTakeNoEntry(t *testing.T) {
	w := newWarp()
	w.diverge(lowLanes, 30, 11, 30, 0)
	w.jump(30)
	expectTop(t, w, everyLane, 30)
}

func TestNestedBranchesReconvergeInsideOut(t *testing.T) {
	w := newWarp()
	w.diverge(lowLanes, 40, 11, 50, 0)
	w.diverge(highLanes&evenLanes, 20, 13, 30, 0)
	w.jump(30)
	w.jump(30)
	expectTop(t, w, highLanes, 30)
	w.jump(50)
	expectTop(t, w, lowLanes, 40)
}

func TestALoopDoesNotGrowTheStack(t *testing.T) {
	w := newWarp()
	for lane := range 31 {
		w.diverge(uint32(everyLane)<<(lane+1), 2, 11, 11, 0)
		if len(w.Below) != 1 {
			t.Fatalf("after %d trips there are %d entries below the top", lane+1, len(w.Below))
		}
	}
	w.jump(11)
	expectTop(t, w, everyLane, 11)
}

func TestPathsWithNoReconvergencePointRunOneAfterTheOther(t *testing.T) {
	w := newWarp()
	w.diverge(lowLanes, 20, 11, exec.NoPC, 0)
	w.remove(highLanes, 0)
	w.pop()
	expectTop(t, w, lowLanes, 20)
}

func TestLanesThatExitAreNotAwaited(t *testing.T) {
	w := newWarp()
	w.diverge(lowLanes, 20, 11, 30, 0)
	w.remove(highLanes, 0)
	w.pop()
	w.jump(30)
	expectTop(t, w, lowLanes, 30)
}

func TestLanesThatReturnEarlyWaitInTheCaller(t *testing.T) {
	w := newWarp()
	w.Top.PC = 8
	w.push(Entry{Mask: everyLane, PC: 100, Reconverge: exec.NoPC, Depth: 1, Kind: Call})
	w.remove(lowLanes, 1)
	w.pop()
	expectTop(t, w, highLanes, 100)
	w.remove(highLanes, 1)
	w.pop()
	expectTop(t, w, everyLane, 8)
}

func TestAConvergedWarpHasNoPathToYieldTo(t *testing.T) {
	found := newWarp().yield(nearestPath)
	if found {
		t.Fatal("it found one")
	}
}

func TestYieldingTakesTheNearestOrTheFarthestPath(t *testing.T) {
	nested := func() *Warp {
		w := newWarp()
		w.diverge(lowLanes, 40, 11, 50, 0)
		w.diverge(highLanes&evenLanes, 20, 13, 30, 0)
		return w
	}
	w := nested()
	w.yield(nearestPath)
	expectTop(t, w, highLanes&evenLanes, 20)

	w = nested()
	w.yield(farthestPath)
	expectTop(t, w, lowLanes, 40)
}

// This is what lets the holder of a lock release it while the rest of its warp spins.
func TestLanesAtTheReconvergencePointGoOnWhenTheOthersYield(t *testing.T) {
	w := newWarp()
	w.diverge(everyLane&^1, 2, 11, 11, 0)
	w.yield(farthestPath)
	expectTop(t, w, 1, 11)
}

func TestAWaitingPathIsNotYieldedTo(t *testing.T) {
	w := newWarp()
	w.diverge(lowLanes, 20, 11, 30, 0)
	w.wait(AtBarrier)
	w.yield(nearestPath)
	expectTop(t, w, lowLanes, 20)
	found := w.yield(nearestPath)
	if found {
		t.Fatalf("it yielded to %+v", w.Top)
	}
}

func TestPathsThatWaitAtOneInstructionMerge(t *testing.T) {
	w := newWarp()
	w.diverge(lowLanes, 20, 11, 30, 0)
	w.jump(25)
	w.wait(AtBarrier)
	w.yield(nearestPath)
	w.jump(25)
	w.wait(AtBarrier)
	expectTop(t, w, everyLane, 25)
}
