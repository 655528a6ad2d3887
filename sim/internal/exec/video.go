package exec

import (
	"strings"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// video is what the video instructions share: they work on selected parts of words, in wider arithmetic.
type video struct {
	*decoder
	signed    [3]bool // d, a and b
	selectors [3]string
	saturate  bool
	operation func(a, b int64) int64
}

// videoInstruction reports whether an opcode is one: vadd and its kin, or their forms for 2 or 4 parts at once.
func (d *decoder) videoInstruction(opcode string) bool {
	name := strings.TrimRight(opcode, "24")
	v := video{decoder: d, operation: map[string]func(a, b int64) int64{
		"vadd": func(a, b int64) int64 { return a + b }, "vsub": func(a, b int64) int64 { return a - b },
		"vmin": func(a, b int64) int64 { return min(a, b) }, "vmax": func(a, b int64) int64 { return max(a, b) },
		"vabsdiff": func(a, b int64) int64 { return max(a-b, b-a) },
		"vavrg":    func(a, b int64) int64 { return (a + b + int64(truth(a+b >= 0))) >> 1 },
	}[name]}
	parts, known := map[string]int{"": 1, "2": 2, "4": 4}[opcode[len(name):]]
	switch {
	case !known || opcode == "vavrg":
		return false
	case name == "vset":
		r := relationNamed(d.need("eq", "ne", "lt", "le", "gt", "ge"))
		v.operation = func(a, b int64) int64 {
			return int64(truth(a < b && r&less != 0 || a == b && r&equal != 0 || a > b && r&greater != 0))
		}
	case opcode == "vshl" || opcode == "vshr":
		v.operation = videoShift(opcode == "vshr", d.need("clamp", "wrap") == "wrap")
	case v.operation == nil && opcode != "vmad":
		return false
	}
	for i := int(truth(name == "vset")); i < len(v.signed); i++ {
		v.signed[i] = d.takeType(ptx.U32, ptx.S32).Signed()
	}
	d.inst.Class, v.saturate = IntMad, d.has("sat")
	switch {
	case opcode == "vmad":
		v.multiplyAdd()
	case parts == 1:
		v.scalar()
	default:
		v.packed(parts)
	}
	return true
}

func videoShift(right, wrap bool) func(a, b int64) int64 {
	return func(a, b int64) int64 {
		if wrap {
			b &= 31
		}
		switch {
		case right:
			return a >> min(b, 32)
		case b >= 32: // only its sign is left to matter
			return min(max(a, -2), 2) << 32
		}
		return a << b
	}
}

// operands reads the sources, of which c is optional, and notes the selectors. It returns how to write the result.
func (v *video) operands(signs bool) (sources []value, write func(value)) {
	var plain [4]ptx.Operand
	for i := range plain {
		if plain[i].Kind = ptx.IntegerOperand; i < 3 || len(v.syntax.Operands) > 3 {
			plain[i] = *v.operand(i)
		}
		if i < 3 && plain[i].Kind == ptx.RegisterOperand {
			v.selectors[i], plain[i].Name = plain[i].Name, ""
		}
		if plain[i].Minus = plain[i].Minus && !signs; i > 0 {
			sources = append(sources, v.read(&plain[i], ptx.B32))
		}
	}
	return sources, func(result value) { v.write(&plain[0], ptx.B32, result) }
}

// parts reads a selector such as b3 or h10, whose last digit is the first part, of so many bits in all.
func (v *video) parts(i, bits int, selector string) (list []part) {
	size := map[byte]int{'b': 8, 'h': 16, 'w': 32}[selector[0]]
	for at := len(selector) - 1; at > 0; at-- {
		list = append(list, part{int(selector[at]-'0') * size, size, v.signed[i]})
	}
	for _, p := range list {
		if size == 0 || p.shift >= bits {
			list = nil
		}
	}
	if list == nil {
		v.fail("the selector .%s is not supported here", selector)
		return make([]part, 1)
	}
	return list
}

func (v *video) part(i int) part {
	if v.selectors[i] == "" {
		return part{0, 32, v.signed[i]}
	}
	return v.parts(i, 32, v.selectors[i])[0]
}

func (v *video) clamp(x int64, to part) int64 {
	if v.saturate {
		return clampTo(x, max(to.size, 1), to.signed)
	}
	return x
}

func (v *video) scalar() {
	second := v.oneOf("add", "min", "max")
	sources, write := v.operands(false)
	to, partA, partB := v.part(0), v.part(1), v.part(2)
	write(v.like(nil, nil, func(a, b, c uint64) uint64 {
		result, other := v.clamp(v.operation(partA.of(a), partB.of(b)), to), part{0, 32, to.signed}.of(c)
		switch second {
		case "add":
			result += other
		case "min":
			result = min(result, other)
		case "max":
			result = max(result, other)
		}
		return to.into(c, result)
	}, sources...))
}

func (v *video) packed(count int) {
	accumulate := v.has("add")
	sources, write := v.operands(false)
	var parts [3][]part
	for i, usual := range map[int][3]string{2: {"h10", "h10", "h32"}, 4: {"b3210", "b3210", "b7654"}}[count] {
		if v.selectors[i] == "" {
			v.selectors[i] = usual
		}
		if parts[i] = v.parts(i, 32<<min(i, 1), v.selectors[i]); v.selectors[i][0] != usual[0] || i > 0 && len(parts[i]) != count {
			v.fail("the selector .%s is not supported here", v.selectors[i])
		}
	}
	write(v.like(nil, nil, func(a, b, c uint64) uint64 {
		for _, to := range parts[0] {
			result := v.clamp(v.operation(parts[1][to.shift/to.size].of(b<<32|a), parts[2][to.shift/to.size].of(b<<32|a)), to)
			if accumulate {
				c += uint64(result)
			} else {
				c = to.into(c, result)
			}
		}
		return c
	}, sources...))
}

func (v *video) multiplyAdd() {
	plusOne, scale := truth(v.has("po")), map[string]int{"shr7": 7, "shr15": 15}[v.oneOf("shr7", "shr15")]
	negateProduct, negateC := v.operand(1).Minus != v.operand(2).Minus, v.operand(3).Minus
	sources, write := v.operands(true)
	partA, partB, whole := v.part(1), v.part(2), part{0, 32, v.signed[1] || v.signed[2] || negateProduct || negateC}
	write(v.like(nil, nil, func(a, b, c uint64) uint64 {
		x, y, addend := partA.of(a), partB.of(b), whole.of(c)
		if negateProduct {
			x = -x
		} else if negateC {
			addend = -addend
		}
		// So large a product saturates however it is scaled, and might not fit in 64 bits.
		if rough := float64(x) * float64(y); v.saturate && max(rough, -rough) > 1<<60 {
			return uint64(v.clamp(int64(rough/16), whole))
		}
		return uint64(v.clamp((x*y+addend+int64(plusOne))>>scale, whole))
	}, sources...))
}
