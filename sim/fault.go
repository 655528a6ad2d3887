package sim

import (
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// A kernel's fault wraps one of these, or ErrBadPTX if a thread reached what warpsim cannot simulate.
var (
	ErrIllegalAddress     = exec.ErrIllegalAddress
	ErrMisaligned         = exec.ErrMisaligned
	ErrAssertion          = exec.ErrAssertion
	ErrTrap               = exec.ErrTrap
	ErrStackOverflow      = exec.ErrStackOverflow
	ErrIllegalInstruction = exec.ErrIllegalInstruction
	ErrDeadlock           = exec.ErrDeadlock
)

type faultError struct {
	kind error
	text string
}

func (e faultError) Error() string { return e.text }
func (e faultError) Unwrap() error { return e.kind }

func (l *launch) failure(f *exec.Fault) error { return faultError{f.Kind, l.kernel.describe(l, f)} }

// describe says where in the program something happened.
func (k *kernel) describe(l *launch, f *exec.Fault) string {
	return fmt.Sprintf("kernel %d (%s), block %v, thread %v: %s\n  %s",
		l.ID, k.Name, exec.BlockAt(l.Grid, l.kernel.clusterOf(&l.Launch), f.Block), exec.Dim3(l.Block).At(int64(f.Thread)), f.Cause, k.quote(f.PC))
}

// quote gives an instruction's place and its text.
func (k *kernel) quote(pc exec.PC) string {
	syntax := k.program.Code[pc].Syntax
	where := fmt.Sprintf("%s:%d", k.program.FunctionAt(pc).Unit.Name, syntax.Line)
	if source := sourceOf(k.program, pc); source != "" {
		where += " (" + source + ")"
	}
	return where + ": " + syntax.Text
}

func sourceOf(p *exec.Program, pc exec.PC) string {
	at := p.Code[pc].Syntax.Source
	if file := p.FunctionAt(pc).Unit.SourceFiles[at.File]; file != "" && at.Line > 0 {
		return fmt.Sprintf("%s:%d", file, at.Line)
	}
	return ""
}
