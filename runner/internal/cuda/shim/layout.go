package shim

import (
	"sync/atomic"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
)

// All of this file mirrors c/shim.h, which gets the constants from here.
const (
	// StagingBytes is the most that one order moves.
	StagingBytes = command.MaxTransfer
	queueBytes   = 1 << 20
	maxWatched   = 240

	spinLimit   = 200 * time.Microsecond
	spinPenalty = 16
)

// protocol is the version of all this. A snapshot has the libraries with which its program began, so a release
// that changes the layout, or what an order means, has to go on serving the earlier ones.
const protocol = 1

// Arguments are those of a call. The upper half of a 32-bit one is garbage.
type Arguments [12]uint64

// Call is a call that the program has made.
type Call struct {
	Function uint16 // its place in Library.Functions
	Version  uint8  // of the runtime, or 0 for a function of the driver
	// Posted says that the program has gone on, so that it takes no orders and no answer.
	Posted bool
	Thread uint32 // counted from 1
	size   uint64 // of the parameters that follow a posted launch
	Args   Arguments
}

type order struct {
	action                             action
	address, size, rows, pitch, result uint64
	_                                  [2]uint64
}

type action uint64

const (
	actReturn action = iota
	actRead
	actReadString
	actWrite
	actGather
	actPrint
	actAllocate
	actFree
	actMap
	actFindFunction
	actStartCallbacks
	actNewFile
)

type hello struct {
	Purpose purpose
	Value   uint64
}

// purpose is why a process has connected.
type purpose uint64

const (
	toWatch purpose = iota // it ends when the connection does
	toAskTime
	toClaim // to be given a device; the value says whether it is a fork of a process that has one
)

// bell counts the messages to one side, which says when it needs the socket to wake it.
type bell struct {
	rung, asleep atomic.Uint32
	_            [56]byte
}

// Callback is a host function in a stream.
type Callback struct {
	Function, Data, Stream uint64
	TakesStream            uint64 // 1 for the older kind, which is also given a stream and a status
}

// Range is some of the program's memory.
type Range struct{ Address, Size uint64 }

type control struct {
	toSimulator, toProgram bell
	order                  order
	started, finished      atomic.Uint32
	callback               Callback
	era, watchedCount      uint64
	watched                [maxWatched]Range
	socketInode            uint64 // of the program's end
}

// controlBytes is where the queue starts. The staging buffer follows that.
const controlBytes = 4096
