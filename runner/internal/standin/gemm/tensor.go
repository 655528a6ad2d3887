package gemm

import (
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// A fragment is 16 rows of A or columns of B, and 32 bytes along K.
const fragmentExtent, fragmentBytes = 16, 32

// tensorMultiplier uses tensor cores. These give a thread sums that are adjacent in a row, and BLAS stores by columns.
// So it computes the transpose: B is the first operand of each instruction, and A the second.
type tensorMultiplier struct {
	kernel
	builder *emit.Builder
	a, b    fragmentReader
	result  *sums
}

// fragmentReader reads a warp's fragments of one operand.
type fragmentReader struct {
	slice
	builder *emit.Builder
	count   int
	start   emit.Value // the address that this lane gives, in the first stage
	// role is "a" or "b" if wmma reads the fragments, and otherwise empty.
	role string
}

func newTensorMultiplier(b *emit.Builder, k kernel, result *sums) *tensorMultiplier {
	thread := b.Special("tid.x")
	warp, lane := thread.Over(warpSize), thread.Modulo(warpSize)
	extentM, extentN := k.Tile.M/k.Tile.WarpsM, k.Tile.N/k.Tile.WarpsN
	firstM, firstN := warp.Modulo(k.Tile.WarpsM).Times(extentM), warp.Over(k.Tile.WarpsM).Times(extentN)
	sliceA, sliceB := k.slices()
	m := &tensorMultiplier{
		kernel: k, builder: b, result: result,
		a: fragmentReader{slice: sliceA, builder: b, count: extentM / fragmentExtent},
		b: fragmentReader{slice: sliceB, builder: b, count: extentN / fragmentExtent},
	}
	if k.Unit == voltaUnit {
		m.a.role, m.b.role = "b", "a"
	}
	m.a.start, m.b.start = m.a.laneAddress(firstM, lane), m.b.laneAddress(firstN, lane)
	*result = sums{m: firstM.Add(lane.Modulo(4).Times(2)), n: firstN.Add(lane.Over(4))}
	for i := 0; i < extentM; i += 8 {
		result.rows = append(result.rows, i, i+1)
	}
	for j := 0; j < extentN; j += 8 {
		result.columns = append(result.columns, j)
	}
	result.clear(b, k.sumType())
	return m
}

// usesLdmatrix is false for elements that ldmatrix would tear apart.
func (r fragmentReader) usesLdmatrix() bool {
	return r.Data.Bytes() == 2 || r.AlongK && r.Data != emit.Double
}

func (r fragmentReader) laneAddress(first, lane emit.Value) emit.Value {
	var across, deep emit.Value
	switch {
	case r.role != "":
		return r.address(r.builder, first, r.builder.Int(0))
	case !r.usesLdmatrix():
		across, deep = lane.Over(4), lane.Modulo(4)
	case r.AlongK:
		across, deep = lane.Modulo(16), lane.Over(16).Times(16/r.Data.Bytes())
	default:
		across, deep = lane.Over(8).Modulo(2).Times(8), lane.Over(16).Times(8).Add(lane.Modulo(8))
	}
	return r.address(r.builder, first.Add(across), deep)
}

func (r fragmentReader) layout() string {
	if r.AlongK == (r.role == "a") {
		return "row"
	}
	return "col"
}

// read returns the fragments of a step. For mma, register i has the half i%2 of the extent and the half i/2 of the depth.
func (r fragmentReader) read(stage emit.Value, step int) []emit.Vector {
	start := r.start.Add(stage)
	fragments := make([]emit.Vector, r.count)
	for i := range fragments {
		fragments[i] = r.readFragment(start, r.distance(i*fragmentExtent, step*fragmentBytes/r.Data.Bytes()))
		for j, single := range fragments[i] {
			if r.Data == emit.Single {
				fragments[i][j] = r.builder.Result(emit.S32, "cvt.rna.tf32.f32", single)
			}
		}
	}
	return fragments
}

func (r fragmentReader) readFragment(start emit.Value, offset int) (fragment emit.Vector) {
	b := r.builder
	switch {
	case r.role != "":
		fragment = b.Registers(emit.S32, 8)
		b.Op(fmt.Sprintf("wmma.load.%s.sync.aligned.%s.m16n16k16.shared.f16", r.role, r.layout()), fragment, start.At(offset), b.Int(r.pitch/2))
	case !r.usesLdmatrix():
		for i := range 16 / r.Data.Bytes() {
			fragment = append(fragment, start.At(offset+r.distance(i%2*8, i/2*4)).Load(r.Data, emit.Always).Re)
		}
	case r.AlongK:
		fragment = b.Registers(emit.S32, 4)
		b.Op("ldmatrix.sync.aligned.m8n8.x4.shared.b16", fragment, start.At(offset))
	default:
		fragment = b.Registers(emit.S32, 4)
		b.Op("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", fragment, start.At(offset))
	}
	return fragment
}

func (m *tensorMultiplier) steps() int { return m.Depth * m.A.Data.Bytes() / fragmentBytes }

func (m *tensorMultiplier) fetch(stage emit.Value, step int) func() {
	as, bs := m.a.read(stage, step), m.b.read(stage, step)
	return func() {
		for j, b := range bs {
			for i, a := range as {
				var c emit.Vector
				for row := 4 * i; row < 4*i+4; row += 2 {
					for _, column := range m.result.values[2*j:][:2] {
						c = append(c, column[row].Re, column[row+1].Re)
					}
				}
				m.multiply(c, b, a)
			}
		}
	}
}

// multiply adds the product of two fragments to 16 by 16 sums. Those are two tiles of 16 by 8, one after the other.
func (m *tensorMultiplier) multiply(c, first, second emit.Vector) {
	b := m.builder
	if m.Unit == voltaUnit {
		b.Op(fmt.Sprintf("wmma.mma.sync.aligned.%s.%s.m16n16k16.f32.f32", m.b.layout(), m.a.layout()), c, first, second, c)
		return
	}
	for half := range 2 {
		c := c[4*half:][:4]
		for part := range 2 {
			switch {
			case m.A.Data == emit.Double:
				b.Op("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", c[2*part:][:2], first[part:][:1], second[half:][:1], c[2*part:][:2])
			case m.Unit == turingUnit:
				b.Op("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", c, first[2*part:][:2], second[2*part+half:][:1], c)
			case part == 0: // One instruction covers both parts.
				b.Op(m.opcode(), c, first, emit.Vector{second[half], second[2+half]}, c)
			}
		}
	}
}

func (m *tensorMultiplier) opcode() string {
	first, second := m.B.Data.String(), m.A.Data.String()
	if m.A.Data == emit.Single {
		first, second = "tf32", "tf32"
	}
	return fmt.Sprintf("mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%[2]s", fragmentBytes/m.A.Data.Bytes(), m.sumType(), first, second)
}
