package random

import (
	"encoding/binary"
	"math"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// engine is a source of random words. It has many lanes, each with a sequence of its own, which take turns to make a group of values.
type engine interface {
	name() string
	lanes() int
	// stateWords is the size of a lane's state.
	stateWords() int
	// start returns the states of all lanes, once so many single words have been taken from them in turn.
	start(seed, offset uint64) []uint32
	// draw and writeDraw take words from a lane, on the host and in a kernel.
	draw(seed uint64, lane int, state []uint32, count int) []uint32
	writeDraw(b *emit.Builder, lane emit.Value, state emit.Vector, count int) emit.Vector
}

func (g *generator) engine() engine {
	if g.Type == philoxType {
		return philox{}
	}
	return xorwow{}
}

func (g *generator) freeStates(host standin.Host) error {
	switch {
	case g.States == 0:
		return nil
	case g.OnHost:
		return host.Delete(g.States)
	default:
		return host.Free(g.States)
	}
}

func (g *generator) firstStates() (states []byte) {
	// Numbers can always be encoded.
	switch {
	case g.isQuasi():
		states, _ = binary.Append(nil, binary.LittleEndian, allDirections(int(g.Dimensions)))
	case g.Type == twisterType:
		states, _ = binary.Append(nil, binary.LittleEndian, twisterStates(g.Seed))
	default:
		states, _ = binary.Append(nil, binary.LittleEndian, g.engine().start(g.Seed, g.Offset))
	}
	return states
}

// seed makes the states, unless they are up to date.
func (g *generator) seed(c *standin.Call) (err error) {
	if g.Seeded {
		return nil
	}
	if err := g.freeStates(c); err != nil {
		return err
	}
	states := g.firstStates()
	g.Seeded, g.Position = true, g.Offset
	if !g.OnHost {
		g.States, err = c.Upload(states, 0)
		return err
	}
	g.States, err = c.New(len(states))
	if err != nil {
		return err
	}
	return c.Write(g.States, states)
}

// request is what one call generates. Its values begin and end anywhere in a group.
type request struct {
	distribution
	Engine engine
	// Group is how many values a lane makes in its turn.
	Group int

	output          uint64
	firstLane       int
	skipped, count  int // values of the first group that an earlier call has taken, and those to make
	mean, deviation float64
}

func (d distribution) generate(g *generator, c *standin.Call) error {
	r := &request{distribution: d, Engine: g.engine(), Group: d.values(), output: c.Pointer(), count: c.Long()}
	if d.Shape >= normal {
		r.mean, r.deviation = c.Real(d.Data == emit.Double), c.Real(d.Data == emit.Double)
	}
	if g.isQuasi() {
		r.Group = int(g.Dimensions)
	}
	switch {
	case d.Shape == bits && 8*d.Data.Bytes() != g.width():
		return errWrongType
	case r.count%r.Group != 0:
		return errOddLength
	case r.count < 0 || r.count > math.MaxInt32/2:
		return standin.Unsupported("of more than 2^30 numbers")
	case r.count == 0:
		return nil
	case r.output == 0:
		return standin.Invalid("its pointer is null")
	}
	if err := g.seed(c); err != nil {
		return err
	}
	switch {
	case g.isQuasi():
		return r.generateQuasi(g, c)
	case g.Type == twisterType:
		return r.generateTwisted(g, c)
	default:
		return r.generateInLanes(g, c)
	}
}

func (r *request) generateInLanes(g *generator, c *standin.Call) error {
	groups, advance := g.Position, r.count/r.Group
	if g.Type == philoxType {
		r.Group, r.skipped = philoxGroup, int(g.Position%philoxGroup)
		groups, advance = g.Position/philoxGroup, r.count
	}
	r.firstLane = int(groups % uint64(r.Engine.lanes()))
	g.Position += uint64(advance)
	if g.OnHost {
		return r.onHost(c, g)
	}
	return c.Launch(g.Stream, r.launch(g))
}

func (r *request) groups() int { return standin.Blocks(r.skipped+r.count, r.Group) }

func (r *request) wordsInGroup() int { return r.Group * r.Data.Bytes() / 4 }

// onHost does what the kernel does. A group that is not used up leaves its lane's state alone, so the next call makes it again.
func (r *request) onHost(c *standin.Call, g *generator) error {
	size := r.Engine.stateWords()
	states := make([]uint32, r.Engine.lanes()*size)
	standin.Get(c, g.States, states)
	var output []byte
	state := make([]uint32, size)
	for group := range r.groups() {
		lane := (r.firstLane + group) % r.Engine.lanes()
		copy(state, states[lane*size:])
		output = r.appendValues(output, r.Engine.draw(g.Seed, lane, state, r.wordsInGroup()), r.mean, r.deviation)
		if (group+1)*r.Group <= r.skipped+r.count {
			copy(states[lane*size:], state)
		}
	}
	c.Fail(standin.Put(c, g.States, states))
	return standin.Put(c, r.output, output[r.skipped*r.Data.Bytes():][:r.count*r.Data.Bytes()])
}

func (r *request) launch(g *generator) *standin.Launch {
	const threads = 64
	l := &standin.Launch{Kernel: kernel{r.distribution, r.Engine, r.Group}, Threads: threads}
	l.Grid = [3]int{standin.Blocks(min(r.groups(), r.Engine.lanes()), threads), 1, 1}
	l.Args.Pointer("output", r.output)
	l.Args.Pointer("states", g.States)
	l.Args.Long("seed", int(g.Seed))
	l.Args.Int("first_lane", r.firstLane)
	l.Args.Int("skipped", r.skipped)
	l.Args.Int("count", r.count)
	r.addParameters(&l.Args)
	return l
}

func (r *request) addParameters(args *emit.Args) {
	if r.Shape >= normal {
		args.Real("mean", r.Data.Register(), r.mean)
		args.Real("deviation", r.Data.Register(), r.deviation)
	}
}

// kernel has a thread for each lane.
type kernel struct {
	Distribution distribution
	Engine       engine
	Group        int
}

func (k kernel) Name() string {
	return "rand_" + k.Engine.name() + "_" + k.Distribution.String()
}

func (k kernel) Write(b *emit.Builder) {
	data, thread, count := k.Distribution.Data, b.GlobalThread(), b.Param("count")
	lane := thread.Add(b.Param("first_lane")).Modulo(k.Engine.lanes())
	stateAt := b.Param("states").Element(lane, 4*k.Engine.stateWords())
	kept, state := make(emit.Vector, k.Engine.stateWords()), make(emit.Vector, k.Engine.stateWords())
	for i := range kept {
		kept[i] = stateAt.At(4*i).Load(emit.Int32, emit.Always).Re
		state[i] = kept[i].Copy()
	}
	b.For(thread.Times(k.Group).Sub(b.Param("skipped")), count, b.Int(k.Engine.lanes()*k.Group), func(first emit.Value) {
		values := k.Distribution.write(b, k.Engine.writeDraw(b, lane, state, k.Group*data.Bytes()/4))
		at := b.Param("output").Element(first, data.Bytes())
		for i, value := range values {
			wanted := b.Result(emit.Predicate, "setp.lt.u32", first.Plus(i), count)
			at.At(i*data.Bytes()).Store(data, wanted, emit.Number{Re: value})
		}
		usedUp := first.Plus(k.Group - 1).Less(count)
		for i := range kept {
			kept[i].Set(usedUp.Select(state[i], kept[i]))
		}
	})
	for i, word := range kept {
		stateAt.At(4*i).Store(emit.Int32, emit.Always, emit.Number{Re: word})
	}
}
