package exec

// dispatch decodes by opcode, and reports whether there is one of that name.
func (d *decoder) dispatch() bool {
	if isHalf(d.nextType()) && d.halfArithmetic(d.syntax.Opcode) {
		return true
	}
	if d.nextType().Float() && d.dispatchFloat() {
		return true
	}
	return d.dispatchInteger() || d.dispatchBits() || d.dispatchData() || d.dispatchMemory() || d.dispatchControl() || d.videoInstruction(d.syntax.Opcode)
}

func (d *decoder) dispatchFloat() bool {
	switch opcode := d.syntax.Opcode; opcode {
	case "add", "sub":
		d.floatAdd(opcode == "sub")
	case "mul":
		d.floatMul()
	case "fma", "mad":
		d.floatFma()
	case "div":
		d.floatDiv()
	case "rcp":
		d.reciprocal()
	case "sqrt":
		d.squareRoot()
	case "rsqrt":
		d.reciprocalRoot()
	case "min", "max":
		d.floatExtreme(opcode == "max")
	case "abs", "neg", "copysign":
		d.floatSign(opcode)
	case "ex2", "lg2", "sin", "cos", "tanh":
		d.transcendental(opcode)
	case "testp":
		d.testProperty()
	default:
		return false
	}
	return true
}

func (d *decoder) dispatchInteger() bool {
	switch opcode := d.syntax.Opcode; opcode {
	case "add", "sub", "addc", "subc":
		d.integerAdd(opcode == "sub" || opcode == "subc", opcode == "addc" || opcode == "subc")
	case "mul":
		d.integerMul()
	case "mad", "madc":
		d.integerMad(opcode == "madc")
	case "mul24", "mad24":
		d.multiply24(opcode == "mad24")
	case "div", "rem":
		d.integerDiv(opcode == "rem")
	case "min", "max":
		d.integerExtreme(opcode == "max")
	case "abs", "neg":
		d.integerSign(opcode == "neg")
	case "sad":
		d.absoluteDifference()
	case "dp4a", "dp2a":
		d.dotProduct(opcode == "dp2a")
	default:
		return false
	}
	return true
}

func (d *decoder) dispatchBits() bool {
	switch opcode := d.syntax.Opcode; opcode {
	case "and", "or", "xor", "not", "cnot":
		d.logic(opcode)
	case "lop3":
		d.lookUpLogic()
	case "shl", "shr":
		d.shift(opcode == "shr")
	case "shf":
		d.funnelShift()
	case "popc", "clz", "brev":
		d.countBits(opcode)
	case "bfind":
		d.findBit()
	case "bfe":
		d.extractField()
	case "bfi":
		d.insertField()
	case "bmsk":
		d.makeMask()
	case "szext":
		d.extendField()
	case "fns":
		d.findNthBit()
	case "prmt":
		d.permute()
	default:
		return false
	}
	return true
}

func (d *decoder) dispatchData() bool {
	switch opcode := d.syntax.Opcode; opcode {
	case "setp":
		d.setPredicate()
	case "set":
		d.set()
	case "selp":
		d.selectByPredicate()
	case "slct":
		d.selectBySign()
	case "mov":
		d.move()
	case "cvt":
		d.convert()
	case "cvta":
		d.convertAddress()
	case "isspacep":
		d.testSpace()
	case "mma":
		d.matrixMultiply()
	case "wmma":
		d.warpMatrix()
	case "movmatrix":
		d.transposeMatrix()
	default:
		return false
	}
	return true
}

func (d *decoder) dispatchMemory() bool {
	switch opcode := d.syntax.Opcode; opcode {
	case "ldmatrix":
		d.loadMatrices()
	case "cp":
		d.asynchronous()
	case "mbarrier":
		d.memoryBarrier()
	case "prefetch", "prefetchu":
		d.prefetch()
	case "applypriority", "discard":
		d.adviseCache()
	case "createpolicy":
		d.createPolicy()
	case "ld", "ldu":
		d.load()
	case "st":
		d.store()
	case "atom", "red":
		d.atomic(opcode == "atom")
	case "tex", "tld4":
		d.fetchTexture(opcode == "tld4")
	case "txq", "suq":
		d.queryTexture()
	case "suld":
		d.loadSurface()
	case "sust":
		d.storeSurface()
	case "sured":
		d.reduceSurface()
	case "membar", "fence":
		d.fence()
	default:
		return false
	}
	return true
}

func (d *decoder) dispatchControl() bool {
	switch d.syntax.Opcode {
	case "bra":
		d.branch()
	case "brx":
		d.branchByIndex()
	case "alloca", "stacksave", "stackrestore":
		d.stackOperation(d.syntax.Opcode)
	case "call":
		d.callFunction()
	case "ret":
		d.returns()
	case "exit":
		d.control(Exit)
	case "trap", "brkpt":
		d.control(Trap)
	case "bar", "barrier":
		d.barrier()
	case "shfl":
		d.shuffle()
	case "vote":
		d.vote()
	case "match":
		d.match()
	case "redux":
		d.reduce()
	case "nanosleep":
		d.sleep()
	case "pmevent":
		d.profilerEvent()
	case "activemask":
		d.activeMask()
	default:
		return false
	}
	return true
}
