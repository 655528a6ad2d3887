package blas

import (
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// structure says what a matrix has outside the triangle that is stored. Its values are those of routines' names.
type structure string

const (
	general    structure = "ge"
	symmetric  structure = "sy"
	hermitian  structure = "he"
	triangular structure = "tr"
)

// storage is how a matrix's columns lie in memory.
type storage uint8

const (
	full storage = iota
	banded
	packed
)

// form is all that the code which reaches a matrix's elements depends on.
type form struct {
	Data        emit.Data
	Structure   structure
	Storage     storage
	Upper, Unit bool
	Op          operation
}

// formOf reads the two letters after the type in a routine's name, such as the sb of Dsbmv.
func (r *routine) formOf() form {
	letters := r.Name[len("cublasS"):]
	return form{
		Data:      r.data,
		Structure: map[byte]structure{'g': general, 's': symmetric, 'h': hermitian, 't': triangular}[letters[0]],
		Storage:   map[byte]storage{'b': banded, 'p': packed}[letters[1]],
	}
}

// matrix is a stored one. A band has some diagonals below and above the main one.
type matrix struct {
	form
	address               uint64
	leading, below, above int
}

// place takes a matrix's pointer and leading dimension, given its rows.
func (r *routine) place(m *matrix, rows int) {
	m.address = r.Pointer()
	if m.Storage == packed {
		m.leading = rows
		return
	}
	if m.Storage == banded {
		rows = m.below + m.above + 1
	}
	m.leading = r.Int()
	r.Require(m.leading >= max(rows, 1), "a leading dimension is %d, for %d rows", m.leading, rows)
}

func (m *matrix) pass(args *emit.Args, name string) {
	args.Pointer(name, m.address)
	args.Long(name+"_leading", m.leading)
	if m.Storage == banded {
		args.Int(name+"_below", m.below)
		args.Int(name+"_above", m.above)
	}
}

// matrixParam is a matrix in a kernel.
type matrixParam struct {
	form
	start, leading, below, above emit.Value
}

func (f form) param(b *emit.Builder, name string) matrixParam {
	m := matrixParam{form: f, start: b.Param(name), leading: b.Param(name + "_leading")}
	if f.Storage == banded {
		m.below, m.above = b.Param(name+"_below"), b.Param(name+"_above")
	}
	return m
}

// stored returns where an element is, and narrows a condition to the elements that are stored.
func (m matrixParam) stored(row, column, condition emit.Value) (emit.Place, emit.Value) {
	if m.Structure != general {
		condition = condition.And(row.Compare(map[bool]string{true: "le", false: "ge"}[m.Upper], column))
	}
	wide := column.To(emit.S64)
	first := wide.Mul(m.leading)
	switch {
	case m.Storage == banded:
		condition = condition.And(row.Sub(column).Compare("le", m.below)).And(column.Sub(row).Compare("le", m.above))
		row = row.Add(m.above).Sub(column)
	case m.Storage == packed && m.Upper:
		first = wide.Mul(wide.Plus(1)).ShiftRight(1)
	case m.Storage == packed:
		first = first.Sub(wide.Mul(wide.Plus(1)).ShiftRight(1))
	}
	return m.start.Element(first.Add(row.To(emit.S64)), m.Data.Bytes()).At(0), condition
}

// element is one of the whole matrix, after its operation. It is zero where a condition is false.
func (m matrixParam) element(row, column, condition emit.Value) emit.Number {
	if m.Op.Transposed {
		row, column = column, row
	}
	var mirrored emit.Value
	if m.Structure == symmetric || m.Structure == hermitian {
		mirrored = row.Compare(map[bool]string{true: "gt", false: "lt"}[m.Upper], column)
		row, column = mirrored.Select(column, row), mirrored.Select(row, column)
	}
	place, isStored := m.stored(row, column, condition)
	value := place.Load(m.Data, isStored)
	switch {
	case m.Structure == hermitian:
		value = value.Unless(mirrored, value.Conjugate()).Unless(row.Compare("eq", column), emit.Number{Re: value.Re})
	case m.Unit:
		value = value.Unless(row.Compare("eq", column).And(condition), emit.Number{Re: value.Re.Like(1)})
	}
	if m.Op.Conjugated {
		return value.Conjugate()
	}
	return value
}

// memberOf moves an operand's parameter on to a member of the batch: by its stride, or through an array of pointers.
func memberOf(b *emit.Builder, name string, member emit.Value, indirect bool) emit.Value {
	switch {
	case indirect:
		return b.Param(name).Element(member, 8).At(0).LoadBits(emit.S64, 1, 8, emit.Always)[0]
	case b.Has(name + "_stride"):
		return b.Param(name).Index(member, b.Param(name+"_stride"))
	default:
		return b.Param(name)
	}
}
