// Package fft stands in for cuFFT.
package fft

import (
	"strings"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// Plans are those that a process has made. A cufftHandle is too small to be a pointer, so they are kept here.
type Plans struct {
	ByHandle map[int]*Plan
	Made     int
}

// Library returns the stand-in, which keeps its state in some Plans.
func Library(plans *Plans) *standin.Library {
	all := map[string]func(*standin.Call) error{
		"cufftCreate":  func(c *standin.Call) error { return plans.add(c, c.Pointer(), &Plan{}) },
		"cufftDestroy": plans.destroy,
		"cufftSetStream": func(c *standin.Call) error {
			p := plans.find(c)
			p.Stream = standin.Stream(c.Pointer())
			return c.Err()
		},
		"cufftGetVersion":  func(c *standin.Call) error { return standin.Put(c, c.Pointer(), int32(1000*version(c).Major)) },
		"cufftGetProperty": func(c *standin.Call) error { return version(c).PutProperty(c) },
		"cufftGetSize": func(c *standin.Call) error {
			plans.find(c)
			return putWorkSize(c)
		},
	}
	for _, name := range []string{"cufftSetWorkArea", "cufftSetAutoAllocation"} {
		all[name] = func(c *standin.Call) error {
			plans.find(c)
			return c.Err()
		}
	}
	for shape := range strings.FieldsSeq("1d 2d 3d Many Many64") {
		all["cufftPlan"+shape], all["cufftMakePlan"+shape] = plans.createAndMake, plans.make
		all["cufftEstimate"+shape], all["cufftGetSize"+shape] = plans.estimate, plans.estimate
	}
	all["cufftXtMakePlanMany"], all["cufftXtGetSizeMany"], all["cufftXtExec"] = plans.make, plans.estimate, plans.execute
	for name := range kinds() {
		all["cufftExec"+name] = plans.execute
	}
	return &standin.Library{Prefix: "cufft", Functions: all, Codes: map[*standin.Status]uint64{
		standin.ErrHandle: 1, standin.ErrMemory: 2, standin.ErrValue: 4, standin.ErrExecution: 6, standin.ErrSize: 8, standin.ErrUnsupported: 16,
	}}
}

// version is one behind that of the toolkit.
func version(c *standin.Call) standin.Version { return standin.Version{Major: c.Toolkit().Major - 1} }

// kind is a cufftType.
type kind struct {
	number        int
	input, output emit.Data
}

func kinds() map[string]kind {
	return map[string]kind{
		"R2C": {0x2a, emit.Single, emit.Complex}, "C2R": {0x2c, emit.Complex, emit.Single}, "C2C": {0x29, emit.Complex, emit.Complex},
		"D2Z": {0x6a, emit.Double, emit.DoubleComplex}, "Z2D": {0x6c, emit.DoubleComplex, emit.Double}, "Z2Z": {0x69, emit.DoubleComplex, emit.DoubleComplex},
	}
}

func (plans *Plans) add(c *standin.Call, result uint64, p *Plan) error {
	if err := standin.Put(c, result, int32(plans.Made+1)); err != nil {
		return err
	}
	if plans.ByHandle == nil {
		plans.ByHandle = map[int]*Plan{}
	}
	plans.Made++
	plans.ByHandle[plans.Made] = p
	return nil
}

// find takes a handle. If that is not valid, the call fails, and the plan is a dummy.
func (plans *Plans) find(c *standin.Call) *Plan {
	if p := plans.ByHandle[c.Enum()]; p != nil {
		return p
	}
	c.Fail(standin.ErrHandle)
	return &Plan{}
}

func (plans *Plans) destroy(c *standin.Call) error {
	handle := c.Enum()
	p := plans.ByHandle[handle]
	if p == nil {
		return standin.ErrHandle
	}
	if err := p.release(c); err != nil {
		return err
	}
	delete(plans.ByHandle, handle)
	return nil
}

// putWorkSize says that the program need provide no work area, since the kernels use their stream's scratch memory.
func putWorkSize(c *standin.Call) error {
	if result := c.Pointer(); result != 0 {
		return standin.Put(c, result, uint64(0))
	}
	return c.Err()
}

func (plans *Plans) createAndMake(c *standin.Call) error {
	result, p := c.Pointer(), readPlan(c)
	if c.Err() == nil {
		c.Fail(p.prepare(c))
	}
	return plans.add(c, result, p)
}

func (plans *Plans) make(c *standin.Call) error {
	old, p := plans.find(c), readPlan(c)
	if old.Rank != 0 {
		c.Fail(standin.ErrHandle)
	}
	if err := putWorkSize(c); err != nil {
		return err
	}
	if err := p.prepare(c); err != nil {
		return err
	}
	p.Stream = old.Stream
	*old = *p
	return nil
}

func (plans *Plans) estimate(c *standin.Call) error {
	if strings.Contains(c.Name, "GetSize") {
		plans.find(c)
	}
	readPlan(c)
	return putWorkSize(c)
}

// readPlan takes the arguments that describe a transform, in whichever form the function's name says.
func readPlan(c *standin.Call) *Plan {
	p := &Plan{}
	if strings.Contains(c.Name, "Many") {
		p.readMany(c)
		return p
	}
	sizes, batch := make([]int, c.Name[len(c.Name)-2]-'0'), 1
	for i := range sizes {
		sizes[i] = c.Enum()
	}
	p.readKind(c)
	if len(sizes) == 1 {
		batch = c.Enum()
	}
	c.Fail(p.setSizes(sizes, batch))
	return p
}

func (p *Plan) readKind(c *standin.Call) {
	number := c.Enum()
	for _, k := range kinds() {
		if k.number == number {
			p.Input.Data, p.Output.Data = k.input, k.output
			return
		}
	}
	c.Fail(standin.Invalid("%#x is no type of transform", number))
}

func (p *Plan) readMany(c *standin.Call) {
	typed := strings.Contains(c.Name, "Xt")
	wide, size := typed || strings.HasSuffix(c.Name, "64"), c.Enum
	if wide {
		size = c.Long
	}
	rank := c.Enum()
	if rank < 1 || rank > 3 {
		c.Fail(standin.ErrSize)
		return
	}
	sizes, basic := readSizes(c, c.Pointer(), rank, wide), false
	for _, l := range []*Layout{&p.Input, &p.Output} {
		embedding, stride, distance := c.Pointer(), size(), size()
		if embedding == 0 {
			basic = true
		} else {
			l.setStrides(readSizes(c, embedding, rank, wide), stride, distance)
		}
		if typed {
			l.Data = emit.Data(c.Enum())
		}
	}
	if basic {
		p.Input.Strides, p.Output.Strides = [4]int{}, [4]int{}
	}
	if !typed {
		p.readKind(c)
	}
	in, out := p.Input.Data, p.Output.Data
	if in.Real() != out.Real() || !in.IsComplex() && !out.IsComplex() {
		c.Fail(standin.Unsupported("from %s to %s", in, out))
	}
	c.Fail(p.setSizes(sizes, size()))
}

func readSizes(c *standin.Call, address uint64, rank int, wide bool) []int {
	narrow, long, sizes := make([]int32, rank), make([]int64, rank), make([]int, rank)
	if wide {
		standin.Get(c, address, long)
	} else {
		standin.Get(c, address, narrow)
	}
	for i := range sizes {
		sizes[i] = int(narrow[i]) + int(long[i])
	}
	return sizes
}

func (plans *Plans) execute(c *standin.Call) error {
	const forward, backward = -1, 1
	p, input, output := plans.find(c), c.Pointer(), c.Pointer()
	if p.Rank == 0 {
		return standin.ErrHandle
	}
	k, named := kinds()[strings.TrimPrefix(c.Name, "cufftExec")]
	c.Require(!named || k.input == p.Input.Data && k.output == p.Output.Data, "its plan is for another type of transform")
	c.Require(input != 0 && input%uint64(p.Input.Data.Bytes()) == 0 && output != 0 && output%uint64(p.Output.Data.Bytes()) == 0, "a pointer is null or misaligned")
	inverse := !p.Output.Data.IsComplex()
	if !p.isReal() {
		direction := c.Enum()
		c.Require(direction == forward || direction == backward, "its direction is %d", direction)
		inverse = direction == backward
	}
	if c.Err() != nil {
		return c.Err()
	}
	return p.execute(c, input, output, inverse)
}
