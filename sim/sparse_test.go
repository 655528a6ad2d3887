package sim_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// sparseKind is what the manual says about mma.sp for one size of element.
type sparseKind struct {
	// chunk is the columns that four bits of metadata describe, and patterns has the columns that each value keeps.
	chunk    int
	patterns map[uint32][]int
	// a gives the row of a lane's element i and the first column of its chunk; b is an ordinary layout.
	a, b layout
	// metadata gives the row and the chunk of a nibble, in the lane that is so many after the selector's first.
	metadata layout
}

func sparseKindOf(e element) sparseKind {
	bit := func(i, value int) int { return int(truth(i&value != 0)) }
	twoOfFour := map[uint32][]int{0b0100: {0, 1}, 0b1000: {0, 2}, 0b1001: {1, 2}, 0b1100: {0, 3}, 0b1101: {1, 3}, 0b1110: {2, 3}}
	bothRows := func(g, t, nibble int) (int, int) { return g + 8*bit(nibble, 4), 4*t + nibble&3 }
	oneRow := func(g, t, nibble int) (int, int) { return g + 8*bit(t, 1), 8*bit(t, 2) + nibble }
	switch e.bits() {
	case 32:
		return sparseKind{2, map[uint32][]int{0b0100: {0}, 0b1110: {1}},
			func(g, t, i int) (int, int) { return g + 8*bit(i, 1), 2*t + 8*bit(i, 2) }, func(g, t, i int) (int, int) { return t + 4*i, g }, bothRows}
	case 16:
		return sparseKind{4, twoOfFour,
			func(g, t, i int) (int, int) { return g + 8*bit(i, 2), 4*t + 16*bit(i, 4) }, func(g, t, i int) (int, int) { return 2*t + i&1 + i/2*8, g }, bothRows}
	case 8:
		return sparseKind{4, twoOfFour,
			func(g, t, i int) (int, int) { return g + 8*bit(i, 4), 8*t + 4*bit(i, 2) + 32*bit(i, 8) }, func(g, t, i int) (int, int) { return 4*t + i&3 + i/4*16, g }, oneRow}
	}
	pairs := map[uint32][]int{}
	for code, kept := range twoOfFour {
		pairs[code] = []int{2 * kept[0], 2*kept[0] + 1, 2 * kept[1], 2*kept[1] + 1}
	}
	return sparseKind{8, pairs,
		func(g, t, i int) (int, int) { return g + 8*bit(i, 8), 16*t + 8*bit(i, 4) + 64*bit(i, 16) }, func(g, t, i int) (int, int) { return 8*t + i&7 + i/8*32, g }, oneRow}
}

// prune zeroes half of a matrix at random, and returns the metadata of each chunk.
func (kind sparseKind) prune(a [][]int) (codes [16][]uint32) {
	random := rand.New(rand.NewPCG(1, uint64(len(a[0]))))
	for row, whole := range a {
		a[row] = make([]int, len(whole))
		for first := 0; first < len(whole); first += kind.chunk {
			code := uint32(0)
			for kind.patterns[code] == nil {
				code = random.Uint32N(16)
			}
			for _, column := range kind.patterns[code] {
				a[row][first+column] = whole[first+column]
			}
			codes[row] = append(codes[row], code)
		}
	}
	return codes
}

func TestSparseMMAEqualsTheProductOfThePrunedMatrix(t *testing.T) {
	t.Parallel()
	for form, selectors := range map[string]int{
		"m16n8k16.row.col.f16.f16.f16.f16": 4, "m16n8k32.row.col.f32.f16.f16.f32": 2, "m16n8k16.row.col.f32.bf16.bf16.f32": 4,
		"m16n8k8.row.col.f32.tf32.tf32.f32": 4, "m16n8k16.row.col.f32.tf32.tf32.f32": 2,
		"m16n8k32.row.col.s32.s8.u8.s32": 2, "m16n8k64.row.col.s32.u8.s8.s32.satfinite": 1, "m16n8k64.row.col.f32.e4m3.e5m2.f32": 1,
		"m16n8k64.row.col.s32.s4.u4.s32": 2, "m16n8k128.row.col.s32.u4.s4.s32": 1,
	} {
		for selector := range selectors {
			testSparseMMA(t, form, selector, 4/selectors)
		}
	}
}

// testSparseMMA gives each thread 16 bytes for each of its fragments of D, A, B and C, and then its metadata.
func testSparseMMA(t *testing.T, form string, selector, holders int) {
	t.Helper()
	const perThread, metadataAt = 80, 64
	var k int
	must(fmt.Sscanf(form, "m16n8k%d", &k))
	var types [4]element
	for i := range types {
		types[i] = element(strings.Split(form, ".")[3+i])
	}
	kind := sparseKindOf(types[1])
	a, b, c := types[1].random(16, k), types[2].random(k, 8), types[3].random(16, 8)
	codes, product := kind.prune(a), multiplied(a, b, c, false)

	before, results := make([]byte, 64*perThread), make([]byte, 64*perThread)
	for thread := range 64 {
		g, lane, mine := thread%32/4, thread%4, before[thread*perThread:]
		for i := range k / 4 {
			row, first := kind.a(g, lane, i)
			types[1].put(mine[16:], i, a[row][first+kind.patterns[codes[row][first/kind.chunk]][i%(kind.chunk/2)]])
			row, column := kind.b(g, lane, i)
			types[2].put(mine[32:], i, b[row][column])
		}
		for i := range 4 {
			row, column := g+i/2*8, 2*lane+i%2
			types[3].put(mine[48:], i, c[row][column])
			types[0].put(results[thread*perThread:], i, product(row, column))
		}
		for nibble := range pick(lane/holders == selector, 8, 0) {
			row, chunk := kind.metadata(g, lane%holders, nibble)
			element("u4").put(mine[metadataAt:], nibble, int(codes[row][chunk]))
		}
	}
	for i := range results {
		results[i] |= before[i]
	}

	var body, stores strings.Builder
	var operands []string
	for f, count := range [...]int{4, k / 4, k / 4, 4} {
		registers := registerList(&body, fmt.Sprint("f", f), types[f], count)
		for i, r := range registers {
			fmt.Fprintf(&body, "ld.b32 %s, [mine+%d];", r, 16*f+4*i)
			fmt.Fprintf(&stores, "st.b32 [mine+%d], %s;", 16*f+4*i, r)
		}
		operands = append(operands, braced(registers))
	}
	fmt.Fprintf(&body, "ld.b32 r0, [mine+%d]; mma.%s.sync.aligned.%s %s, r0, %d;", metadataAt, pick(selector == 0, "sp", "sp::ordered_metadata"), form, strings.Join(operands, ", "), selector)
	ptx := kernelOf(fmt.Sprintf("mad.wide.u32 mine, id, %d, data;", perThread) + body.String() + stores.String())
	expectMemory(t, fmt.Sprint(form, " with selector ", selector), ptx, before, results)
}

// A is ones in the first two columns of each chunk. In B, rows 2 and 3 of each chunk, which odd lanes hold, are infinite.
func TestSparseMMAPassesOverUnselectedRows(t *testing.T) {
	t.Parallel()
	const body = `and.b32 r0, id, 1; setp.eq.u32 p0, r0, 0; mov.b32 r0, 0x3c003c00; selp.b32 r1, r0, 0x7c007c00, p0; mov.b32 r2, 0;
		mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r3, r2}, {r0, r0}, {r1, r1}, {r2, r2}, 0x44444444, 0;`
	expectWords(t, kernelOf(body+storeResult), 1, 32, func(uint32) uint32 { return 0x48004800 }) // 8 and 8
}

func TestSparseFormsThatDoNotExistAreRefused(t *testing.T) {
	t.Parallel()
	for form, want := range map[string]string{
		"m16n8k16.row.col.f16.f16.f16.f16 {r0, r1}, {r0, r1}, {r0, r1}, {r0, r1}, r2, 4":                 "from 0 to 3",
		"m16n8k32.row.col.f16.f16.f16.f16 {r0, r1}, {r0, r1, r2, r3}, {r0, r1, r2, r3}, {r0, r1}, r2, 2": "from 0 to 1",
		"m16n8k8.row.col.f16.f16.f16.f16 {r0, r1}, {r0}, {r0}, {r0, r1}, r2, 0":                          "shape",
		"m16n8k16.col.col.f16.f16.f16.f16 {r0, r1}, {r0, r1}, {r0, r1}, {r0, r1}, r2, 0":                 "layout",
	} {
		if err := refusal("mma.sp.sync.aligned." + form); !errors.Is(err, sim.ErrBadPTX) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", form, err)
		}
	}
}
