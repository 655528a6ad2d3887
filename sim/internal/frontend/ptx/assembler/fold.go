package assembler

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

const (
	// mostOperands is what one machine operation can read.
	mostOperands = 3
	// mostOffset bounds the constant that an access can add to its address.
	mostOffset = 1 << 23
)

// fold removes each instruction whose work all its readers can do as part of their own.
func (k *kernel) fold() {
	for _, applies := range []func(*instruction) bool{k.foldCopy, k.foldOffset, k.foldConstant, k.foldArithmetic, k.coalesceCopy} {
		for pc := range k.code {
			if in := &k.code[pc]; !in.removed && !in.pinned && len(in.writes) > 0 {
				in.removed = applies(in)
			}
		}
		k.indexValues()
	}
}

// movableTo lists the readers of an instruction's results, if each would find the same sources as it does.
func (k *kernel) movableTo(in *instruction) (readers []*instruction, movable bool) {
	if in.guard != noValue {
		return nil, false
	}
	for _, result := range in.writes {
		if len(k.values[result].writers) != 1 {
			return nil, false
		}
		for _, pc := range k.values[result].readers {
			reader := &k.code[pc]
			if reader.removed {
				continue
			}
			if slices.ContainsFunc(in.reads, func(v Value) bool { return !k.holdsBetween(v, in, reader) }) {
				return nil, false
			}
			readers = append(readers, reader)
		}
	}
	return readers, true
}

// absorb makes a reader read an instruction's sources in place of its results.
func (k *kernel) absorb(reader, in *instruction) {
	reader.reads = slices.DeleteFunc(reader.reads, func(v Value) bool { return slices.Contains(in.writes, v) })
	for _, v := range in.reads {
		if !slices.Contains(reader.reads, v) {
			reader.reads = append(reader.reads, v)
		}
		k.noteReader(v, reader.pc)
	}
	if slices.Contains(in.writes, reader.guard) {
		reader.guard = noValue
		if len(in.reads) > 0 {
			reader.guard = in.reads[0]
		}
	}
}

func (k *kernel) foldCopy(in *instruction) bool {
	if in.form != copying {
		return false
	}
	readers, movable := k.movableTo(in)
	for _, reader := range readers {
		if len(in.reads) == 1 && len(in.writes) == 1 {
			reader.replace(in.writes[0], in.reads[0])
		}
		k.absorb(reader, in)
	}
	return movable
}

// foldOffset moves the addition of a constant into the accesses that use the sum as their address.
func (k *kernel) foldOffset(in *instruction) bool {
	if in.form != addition || in.Syntax.Opcode != "add" || len(in.sources) != 2 || in.sources[0].value == noValue {
		return false
	}
	offset := in.sources[1].integer
	readers, movable := k.movableTo(in)
	if !movable || len(readers) == 0 || !in.sources[1].isInteger || max(offset, -offset) >= mostOffset {
		return false
	}
	all := true
	for _, reader := range readers {
		isAddress := reader.isAccess() && len(reader.sources) == 1 && reader.sources[0].value == in.writes[0]
		if isAddress {
			reader.sources[0] = in.sources[0]
			reader.offset += offset
			k.absorb(reader, in)
		}
		all = all && isAddress
	}
	return all
}

// foldConstant makes a constant an operand of its readers. It stays, as a move, for any that have no room for it.
func (k *kernel) foldConstant(in *instruction) bool {
	if in.form != constant {
		return false
	}
	readers, all := k.movableTo(in)
	// The address of a shared variable is small, and goes into the offset of an access or a sum.
	isSmall := in.Access == nil && len(in.sources) == 1 && in.sources[0].variable != nil && in.sources[0].variable.Space == ptx.Shared
	isZero := in.Access == nil && in.constants == 0 && in.Syntax.Operands[1].Kind != ptx.NameOperand
	for _, reader := range readers {
		needsRegister := reader.Access != nil || reader.Members != nil || reader.constants > 0
		switch {
		case isSmall || isZero:
			k.absorb(reader, in)
		case needsRegister:
			all = false
		default:
			reader.constants++
			k.absorb(reader, in)
		}
	}
	return all
}

// foldArithmetic fuses an instruction into its readers, if the machine has one operation for each pair.
func (k *kernel) foldArithmetic(in *instruction) bool {
	if len(in.writes) != 1 {
		return false
	}
	readers, movable := k.movableTo(in)
	refuses := func(reader *instruction) bool {
		_, fuses := fusionOf(in, reader)
		return !fuses || reader.region != in.region || reader.pinned || operandsAfterFusing(in, reader) > mostOperands
	}
	if !movable || len(readers) == 0 || slices.ContainsFunc(readers, refuses) {
		return false
	}
	for _, reader := range readers {
		reader.form, _ = fusionOf(in, reader)
		reader.operands = operandsAfterFusing(in, reader)
		k.absorb(reader, in)
	}
	return true
}

// operandsAfterFusing counts a value as often as it is used.
func operandsAfterFusing(in, reader *instruction) int {
	uses := 0
	for _, source := range reader.sources {
		if source.value == in.writes[0] {
			uses++
		}
	}
	return reader.operands + max(uses, 1)*(in.operands-1)
}

// fusionOf returns the form of the one operation that can do the work of an instruction and of its reader.
func fusionOf(in, reader *instruction) (fused form, fuses bool) {
	type pair struct{ first, second form }
	switch (pair{in.form, reader.form}) {
	case pair{floatProduct, floatSum}:
		return fusedSum, in.typ == reader.typ
	case pair{product, addition}:
		return productSum, reader.operands == 2
	case pair{wideProduct, addition}:
		return wideProductSum, reader.operands == 2
	case pair{shiftLeft, addition}:
		return shiftedSum, reader.operands == 2
	case pair{addition, addition}, pair{logic, logic}:
		return reader.form, in.typ.Bits() == reader.typ.Bits()
	case pair{comparison, logic}:
		return comparison, !in.isWide() && in.typ != ptx.F64 && reader.operands == 2
	case pair{signExtension, shiftLeft}:
		return wideProduct, reader.isWide()
	}
	// Any operand of arithmetic can be negated on its way in.
	isArithmetic := reader.Access == nil && reader.Members == nil && reader.Class != exec.Move && reader.form != logic
	takesNegated := !isInteger(in.typ) && isArithmetic || reader.form == addition
	return reader.form, in.form == negation && takesNegated
}

// coalesceCopy has the one writer of a copy's source write its destination instead, as register allocation would.
// Compilers put such copies at the ends of loops and branches.
func (k *kernel) coalesceCopy(in *instruction) bool {
	if in.form != copying || in.guard != noValue || len(in.reads) != 1 || len(in.writes) != 1 {
		return false
	}
	from, to := &k.values[in.reads[0]], &k.values[in.writes[0]]
	if len(from.writers) != 1 || from.words != to.words {
		return false
	}
	writer := &k.code[from.writers[0]]
	comesBetween := func(pc exec.PC) bool { return pc > writer.pc && pc < in.pc }
	if writer.region != in.region || writer.pc > in.pc || slices.ContainsFunc(to.readers, comesBetween) || slices.ContainsFunc(to.writers, comesBetween) {
		return false
	}
	source := in.reads[0]
	for _, pc := range from.readers {
		k.code[pc].replace(source, in.writes[0])
		k.noteReader(in.writes[0], pc)
	}
	writer.writes[slices.Index(writer.writes, source)] = in.writes[0]
	return true
}
