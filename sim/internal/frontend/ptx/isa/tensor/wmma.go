package tensor

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/loadstore"
)

// The fragments of wmma are opaque. Here they are laid out as those of mma are, in tiles.

// halfFragmentRegisters is the size of a multiplicand of halves in any shape; what does not fill it repeats.
const halfFragmentRegisters = 8

func warpMatrix(d *decode.Decoder) {
	var p product
	d.WholeWarp()
	takeShape(d, &p)
	shapes := [][3]int{{16, 16, 16}, {8, 32, 16}, {32, 8, 16}, {16, 16, 8}, {8, 8, 4}, {8, 8, 32}, {8, 8, 128}}
	switch operation := d.Need("load", "store", "mma"); {
	case !slices.Contains(shapes, [3]int{p.m, p.n, p.k}):
		d.Fail("that shape does not exist")
	case operation == "mma":
		warpProduct(d, &p)
	case operation == "store":
		d.Need("d")
		moveFragment(d, &p, "d")
	default:
		moveFragment(d, &p, d.Need("a", "b", "c"))
	}
}

func warpProduct(d *decode.Decoder, p *product) {
	d.Need("row", "col") // loading has already allowed for these
	d.Need("row", "col")
	p.d = d.TakeType(accumulatorTypes()...)
	p.a = ptx.F16
	p.b = ptx.F16
	if p.d == ptx.F64 || !slices.Contains(accumulatorTypes(), d.NextType()) {
		p.a = d.TakeType(multiplicandTypes()...)
		p.b = d.TakeType(multiplicandTypes()...)
	}
	p.c = d.TakeType(accumulatorTypes()...)
	typesSuit := beginProduct(d, p)
	if !typesSuit || !fillsTiles(d, p.k, p.a) {
		return
	}
	read := func(i, rows int, t ptx.Type) []ir.Value {
		needed := registersFor(rows*p.k, t)
		if t == ptx.F16 {
			return d.ReadAll(i, halfFragmentRegisters, ptx.B32)[:needed]
		}
		return d.ReadAll(i, needed, registerOf(t))
	}
	accumulate(d, p, read(1, p.m, p.a), read(2, p.n, p.b))
}

func fillsTiles(d *decode.Decoder, k int, t ptx.Type) bool {
	if depth := registersFor(tileRows*k, t); depth < 1 || depth > 2 {
		d.Fail("that shape is not supported for .%s", t)
	}
	return !d.Failed()
}

// fragment is a matrix in memory, as a warp moves it. B is seen transposed.
type fragment struct {
	*decode.Decoder
	t             ptx.Type
	rows, columns int
	perLane       int  // neighbours in a row of a tile
	downFirst     bool // the order of its tiles
	byRows        bool // its layout in memory

	whole  *exec.Access
	stride ir.Value         // in bytes, between the lines of memory
	lines  map[int]ir.Value // each lane's address, so many lines further on
}

func moveFragment(d *decode.Decoder, p *product, matrix string) {
	f := fragment{Decoder: d, rows: p.m, columns: p.n, perLane: 2, downFirst: matrix != "b", byRows: (d.Need("row", "col") == "row") != (matrix == "b")}
	if matrix == "a" || matrix == "b" {
		f.t = d.TakeType(multiplicandTypes()...)
		f.columns = p.k
		f.perLane = registerOf(f.t).Bits() / f.t.Bits()
		if matrix == "b" {
			f.rows = p.n
		}
		if fillsTiles(d, p.k, f.t) && f.t.Bits() < 8 && !f.byRows {
			d.Fail("that layout is not supported for .%s", f.t)
		}
	} else {
		f.t = d.TakeType(accumulatorTypes()...)
	}
	if d.Failed() {
		return
	}
	count := registersFor(f.rows*f.columns, f.t)
	if matrix == "d" {
		f.locate(exec.Store, 0)
		f.store(d.ReadAll(1, count, registerOf(f.t)))
		return
	}
	f.locate(exec.Load, 1)
	registers := f.load(count)
	for i := count; f.t == ptx.F16 && matrix != "c" && i < halfFragmentRegisters; i++ {
		registers = append(registers, d.CopyOf(registers[i%count]))
	}
	d.WriteAll(d.Elements(0, len(registers)), registerOf(f.t), registers)
}

// locate decodes the address, which is operand i, and the stride.
func (f *fragment) locate(kind exec.AccessKind, i int) {
	var base ir.Value
	f.whole, base = loadstore.DecodeAccess(f.Decoder, kind, i, 1)
	f.Inst.Composite = true
	stride := f.Word(uint64(f.rows))
	size := f.Word(uint64(f.t.Bits()))
	if f.byRows {
		stride = f.Word(uint64(f.columns))
	}
	if len(f.Syntax.Operands) > 2 {
		stride = f.Source(2, ptx.U32)
	}
	inBytes := func(elements ir.Value) ir.Value { return f.ShiftRight(f.Multiply(elements, size), f.Word(3), false) }
	lane := f.SpecialRegister("%laneid")
	line := f.ShiftRight(lane, f.Word(2), false)
	along := f.Multiply(f.And(lane, f.Word(3)), f.Word(uint64(f.perLane)))
	if !f.byRows {
		line, along = along, line
	}
	f.stride = inBytes(stride)
	offset := f.Add(f.Multiply(line, f.stride), inBytes(along))
	f.lines = map[int]ir.Value{0: f.Add(base, f.Resize(offset, f.Width(base), false))}
}

// part returns an access to so many bits from a lane's element with an index, and its address.
func (f *fragment) part(index, bits int) (*exec.Access, ir.Value) {
	tile := index / f.perLane
	width := f.perLane * tileLanes
	down := tile % (f.rows / tileRows)
	across := tile / (f.rows / tileRows)
	if !f.downFirst {
		down = tile / (f.columns / width)
		across = tile % (f.columns / width)
	}
	line := down * tileRows
	along := across*width + index%f.perLane
	if !f.byRows {
		line, along = along, line
	}
	if _, known := f.lines[line]; !known {
		f.lines[line] = f.Add(f.lines[0], f.Resize(f.Multiply(f.stride, f.Word(uint64(line))), f.Width(f.lines[0]), false))
	}
	a := *f.whole
	a.Size = uint64(bits / 8)
	a.Offset += uint64(along * f.t.Bits() / 8)
	f.Bind(&a.Address, f.lines[line])
	return &a, f.lines[line]
}

// piece is the type in which a lane moves its elements: as many as are together in both a register and memory.
func (f *fragment) piece() ptx.Type {
	if f.byRows || f.t.Bits() >= 32 {
		return registerOf(f.t)
	}
	return map[int]ptx.Type{8: ptx.B8, 16: ptx.B16}[f.t.Bits()]
}

func (f *fragment) load(count int) []ir.Value {
	registers := make([]ir.Value, count)
	piece := f.piece()
	size := registerOf(f.t).Bits()
	for at := 0; at < count*size; at += piece.Bits() {
		a, address := f.part(at/f.t.Bits(), piece.Bits())
		loaded := f.Temporary(ir.WidthOf(piece))
		f.Move(a, []ir.Value{loaded}, []ir.Value{address}, a.Recorded(a.Moving(f.Routines, piece)))
		if at%size != 0 {
			loaded = f.Or(registers[at/size], f.ShiftLeft(loaded, f.Word(uint64(at%size))))
		}
		registers[at/size] = loaded
	}
	return registers
}

func (f *fragment) store(registers []ir.Value) {
	piece := f.piece()
	size := registerOf(f.t).Bits()
	for at := 0; at < len(registers)*size; at += piece.Bits() {
		a, address := f.part(at/f.t.Bits(), piece.Bits())
		stored := registers[at/size]
		if at%size != 0 {
			stored = f.ShiftRight(stored, f.Word(uint64(at%size)), false)
		}
		f.Move(a, nil, []ir.Value{stored, address}, a.Recorded(a.Moving(f.Routines, piece)))
	}
}
