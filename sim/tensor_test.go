package sim_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/warpsim/warpsim/sim"
)

// element is a type of matrix element. The tests use small integers, whose products and sums are exact in all of them.
type element string

func (e element) bits() int {
	return map[element]int{"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "s32": 32, "f64": 64}[e]
}

func (e element) encode(n int) uint64 {
	half := uint64(float16.Fromfloat32(float32(n)).Bits())
	switch single := uint64(math.Float32bits(float32(n))); e {
	case "f64":
		return math.Float64bits(float64(n))
	case "f32":
		return single
	case "tf32": // whose low bits are ignored
		return single | 0x1fff
	case "bf16":
		return single >> 16
	case "f16":
		return half
	case "e5m2":
		return half >> 8
	case "e4m3":
		return truth(n < 0)<<7 | []uint64{0, 0x38, 0x40, 0x44}[max(n, -n)]
	}
	return uint64(n) & mask(e.bits())
}

func (e element) random(rows, columns int) [][]int {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(columns*e.bits())))
	m := make([][]int, rows)
	for i := range rows * columns {
		m[i/columns] = append(m[i/columns], pick(e == "b1", random.IntN(2), pick(e[0] == 'u', random.IntN(16), random.IntN(7)-3)))
	}
	return m
}

// put sets the element with an index in packed memory.
func (e element) put(memory []byte, index, n int) {
	for bit := range e.bits() {
		at := index*e.bits() + bit
		memory[at/8] |= byte(e.encode(n)>>bit&1) << (at % 8)
	}
}

func multiplied(a, b, c [][]int, xor bool) func(i, j int) int {
	return func(i, j int) int {
		sum := c[i][j]
		for k := range b {
			sum += pick(xor, a[i][k]^b[k][j], a[i][k]*b[k][j])
		}
		return sum
	}
}

// registerList declares the registers for so many elements, and lists them.
func registerList(body *strings.Builder, name string, e element, count int) []string {
	size := max(e.bits(), 32)
	var list []string
	for i := range count * e.bits() / size {
		list = append(list, fmt.Sprint(name, "_", i))
		fmt.Fprintf(body, ".reg .b%d %s;", size, list[i])
	}
	return list
}

func braced(list []string) string { return "{" + strings.Join(list, ", ") + "}" }

// expectMemory runs two warps over a buffer in every engine.
func expectMemory(t *testing.T, what, ptx string, before, want []byte) {
	t.Helper()
	for _, o := range []sim.Options{{}, {Portable: true}, sim.CompilingAtOnce(), timing()} {
		r := newRig(t, tinyGPU(), o, ptx, len(before))
		check(t, r.Write(r.buffer, before))
		if r.launch(1, 64).finishInPieces(400); string(r.contents()) != string(want) {
			t.Errorf("%s is wrong with %+v", what, o)
		}
	}
}

// layout is one of the manual's formulas for where a lane's element i lies. g is laneid >> 2, and t is laneid % 4.
type layout func(g, t, i int) (row, column int)

func TestMMAHasTheManualsFragments(t *testing.T) {
	t.Parallel()
	bit := func(i, value int) int { return int(truth(i&value != 0)) }
	sums := func(g, t, i int) (int, int) { return g + 8*bit(i, 2), 2*t + i&1 }
	halfA, halfB := func(g, t, i int) (int, int) { return g + 8*bit(i, 2), 2*t + i&1 + 8*bit(i, 4) }, func(g, t, i int) (int, int) { return 2*t + i&1 + 8*bit(i, 2), g }
	wordA, wordB := func(g, t, i int) (int, int) { return g + 8*bit(i, 1), t + 4*bit(i, 2) }, func(g, t, i int) (int, int) { return t + 4*i, g }
	byteA, byteB := func(g, t, i int) (int, int) { return g + 8*bit(i, 4), 4*t + i&3 + 16*bit(i, 8) }, func(g, t, i int) (int, int) { return 4*t + i&3 + 16*bit(i, 4), g }
	nibbleA, nibbleB := func(g, t, i int) (int, int) { return g + 8*bit(i, 8), 8*t + i&7 + 32*bit(i, 16) }, func(g, t, i int) (int, int) { return 8*t + i&7 + 32*bit(i, 8), g }
	bitA, bitB := func(g, t, i int) (int, int) { return g + 8*bit(i, 32), 32*t + i&31 + 128*bit(i, 64) }, func(g, t, i int) (int, int) { return 32*t + i&31 + 128*bit(i, 32), g }
	// For Volta's shape, where g / 4 is 1 in the upper sixteen lanes. All four of its products are given the same matrices.
	own, swapped := func(g, t, i int) (int, int) { return t + g&4, i }, func(g, t, i int) (int, int) { return i, t + g&4 }
	columnA, rowB := func(g, t, i int) (int, int) { return i + g&4, t }, func(g, t, i int) (int, int) { return t, i + g&4 }
	quadSums := func(g, t, i int) (int, int) { return t&1 + i&2 + g&4, i&4 + t&2 + i&1 }
	for form, layouts := range map[string][4]layout{
		"m16n8k8.row.col.f16.f16.f16.f16": {sums, halfA, halfB, sums}, "m16n8k16.row.col.f32.f16.f16.f32": {sums, halfA, halfB, sums},
		"m16n8k16.row.col.f32.bf16.bf16.f32": {sums, halfA, halfB, sums}, "m8n8k4.row.col.f64.f64.f64.f64": {sums, wordA, wordB, sums},
		"m16n8k4.row.col.f32.tf32.tf32.f32": {sums, wordA, wordB, sums}, "m16n8k8.row.col.f32.tf32.tf32.f32": {sums, wordA, wordB, sums},
		"m8n8k16.row.col.s32.s8.u8.s32": {sums, byteA, byteB, sums}, "m16n8k32.row.col.s32.u8.s8.s32.satfinite": {sums, byteA, byteB, sums},
		"m16n8k32.row.col.f32.e4m3.e5m2.f32": {sums, byteA, byteB, sums}, "m16n8k64.row.col.s32.s4.u4.s32": {sums, nibbleA, nibbleB, sums},
		"m8n8k128.row.col.s32.b1.b1.s32.xor.popc": {sums, bitA, bitB, sums}, "m16n8k256.row.col.s32.b1.b1.s32.and.popc": {sums, bitA, bitB, sums},
		"m8n8k4.row.col.f32.f16.f16.f16": {quadSums, own, swapped, own}, "m8n8k4.col.row.f32.f16.f16.f32": {quadSums, columnA, rowB, quadSums},
	} {
		testMMA(t, form, layouts)
	}
}

// testMMA gives each thread 64 bytes for each of its fragments of D, A, B and C.
func testMMA(t *testing.T, form string, layouts [4]layout) {
	t.Helper()
	var m, n, k int
	must(fmt.Sscanf(form, "m%dn%dk%d", &m, &n, &k))
	var types [4]element
	for i := range types {
		types[i] = element(strings.Split(form, ".")[3+i])
	}
	matrices := [4][][]int{nil, types[1].random(m, k), types[2].random(k, n), types[3].random(m, n)}
	product := multiplied(matrices[1], matrices[2], matrices[3], strings.Contains(form, "xor"))
	before, want := make([]byte, 64*256), make([]byte, 64*256)
	var body, stores strings.Builder
	var operands []string
	for f, size := range [...]int{m * n, m * k, k * n, m * n} {
		count := size / pick(k == 4 && types[1] == "f16", 8, 32)
		for i := range 64 * count {
			lane, at := i/count, i/count*256+f*64
			if row, column := layouts[f](lane%32/4, lane%4, i%count); f == 0 {
				types[f].put(want[at:], i%count, product(row, column))
			} else {
				types[f].put(before[at:], i%count, matrices[f][row][column])
				types[f].put(want[at:], i%count, matrices[f][row][column])
			}
		}
		registers, bits := registerList(&body, fmt.Sprint("f", f), types[f], count), max(types[f].bits(), 32)
		for i, r := range registers {
			fmt.Fprintf(&body, "ld.b%d %s, [mine+%d];", bits, r, f*64+i*bits/8)
			fmt.Fprintf(&stores, "st.b%d [mine+%d], %s;", bits, f*64+i*bits/8, r)
		}
		operands = append(operands, braced(registers))
	}
	ptx := kernelOf("mad.wide.u32 mine, id, 256, data;" + body.String() + "mma.sync.aligned." + form + " " + strings.Join(operands, ", ") + ";" + stores.String())
	expectMemory(t, form, ptx, before, want)
}

func TestWMMAMultipliesMatricesInEveryLayout(t *testing.T) {
	t.Parallel()
	for _, form := range []string{
		"m16n16k16 f16 f32", "m8n32k16 f16 f16", "m32n8k16 f16 f32", "m32n8k16 bf16 f32", "m16n16k8 tf32 f32",
		"m8n32k16 s8 s32", "m16n16k16 u8 s32", "m8n8k4 f64 f64", "m8n8k32 s4 s32", "m8n8k128 b1 s32",
	} {
		words := strings.Fields(form)
		testWMMA(t, words[0], element(words[1]), element(words[2]), [4]string{"row", "row", "col", "col"})
		if element(words[1]).bits() >= 8 {
			testWMMA(t, words[0], element(words[1]), element(words[2]), [4]string{"col", "col", "row", "row"})
		}
	}
}

// testWMMA has D, A, B and C in turn in the buffer. The lines of all but C are padded.
func testWMMA(t *testing.T, shape string, in, out element, layouts [4]string) {
	t.Helper()
	const room, padded = 32 << 10, 128
	var m, n, k int
	must(fmt.Sscanf(shape, "m%dn%dk%d", &m, &n, &k))
	matrices := [4][][]int{out.random(m, n), in.random(m, k), in.random(k, n), out.random(m, n)}
	product := multiplied(matrices[1], matrices[2], matrices[3], in == "b1")
	before, want := make([]byte, 4*room), make([]byte, 4*room)
	var body strings.Builder
	var operands []string
	for f, e := range [...]element{out, in, in, out} {
		rows, columns := len(matrices[f]), len(matrices[f][0])
		stride := pick(f == 3, pick(layouts[f] == "row", columns, rows), padded)
		for i := range rows * columns {
			row, column := i/columns, i%columns
			at := pick(layouts[f] == "row", row*stride+column, column*stride+row)
			if f == 0 {
				e.put(want, at, product(row, column))
			} else {
				e.put(before[f*room:], at, matrices[f][row][column])
				e.put(want[f*room:], at, matrices[f][row][column])
			}
		}
		operands = append(operands, braced(registerList(&body, fmt.Sprint("f", f), e, pick(e == "f16" && f%3 != 0, 16, rows*columns/32))))
		if f > 0 {
			fmt.Fprintf(&body, "wmma.load.%c.sync.aligned.%s.%s.global.%s %s, [data+%d]%s;", "dabc"[f], layouts[f], shape, e, operands[f], f*room, pick(f == 3, "", ", 128"))
		}
	}
	types := pick(in == "f16", []any{out, ".", out}, []any{out, ".", in, ".", in, ".", out})
	fmt.Fprintf(&body, "wmma.mma%s.sync.aligned.%s.%s.%s.%s %s;", pick(in == "b1", ".xor.popc", ""), layouts[1], layouts[2], shape, fmt.Sprint(types...), strings.Join(operands, ", "))
	fmt.Fprintf(&body, "wmma.store.d.sync.aligned.%s.%s.%s [data], %s, %d;", layouts[0], shape, out, operands[0], padded)
	expectMemory(t, fmt.Sprint(shape, in, layouts), kernelOf(body.String()), before, want)
}

// Each half of the shared tile holds its own index, and lane i names the row that starts at half 8 * (31 - i).
func TestMatricesAreLoadedAndTransposed(t *testing.T) {
	t.Parallel()
	const fill = toTile + "mad.lo.u32 r0, tid, 0x20002, 0x10000; st.shared.u32 [r5], r0; bar.sync 0; mov.u32 r0, %laneid; sub.u32 r0, 31, r0; mad.lo.u32 r5, r0, 16, r4;"
	at := func(matrix, row, column uint32) uint32 { return (31-8*matrix-row)*8 + column }
	plain := func(id uint32) uint32 { return at(3, id%32/4, id%4*2) | at(3, id%32/4, id%4*2+1)<<16 }
	transposed := func(id uint32) uint32 { return at(1, id%4*2, id%32/4) | at(1, id%4*2+1, id%32/4)<<16 }
	for body, want := range map[string]func(uint32) uint32{
		"ldmatrix.sync.aligned.m8n8.x4.shared.b16 {r5, r1, r2, r3}, [r5];":                                       plain,
		"cvt.u64.u32 d0, r5; cvta.shared.u64 d0, d0; ldmatrix.sync.aligned.m8n8.x2.trans.b16 {r0, r3}, [d0];":    transposed,
		"ldmatrix.sync.aligned.m8n8.x2.shared.b16 {r0, r1}, [r5]; movmatrix.sync.aligned.m8n8.trans.b16 r3, r1;": transposed,
	} {
		expectWords(t, kernelOf(fill+body+storeResult, tile), 1, 128, want)
	}
	r := newRig(t, tinyGPU(), sim.Options{}, kernelOf("movmatrix.sync.aligned.m8n8.trans.b16 r3, r1;"), 4)
	if err := r.launch(1, 40).runTo(); !errors.Is(err, sim.ErrIllegalInstruction) {
		t.Errorf("a partial warp gives %v", err)
	}
}

// The sums of real numbers are not exact, and both code paths must round them alike.
func TestProductsAreTheSameOnEveryPath(t *testing.T) {
	t.Parallel()
	before := make([]byte, 64*32)
	must(rand.NewChaCha8([32]byte{}).Read(before))
	binary.LittleEndian.PutUint64(before, 0x7ff4000000000001)
	const load = "mad.wide.u32 mine, id, 32, data; ld.v4.b32 {r0, r1, r2, r3}, [mine]; ld.v2.b64 {d0, d1}, [mine]; ld.v2.b64 {d2, d3}, [mine+16]; mma.sync.aligned."
	for _, form := range []string{
		"m16n8k8.row.col.f16.f16.f16.f16 {r0, r1}, {r0, r1}, {r2}, {r3, r2};", "m16n8k8.row.col.f32.bf16.bf16.f32 {r0, r1, r2, r3}, {r0, r1}, {r2}, {r3, r2, r1, r0};",
		"m8n8k4.row.col.f64.f64.f64.f64 {d0, d1}, {d0}, {d1}, {d2, d3};",
		"m16n8k16.row.col.f32.f16.f16.f32 {r0, r1, r2, r3}, {r0, r1, r2, r3}, {r2, r1}, {r1, r2, r3, r0};",
		"m16n8k16.row.col.f16.f16.f16.f32 {r0, r1}, {r0, r1, r2, r3}, {r2, r1}, {r1, r0, r3, r2};",
		"m16n8k8.row.col.f32.tf32.tf32.f32 {r0, r1, r2, r3}, {r3, r2, r1, r0}, {r2, r1}, {r0, r1, r2, r3};",
		"m16n8k32.row.col.s32.s8.u8.s32 {r0, r1, r2, r3}, {r0, r1, r2, r3}, {r2, r1}, {r0, r1, r3, r2};",
	} {
		ptx := kernelOf(load + form + "st.v4.b32 [mine], {r0, r1, r2, r3}; st.v2.b64 [mine+16], {d0, d1};")
		r := newRig(t, tinyGPU(), sim.Options{Portable: true}, ptx, len(before))
		check(t, r.Write(r.buffer, before))
		r.launch(1, 64).finish()
		expectMemory(t, form, ptx, before, r.contents())
	}
}
