package timed

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// Observer is told of the PTX memory instructions that one SM executes, on that SM's host thread. It cannot change a result.
type Observer interface {
	Issued(pc exec.PC, addresses *program.Addresses)
	IssuedComposite(pc exec.PC, touches []exec.Touch)
}

// Observe gives an SM an observer, or none if that is nil.
func (e *Engine) Observe(sm int, o Observer) { e.front.sms[sm].observer = o }
