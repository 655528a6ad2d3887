package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// The fragments of wmma are opaque. Here they are laid out as those of mma are, in tiles.

// halfFragmentRegisters is the size of a multiplicand of halves in any shape; what does not fill it repeats.
const halfFragmentRegisters = 8

func (d *decoder) warpMatrix() {
	var p product
	d.wholeWarp()
	d.takeShape(&p)
	shapes := [][3]int{{16, 16, 16}, {8, 32, 16}, {32, 8, 16}, {16, 16, 8}, {8, 8, 4}, {8, 8, 32}, {8, 8, 128}}
	switch operation := d.need("load", "store", "mma"); {
	case !slices.Contains(shapes, [3]int{p.m, p.n, p.k}):
		d.fail("that shape does not exist")
	case operation == "mma":
		d.warpProduct(&p)
	case operation == "store":
		d.need("d")
		d.moveFragment(&p, "d")
	default:
		d.moveFragment(&p, d.need("a", "b", "c"))
	}
}

func (d *decoder) warpProduct(p *product) {
	d.need("row", "col") // loading has already allowed for these
	d.need("row", "col")
	if p.d, p.a, p.b = d.takeType(accumulatorTypes()...), ptx.F16, ptx.F16; p.d == ptx.F64 || !slices.Contains(accumulatorTypes(), d.nextType()) {
		p.a, p.b = d.takeType(multiplicandTypes()...), d.takeType(multiplicandTypes()...)
	}
	p.c = d.takeType(accumulatorTypes()...)
	if !d.beginProduct(p) || !d.fillsTiles(p.k, p.a) {
		return
	}
	read := func(i, rows int, t ptx.Type) []value {
		needed := registersFor(rows*p.k, t)
		if t == ptx.F16 {
			return d.readAll(i, halfFragmentRegisters, ptx.B32)[:needed]
		}
		return d.readAll(i, needed, registerOf(t))
	}
	d.accumulate(p, read(1, p.m, p.a), read(2, p.n, p.b))
}

func (d *decoder) fillsTiles(k int, t ptx.Type) bool {
	if depth := registersFor(tileRows*k, t); depth < 1 || depth > 2 {
		d.fail("that shape is not supported for .%s", t)
	}
	return d.problem == ""
}

// fragment is a matrix in memory, as a warp moves it. B is seen transposed.
type fragment struct {
	*decoder
	t             ptx.Type
	rows, columns int
	perLane       int  // neighbours in a row of a tile
	downFirst     bool // the order of its tiles
	byRows        bool // its layout in memory

	whole  *Access
	stride value         // in bytes, between the lines of memory
	lines  map[int]value // each lane's address, so many lines further on
}

func (d *decoder) moveFragment(p *product, matrix string) {
	f := fragment{decoder: d, rows: p.m, columns: p.n, perLane: 2, downFirst: matrix != "b", byRows: (d.need("row", "col") == "row") != (matrix == "b")}
	if matrix == "a" || matrix == "b" {
		f.t = d.takeType(multiplicandTypes()...)
		if f.columns, f.perLane = p.k, registerOf(f.t).Bits()/f.t.Bits(); matrix == "b" {
			f.rows = p.n
		}
		if d.fillsTiles(p.k, f.t) && f.t.Bits() < 8 && !f.byRows {
			d.fail("that layout is not supported for .%s", f.t)
		}
	} else {
		f.t = d.takeType(accumulatorTypes()...)
	}
	if d.problem != "" {
		return
	}
	count := registersFor(f.rows*f.columns, f.t)
	if matrix == "d" {
		f.locate(Store, 0)
		f.store(d.readAll(1, count, registerOf(f.t)))
		return
	}
	f.locate(Load, 1)
	registers := f.load(count)
	for i := count; f.t == ptx.F16 && matrix != "c" && i < halfFragmentRegisters; i++ {
		registers = append(registers, d.copyOf(registers[i%count]))
	}
	d.writeAll(d.elements(0, len(registers)), registerOf(f.t), registers)
}

// locate decodes the address, which is operand i, and the stride.
func (f *fragment) locate(kind AccessKind, i int) {
	var base value
	f.whole, base = f.access(kind, i, 1)
	f.inst.Composite = true
	stride, size := f.word(uint64(f.rows)), f.word(uint64(f.t.Bits()))
	if f.byRows {
		stride = f.word(uint64(f.columns))
	}
	if len(f.syntax.Operands) > 2 {
		stride = f.source(2, ptx.U32)
	}
	inBytes := func(elements value) value { return f.shiftRight(f.multiply(elements, size), f.word(3), false) }
	lane := f.specialRegister("%laneid")
	line, along := f.shiftRight(lane, f.word(2), false), f.multiply(f.and(lane, f.word(3)), f.word(uint64(f.perLane)))
	if !f.byRows {
		line, along = along, line
	}
	f.stride = inBytes(stride)
	offset := f.add(f.multiply(line, f.stride), inBytes(along))
	f.lines = map[int]value{0: f.add(base, f.resize(offset, f.width(base), false))}
}

// part returns an access to so many bits from a lane's element with an index, and its address.
func (f *fragment) part(index, bits int) (*Access, value) {
	tile, width := index/f.perLane, f.perLane*tileLanes
	down, across := tile%(f.rows/tileRows), tile/(f.rows/tileRows)
	if !f.downFirst {
		down, across = tile/(f.columns/width), tile%(f.columns/width)
	}
	line, along := down*tileRows, across*width+index%f.perLane
	if !f.byRows {
		line, along = along, line
	}
	if _, known := f.lines[line]; !known {
		f.lines[line] = f.add(f.lines[0], f.resize(f.multiply(f.stride, f.word(uint64(line))), f.width(f.lines[0]), false))
	}
	a := *f.whole
	a.Size, a.Offset = uint64(bits/8), a.Offset+uint64(along*f.t.Bits()/8)
	f.bind(&a.Address, f.lines[line])
	return &a, f.lines[line]
}

// piece is the type in which a lane moves its elements: as many as are together in both a register and memory.
func (f *fragment) piece() ptx.Type {
	if f.byRows || f.t.Bits() >= 32 {
		return registerOf(f.t)
	}
	return map[int]ptx.Type{8: ptx.B8, 16: ptx.B16}[f.t.Bits()]
}

func (f *fragment) load(count int) []value {
	registers, piece, size := make([]value, count), f.piece(), registerOf(f.t).Bits()
	for at := 0; at < count*size; at += piece.Bits() {
		a, address := f.part(at/f.t.Bits(), piece.Bits())
		loaded := f.temporary(widthOf(piece))
		if f.emit([]value{loaded}, []value{address}, a.recorded(f.moving(a, piece, address))); at%size != 0 {
			loaded = f.or(registers[at/size], f.shiftLeft(loaded, f.word(uint64(at%size))))
		}
		registers[at/size] = loaded
	}
	return registers
}

func (f *fragment) store(registers []value) {
	piece, size := f.piece(), registerOf(f.t).Bits()
	for at := 0; at < len(registers)*size; at += piece.Bits() {
		a, address := f.part(at/f.t.Bits(), piece.Bits())
		stored := registers[at/size]
		if at%size != 0 {
			stored = f.shiftRight(stored, f.word(uint64(at%size)), false)
		}
		f.emit(nil, []value{stored, address}, a.recorded(f.moving(a, piece, address)))
	}
}

// recorded makes the step of an access a part of a composite instruction.
func (a *Access) recorded(run func(*Step, *Context)) func(*Step, *Context) {
	return func(s *Step, c *Context) {
		if c.Recording && c.N > 0 {
			c.Touches = append(c.Touches, Touch{Space: a.Space, Size: a.Size, Mask: c.Members[0].Mask})
			c.Addresses(a, c.Members[0], &c.Touches[len(c.Touches)-1].Addresses)
		}
		run(s, c)
	}
}
