package sim_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// operands are the bits of an instruction's sources.
type operands [3]uint64

func bitsOf(typ string) int {
	if strings.HasSuffix(typ, "x2") {
		return 32
	}
	return map[string]int{"ed": 1, "8": 8, "16": 16, "32": 32, "64": 64}[strings.TrimLeft(typ, "busfpr")]
}

func mask(bits int) uint64 { return 1<<bits - 1 }

// corners are the values at which operations on a type tend to go wrong.
func corners(typ string) []uint64 {
	n := bitsOf(typ)
	if half, packed := strings.CutSuffix(typ, "x2"); packed {
		// Among them 1 + 2^-1 and 1 + 2^-(digits-1), whose product is a tie that only a tiny addend breaks.
		one := roundHalf(1, half, "rn")
		var list []uint64
		for _, bits := range []uint64{0, 1, one, one + 1, one + 3, roundHalf(1.5, half, "rn"), roundHalf(math.MaxFloat64, half, "rz"), roundHalf(math.Inf(1), half, "rn"), 0x7fc1} {
			list = append(list, bits<<16|bits, bits<<16|bits|0x8000, bits<<16|bits|1<<31)
		}
		return list
	}
	if typ[0] != 'f' {
		return []uint64{0, 1, 2, 7, 31, 32, 33, 63, 64, 255, 256, mask(n - 1), 1 << (n - 1), 1<<(n-1) + 1, mask(n) - 1, mask(n)}
	}
	var list []uint64
	for _, x := range []float64{0, 0.5, 1, 1.5, 2.5, 3, 1 + 0x1p-23, 1 + 0x1p-52, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 0x1p-126, 0x1p-149, math.MaxFloat32, 5e-324, math.MaxFloat64, math.Inf(1), math.NaN()} {
		bits := math.Float64bits(x)
		if n == 32 {
			bits = uint64(math.Float32bits(float32(x)))
		}
		list = append(list, bits, bits|1<<(n-1))
	}
	return list
}

// inputs has every pair of corners, and then random values, many of them close enough in size to interact.
func inputs(types []string) []operands {
	random := rand.New(rand.NewPCG(1, 2))
	var list []operands
	types = append(types, types[0], types[0])
	third := corners(types[2])
	for _, a := range corners(types[0]) {
		for _, b := range corners(types[1]) {
			list = append(list, operands{a, b, third[random.IntN(len(third))]})
		}
	}
	for end := (len(list) + 768) / 64 * 64; len(list) < end; {
		var o operands
		for i, typ := range types[:3] {
			switch x := random.NormFloat64() * 8; {
			case random.IntN(3) == 0:
				o[i] = random.Uint64()
			case typ == "f32":
				o[i] = uint64(math.Float32bits(float32(x)))
			case typ == "f64":
				o[i] = math.Float64bits(x)
			default:
				o[i] = random.Uint64() >> random.IntN(64)
			}
		}
		list = append(list, o)
	}
	for i := range list {
		for k := range 3 {
			list[i][k] &= mask(bitsOf(types[k]))
		}
	}
	return list
}

// instructionKernel runs one instruction for each thread: in the even warps with every lane active,
// and in the odd ones for two lanes, then most, and then eight, each of which must leave the others alone.
func instructionKernel(instruction string, types []string) string {
	var body strings.Builder
	body.WriteString("mad.wide.u32 mine, id, 32, data;\n")
	names := []string{"x", "a", "b", "c"}[:len(types)]
	for i, typ := range types {
		if typ == "pred" {
			fmt.Fprintf(&body, ".reg .pred %s; ld.u32 r0, [mine+%d]; setp.ne.u32 %[1]s, r0, 0;\n", names[i], 8*i)
		} else {
			fmt.Fprintf(&body, ".reg .b%d %s; ld.b%d %[2]s, [mine+%[4]d];\n", max(bitsOf(typ), 16), names[i], bitsOf(typ), 8*i)
		}
	}
	statement := instruction + " " + strings.Join(names, ", ") + ";\n"
	if strings.Contains(instruction, ",") { // it has operands of its own, and may be several statements
		statement = instruction + ";\n"
	}
	unless := func(guard string) string { return "{ @" + guard + " bra skip; " + statement + "skip: }" }
	if !strings.Contains(instruction, ";") {
		unless = func(guard string) string { return "@" + strings.TrimPrefix("!"+guard, "!!") + " " + statement }
	}
	body.WriteString("and.b32 r0, id, 37; setp.eq.u32 p0, r0, 33; and.b32 r0, id, 47; setp.eq.u32 p1, r0, 46; or.pred p2, p0, p1;" +
		unless("!p1") + unless("p2") + unless("!p0"))
	if types[0] == "pred" {
		body.WriteString("selp.u32 r0, 1, 0, x; st.u32 [mine], r0;")
	} else {
		fmt.Fprintf(&body, "st.b%d [mine], x;", bitsOf(types[0]))
	}
	return kernelOf(body.String())
}

// testInstruction holds all code paths to an oracle and to each other. types has
// that of the destination, and then those of the sources.
func testInstruction(t *testing.T, instruction, types string, accepts func(in operands, got uint64) bool) {
	t.Helper()
	list := strings.Fields(types)
	cases := inputs(list[1:])
	var data []byte
	for _, o := range cases {
		data = must(binary.Append(data, binary.LittleEndian, [4]uint64{0, o[0], o[1], o[2]}))
	}
	var results [3][]byte
	for i, o := range []sim.Options{{}, {Portable: true}, sim.CompilingAtOnce()} {
		r := newRig(t, tinyGPU(), o, instructionKernel(instruction, list), len(data))
		check(t, r.Write(r.buffer, data))
		r.launch(len(cases)/64, 64).finish()
		results[i] = r.contents()
	}
	for i, in := range cases {
		fast, portable := binary.LittleEndian.Uint64(results[0][32*i:]), binary.LittleEndian.Uint64(results[1][32*i:])
		compiled := binary.LittleEndian.Uint64(results[2][32*i:])
		if fast != portable || fast != compiled || !accepts(in, fast) {
			t.Errorf("%s of %#x gives %#x, %#x on the portable path, and %#x compiled", instruction, in[:len(list)-1], fast, portable, compiled)
			return
		}
	}
}

func testExactly(t *testing.T, instruction, types string, want func(operands) uint64) {
	t.Helper()
	bits := bitsOf(strings.Fields(types)[0])
	testInstruction(t, instruction, types, func(in operands, got uint64) bool { return got == want(in)&mask(bits) })
}

var tinyGPU = sync.OnceValue(func() *sim.Config { return smallGPU("dram.size=2MiB") })

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
