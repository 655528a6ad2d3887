// Package random stands in for cuRAND's host interface, with the generators XORWOW, Philox, MTGP32 and Sobol.
// Except where they warn, they give the numbers that cuRAND's do, in the same order, so a program's results can be compared with a GPU's.
package random

import (
	"strings"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// These are curandRngType_ts.
const (
	defaultType, xorwowType, twisterType, philoxType = 100, 101, 141, 161
	defaultQuasiType, sobol32Type, sobol64Type       = 200, 201, 203
)

// generator is what a curandGenerator_t points to.
type generator struct {
	Magic        uint64
	Type         int32
	OnHost       bool
	Seeded       bool   // the states follow from the seed and the offset
	Dimensions   uint16 // of a Sobol sequence
	Seed, Offset uint64
	// Position is how far the sequence has got: in values for Philox, in groups for XORWOW, and in points for Sobol.
	Position uint64
	// States is the address of those of all lanes, or of the directions, in the memory that the numbers go to.
	States uint64
	Stream standin.Stream
}

const generatorMagic = 0x646e6172

var (
	errOddLength = standin.NewStatus("normal numbers come in pairs, and quasirandom ones in whole points")
	errWrongType = standin.NewStatus("its generator is of another type")
)

// version is that of cuRAND in CUDA 12.
var version = standin.Version{Major: 10, Minor: 3}

// Library returns the stand-in.
func Library() *standin.Library {
	all := map[string]func(*standin.Call) error{
		"curandCreateGenerator": create, "curandCreateGeneratorHost": create,
		"curandGetProperty": version.PutProperty,
		"curandGetVersion": func(c *standin.Call) error {
			return standin.Put(c, c.Pointer(), int32(1000*version.Major+100*version.Minor))
		},
		"curandDestroyGenerator": destroy,
		"curandGenerateSeeds":    changing((*generator).seed),
		"curandSetStream": changing(func(g *generator, c *standin.Call) error {
			g.Stream = standin.Stream(c.Pointer())
			return nil
		}),
		"curandSetPseudoRandomGeneratorSeed": changing(func(g *generator, c *standin.Call) error {
			if g.isQuasi() {
				return errWrongType
			}
			g.Seed, g.Seeded = c.Pointer(), false
			return nil
		}),
		"curandSetGeneratorOffset": changing(func(g *generator, c *standin.Call) error {
			if g.Type == twisterType {
				return errWrongType
			}
			g.Offset, g.Seeded = c.Pointer(), false
			return nil
		}),
		"curandSetGeneratorOrdering":              changing(setOrdering),
		"curandSetQuasiRandomGeneratorDimensions": changing(setDimensions),
		"curandGetDirectionVectors32":             getDirections[uint32],
		"curandGetDirectionVectors64":             getDirections[uint64],
	}
	for name, d := range map[string]distribution{
		"": {bits, emit.Int32}, "LongLong": {bits, emit.Double}, "Uniform": {uniform, emit.Single}, "Normal": {normal, emit.Single}, "LogNormal": {logNormal, emit.Single},
		"UniformDouble": {uniform, emit.Double}, "NormalDouble": {normal, emit.Double}, "LogNormalDouble": {logNormal, emit.Double},
	} {
		all["curandGenerate"+name] = changing(d.generate)
	}
	return &standin.Library{Prefix: "curand", Functions: all, Codes: map[*standin.Status]uint64{
		standin.ErrHandle: 101, standin.ErrMemory: 102, standin.ErrUnsupported: 103, standin.ErrValue: 104, errOddLength: 105, errWrongType: 103, standin.ErrExecution: 201,
	}}
}

func create(c *standin.Call) error {
	result, kind := c.Pointer(), c.Enum()
	switch kind {
	case defaultType:
		kind = xorwowType
	case defaultQuasiType:
		kind = sobol32Type
	case twisterType:
		c.Warn(inexactTwister)
	case xorwowType, philoxType, sobol32Type, sobol64Type:
	default:
		return standin.Unsupported("of type %d, which is not XORWOW, Philox, MTGP32 or unscrambled Sobol,", kind)
	}
	return standin.Create(c, result, generator{Magic: generatorMagic, Type: int32(kind), OnHost: strings.HasSuffix(c.Name, "Host"), Dimensions: 1})
}

func readGenerator(c *standin.Call) (g generator, address uint64) {
	address = c.Pointer()
	if address != 0 {
		standin.Get(c, address, &g)
	}
	if g.Magic != generatorMagic {
		c.Fail(standin.ErrHandle)
	}
	return g, address
}

// changing is for a function whose first argument is a generator.
func changing(change func(*generator, *standin.Call) error) func(*standin.Call) error {
	return func(c *standin.Call) error {
		g, address := readGenerator(c)
		if c.Err() != nil {
			return c.Err()
		}
		c.Fail(change(&g, c))
		return standin.Put(c, address, g)
	}
}

func destroy(c *standin.Call) error {
	g, address := readGenerator(c)
	if c.Err() != nil {
		return c.Err()
	}
	c.Fail(g.freeStates(c))
	if err := standin.Put(c, address, generator{}); err != nil {
		return err
	}
	return c.Delete(address)
}

// setOrdering accepts the orderings that are the default one, or that cuRAND is free to make so.
func setOrdering(_ *generator, c *standin.Call) error {
	const best, standard, legacy, dynamic, quasi = 100, 101, 103, 104, 201
	switch ordering := c.Enum(); ordering {
	case best, standard, legacy, dynamic, quasi:
		return nil
	default:
		return standin.Unsupported("of ordering %d", ordering)
	}
}
