package tensor

import (
	"math"
	"slices"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"gonum.org/v1/gonum/floats"
)

// A wgmma has 64 rows, of which each warp of the warpgroup computes 16, laid out in its registers as for mma.
// What is stored of a row of A is 32 bytes, whatever its type.
const (
	warpgroupRows = 64
	warpRows      = warpgroupRows / exec.WarpgroupWarps
	storedBits    = 256
	mostColumns   = 256
	registersOfA  = 4
)

// warpgroupMatrix decodes the wgmma family. A product is computed when it is issued, which is one of the orders that PTX allows.
func warpgroupMatrix(d *decode.Decoder) {
	d.Inst.Class = exec.Control
	d.Inst.Async.Kind = exec.Product
	switch d.Need("mma_async", "fence", "commit_group", "wait_group") {
	case "fence":
		d.WholeWarp()
	case "commit_group":
		// On hardware the four warps execute a product as one. So once any of them has waited for it, shared memory
		// may be overwritten, and here they must all have read their part by then.
		d.Need("sync")
		d.Take("aligned")
		d.Control(exec.Wait)
		d.Inst.Barrier = &exec.Barrier{Kind: exec.WarpgroupSync}
		d.Inst.Async.Commits = true
	case "wait_group":
		d.WholeWarp()
		d.WaitForGroups()
	default:
		d.WholeWarp()
		w := warpgroupProduct{product: product{sparse: d.Take("sp")}}
		w.takeTypes(d)
		if !d.Failed() {
			w.takeOperands(d)
		}
	}
}

// warpgroupProduct is one wgmma.mma_async.
type warpgroupProduct struct {
	product
	layout      sparsity
	negated     bool
	left, right sharedMatrix

	// A is either described or in registers.
	descriptorA, descriptorB *lanes.Ref
	registersA               []*lanes.Ref
	metadata                 *lanes.Ref
	accumulates              *lanes.Ref
}

func (w *warpgroupProduct) takeTypes(d *decode.Decoder) {
	takeShape(d, &w.product)
	multiplicands := []ptx.Type{ptx.F16, ptx.BF16, ptx.TF32, ptx.E4M3, ptx.E5M2, ptx.S8, ptx.U8, ptx.B1}
	w.d = d.TakeType(ptx.F32, ptx.F16, ptx.S32)
	w.c = w.d
	w.a = d.TakeType(multiplicands...)
	w.b = d.TakeType(multiplicands...)
	stored := storedBits / w.a.Bits()
	depth := stored
	if w.sparse {
		depth *= 2
	}
	if w.m != warpgroupRows || w.n < tileRows || w.n > mostColumns || w.n%tileRows != 0 || w.k != depth || w.sparse && w.a == ptx.B1 {
		d.Fail("that shape is not supported for .%s", w.a)
		return
	}
	if w.a.Bits() >= 16 && w.a != w.b || w.d == ptx.F16 && (w.a == ptx.BF16 || w.a == ptx.TF32) || d.Mentions("xor") {
		d.Fail("those types do not go together")
	}
	// A warp's share takes the time of an mma with its rows and the stored depth.
	share := w.product
	share.m = warpRows
	share.k = stored
	beginProduct(d, &share)
	w.saturate, w.adder = share.saturate, share.adder
	w.left = sharedMatrix{name: "A", t: w.a, unpack: unpackerFor(w.a), depth: stored}
	w.right = sharedMatrix{name: "B", t: w.b, unpack: unpackerFor(w.b), depth: depth}
}

func (w *warpgroupProduct) takeOperands(d *decode.Decoder) {
	// The four warps read B once for all of them.
	sharedBytes := w.n * w.k * w.b.Bits() / 8 / exec.WarpgroupWarps
	if d.Operand(1).Kind == ptx.VectorOperand {
		for _, register := range d.ReadAll(1, registersOfA, ptx.B32) {
			w.registersA = append(w.registersA, d.Bound(register))
		}
	} else {
		w.descriptorA = d.Bound(d.Source(1, ptx.B64))
		sharedBytes += warpRows * storedBits / 8
	}
	d.Inst.Async.SharedBytes = uint16(sharedBytes)
	w.descriptorB = d.Bound(d.Source(2, ptx.B64))

	next := 3
	if w.sparse {
		w.layout = sparsity{bits: w.a.Bits(), unitBits: min(w.a.Bits(), 16)}
		holders := 32 / w.layout.unitBits
		w.metadata = d.Bound(d.Source(next, ptx.B32))
		w.layout.firstLane = holders * int(d.Immediate(next+1, uint64(tileLanes/holders-1)))
		next += 2
	}
	w.accumulates = d.Bound(d.Source(next, ptx.Pred))
	next++
	if w.d != ptx.S32 {
		w.negated = takeSign(d, next) != takeSign(d, next+1)
		next += 2
	}
	if w.a.Bits() == 16 {
		if w.descriptorA != nil {
			w.left.transposed = d.Immediate(next, 1) == 1
			next++
		}
		w.right.transposed = d.Immediate(next, 1) == 1
	}

	// The accumulators are updated where they are.
	var accumulators []ir.Value
	for _, o := range d.Elements(0, registersFor(warpRows*w.n, w.d)) {
		if o.Kind != ptx.RegisterOperand || d.TypeOf(&o).Bits() != 32 {
			d.Invalid("an accumulator is not a 32-bit register")
			return
		}
		d.Register(&o, ptx.B32, &d.Inst.Reads)
		accumulators = append(accumulators, d.Register(&o, ptx.B32, &d.Inst.Writes))
	}
	d.Emit(accumulators, slices.Clone(accumulators), w.run)
}

// takeSign reads operand i, which is 1 or -1, and reports whether it is negative.
func takeSign(d *decode.Decoder, i int) bool {
	o := d.Operand(i)
	if o.Kind != ptx.IntegerOperand || int64(o.Bits) != 1 && int64(o.Bits) != -1 {
		d.Invalid("operand %d must be 1 or -1", i+1)
	}
	return int64(o.Bits) < 0
}

// run computes each warp's rows. As for mma, the sums are in double precision, in which each product is exact.
func (w *warpgroupProduct) run(s *exec.Step, c *exec.Context) {
	stored := w.left.depth
	scratch := c.ScratchFloats(w.k*w.n + stored*warpRows + warpRows*w.n)
	b := scratch[:w.k*w.n]
	a := scratch[len(b):][:stored*warpRows]
	sums := scratch[len(b)+len(a):]

	var inB descriptor // warps that run together nearly always have the same
	for _, m := range c.Active() {
		t := c.ThreadAt(s.PC, m, 0)
		if described := descriptorOf(t.Read(w.descriptorB)); described != inB {
			w.right.read(t, described, 0, w.n, b)
			inB = described
		}
		w.readA(t, m, a)
		if c.Fault != nil {
			return
		}
		accumulates := t.Read(w.accumulates) != 0
		if c.Launch.Program.Routines.AccumulateTile != nil && w.d == ptx.F32 && !w.sparse && w.adder == nil {
			w.multiplyInPlace(s, c, m, a, b, accumulates)
			continue
		}
		if accumulates {
			w.readSums(s, c, m, sums)
		} else {
			clear(sums)
		}
		w.multiply(c, m, a, b, sums)
		w.writeSums(s, c, m, sums)
	}
}

// readA puts stored element k of each of a warp's rows at a[k*warpRows+row].
func (w *warpgroupProduct) readA(t exec.Thread, m lanes.Member, a []float64) {
	if w.descriptorA != nil {
		w.left.read(t, descriptorOf(t.Read(w.descriptorA)), int(m.Warp)%exec.WarpgroupWarps*warpRows, warpRows, a)
	}
	for i, register := range w.registersA {
		tile := halfTileOf(t.Context, register, m)
		firstK := i / 2 * w.left.depth / 2
		for line := range tile {
			w.left.unpack((*matrixRow)(unsafe.Pointer(&tile[line]))[:], a[firstK*warpRows+i%2*tileRows+line:], warpRows)
		}
	}
	if w.negated {
		floats.Scale(-1, a)
	}
}

func (w *warpgroupProduct) multiply(c *exec.Context, m lanes.Member, a, b, sums []float64) {
	if w.adder != nil {
		w.multiplyAligned(a, b, sums)
		return
	}
	for row := range warpRows {
		for e := range w.left.depth {
			k := e
			if w.sparse {
				k = w.layout.column(c.Words(w.metadata, m), row, e)
			}
			floats.AddScaled(sums[row*w.n:][:w.n], a[e*warpRows+row], b[k*w.n:][:w.n])
		}
	}
}

// multiplyInPlace is a faster equal of readSums, multiply and writeSums, for a dense product into singles.
func (w *warpgroupProduct) multiplyInPlace(s *exec.Step, c *exec.Context, m lanes.Member, a, b []float64, accumulates bool) {
	for i := range s.Dst {
		sums := c.Words(&s.Dst[i], m)
		if !accumulates {
			clear(sums[:])
		}
		// The odd columns of the last tile reach one double beyond b, where a lies.
		c.Launch.Program.Routines.AccumulateTile(sums, &a[i/2%2*tileRows], &b[i/4*tileRows+i%2], w.k, warpRows, w.n)
	}
}

// placeOfPair is where in a warp's rows a lane's elements 2*pair and 2*pair+1 lie.
func (w *warpgroupProduct) placeOfPair(pair, lane int) int {
	return (pair%2*tileRows+lane/tileLanes)*w.n + pair/2*tileRows + lane%tileLanes*2
}

func (w *warpgroupProduct) readSums(s *exec.Step, c *exec.Context, m lanes.Member, sums []float64) {
	for i := range s.Dst {
		words := c.Words(&s.Dst[i], m)
		switch w.d {
		case ptx.F32:
			for lane, word := range words {
				sums[w.placeOfPair(i/2, lane)+i%2] = float64(math.Float32frombits(word))
			}
		case ptx.S32:
			for lane, word := range words {
				sums[w.placeOfPair(i/2, lane)+i%2] = float64(int32(word))
			}
		default:
			values := halfValues()
			for lane, word := range words {
				pair := sums[w.placeOfPair(i, lane):]
				pair[0] = float64(values[uint16(word)])
				pair[1] = float64(values[word>>16])
			}
		}
	}
}

func (w *warpgroupProduct) writeSums(s *exec.Step, c *exec.Context, m lanes.Member, sums []float64) {
	for i := range s.Dst {
		words := c.Words(&s.Dst[i], m)
		switch w.d {
		case ptx.F32:
			for lane := range words {
				words[lane] = fp.Bits32(float32(sums[w.placeOfPair(i/2, lane)+i%2]))
			}
		case ptx.S32:
			for lane := range words {
				sum := int64(sums[w.placeOfPair(i/2, lane)+i%2])
				if w.saturate {
					sum = scalar.ClampTo(sum, 32, true)
				}
				words[lane] = uint32(sum)
			}
		default:
			for lane := range words {
				pair := sums[w.placeOfPair(i, lane):]
				words[lane] = uint32(fp.Binary16.Round(pair[1], fp.Nearest))<<16 | uint32(fp.Binary16.Round(pair[0], fp.Nearest))
			}
		}
	}
}
