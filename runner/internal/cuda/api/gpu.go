package api

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// GPU gives commands to the run's device, and turns its refusals and faults into statuses.
type GPU struct {
	caller *Caller
	device command.Device
	// CatchUp hands over the work that the program has put in streams, so that commands keep the program's order.
	CatchUp func() error `saved:"-"`

	Dialect Dialect `saved:"-"`

	// Fault is a kernel's fault. The program goes on after it, but every call that needs the device returns Sticky.
	Fault  error  `saved:"-"`
	Sticky Status `saved:"-"`

	// HasActed says that the handler in progress has done something that it would do again if it were run again.
	HasActed bool `saved:"-"`

	// NonLaunches counts the commands other than launches.
	NonLaunches int `saved:"-"`

	// Output is what kernels have printed. The program prints it when it next waits for a call.
	Output     []byte
	Refused    map[string]bool
	Properties map[command.Property]int
}

// NewGPU returns a GPU whose CatchUp is yet to be set.
func NewGPU(caller *Caller, device command.Device) *GPU {
	return &GPU{caller: caller, device: device, Refused: map[string]bool{}, Properties: map[command.Property]int{}}
}

// Warn shows the user a message, once.
func (g *GPU) Warn(message string) { g.device.Warn(message) }

// Unsupported refuses the call in progress, or a way of using it, and has the run remember that.
func (g *GPU) Unsupported(how string) error {
	err := g.NoteUnsupported(g.caller.Function.Name+" "+how, g.caller.statusName(ErrNotSupported))
	return cmp.Or(err, error(ErrNotSupported))
}

// NoteUnsupported tells the user and the run of a refusal, the first time.
func (g *GPU) NoteUnsupported(what, returned string) error {
	what = strings.TrimSpace(what)
	if g.Refused[what] {
		return nil
	}
	g.Warn(fmt.Sprintf("%s is not supported; the call returns %s", what, returned))
	_, err := g.Do(&command.Command{Op: command.Unsupported, Name: what})
	g.Refused[what] = true
	return err
}

// Refuse returns a status, and tells the user why.
func (g *GPU) Refuse(code Status, format string, args ...any) error {
	g.Warn(fmt.Sprintf("%s returns %s: %s", g.caller.Function.Name, g.caller.statusName(code), fmt.Sprintf(format, args...)))
	return code
}

// Do gives the device a command after the work that the program has put in streams.
func (g *GPU) Do(c *command.Command) (command.Reply, error) {
	if err := g.CatchUp(); err != nil {
		return command.Reply{}, err
	}
	g.noteAction(c)
	return g.Give(c)
}

// noteAction leaves out queries, and what handlers remember having done, such as loading a module.
func (g *GPU) noteAction(c *command.Command) {
	g.HasActed = g.HasActed || c.Op == command.Allocate || c.Op == command.CreateTexture || c.Op == command.SetMark
}

// Attempt is Do for a caller that deals with a refusal itself.
func (g *GPU) Attempt(c *command.Command) (command.Reply, error) {
	if err := g.CatchUp(); err != nil {
		return command.Reply{}, err
	}
	g.noteAction(c)
	return g.send(c)
}

// ordinaryRefusals are those that hardware makes too.
var ordinaryRefusals = map[command.Refusal]Status{
	command.BadArgument:   ErrInvalidValue,
	command.BadGeometry:   ErrInvalidConfiguration,
	command.BadCluster:    ErrInvalidClusterSize,
	command.DoesNotFit:    ErrLaunchOutOfResources,
	command.OutOfMemory:   ErrMemoryAllocation,
	command.TooManyBlocks: ErrCooperativeLaunchTooLarge,
}

// Give gives the device a command at once, as work does when its turn has come.
func (g *GPU) Give(c *command.Command) (command.Reply, error) {
	reply, err := g.send(c)
	if err != nil || reply.Refusal == "" {
		return reply, err
	}
	code, ordinary := ordinaryRefusals[reply.Refusal]
	if !ordinary { // Hardware would have run it, so the program cannot be expected to cope.
		return reply, input.Errorf("%s", reply.Message)
	}
	return reply, g.Refuse(code, "%s", reply.Message)
}

// Tell is Give for a command whose reply has nothing in it.
func (g *GPU) Tell(c *command.Command) error {
	_, err := g.Give(c)
	return err
}

func (g *GPU) send(c *command.Command) (command.Reply, error) {
	if g.Sticky != 0 {
		return command.Reply{}, g.Sticky
	}
	if c.Op != command.Launch {
		g.NonLaunches++
	}
	g.inDialect(c)
	reply, err := g.device.Do(c)
	g.Output = append(g.Output, reply.Output...)
	return reply, g.noteFault(err)
}

var faultStatuses = map[error]Status{
	sim.ErrIllegalAddress:     ErrIllegalAddress,
	sim.ErrMisaligned:         ErrMisalignedAddress,
	sim.ErrAssertion:          ErrAssert,
	sim.ErrStackOverflow:      ErrHardwareStack,
	sim.ErrIllegalInstruction: ErrIllegalInstruction,
}

// noteFault turns a fault into a sticky status, if hardware would have given one.
func (g *GPU) noteFault(err error) error {
	_, isFault := errors.AsType[command.Fault](err)
	if !isFault || errors.Is(err, sim.ErrBadPTX) || errors.Is(err, sim.ErrDeadlock) {
		return err
	}
	g.Fault, g.Sticky = err, ErrLaunchFailure
	for cause, code := range faultStatuses {
		if errors.Is(err, cause) {
			g.Sticky = code
		}
	}
	g.Warn(fmt.Sprintf("a kernel has faulted, so the program's calls return %s from here on", g.caller.statusName(g.Sticky)))
	return g.Sticky
}

// Property asks the device only once, and for no more than is needed, so that a recording suits as many GPUs as it can.
func (g *GPU) Property(name command.Property) (int, error) {
	if name == command.PersistingL2Bytes && g.Dialect < QueuedCopies {
		return 0, nil
	}
	if value, known := g.Properties[name]; known {
		return value, nil
	}
	reply, err := g.Do(&command.Command{Op: command.Attribute, Name: string(name)})
	if err != nil {
		return 0, err
	}
	g.Properties[name] = int(reply.Size)
	return int(reply.Size), nil
}
