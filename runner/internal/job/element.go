package job

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"
)

// Number is a value as it was written: a 64-bit integer does not survive being a float.
type Number struct {
	Integer int64   `cbor:"integer,omitempty"`
	Float   float64 `cbor:"float"`
	IsFloat bool    `cbor:"is_float,omitempty"`
}

func integer(i int64) Number { return Number{Integer: i, Float: float64(i)} }

func float(f float64) Number { return Number{Float: f, IsFloat: true} }

// UnmarshalTOML reads an integer, a float or a boolean.
func (n *Number) UnmarshalTOML(value any) error {
	switch v := value.(type) {
	case int64:
		*n = integer(v)
	case float64:
		*n = float(v)
	case bool:
		*n = integer(0)
		if v {
			*n = integer(1)
		}
	default:
		return fmt.Errorf("%#v is not a number", value)
	}
	return nil
}

func (n Number) String() string {
	if n.IsFloat {
		return strconv.FormatFloat(n.Float, 'g', -1, 64)
	}
	return strconv.FormatInt(n.Integer, 10)
}

// whole returns the number as an integer, if it is one.
func (n Number) whole() (int64, bool) {
	if !n.IsFloat {
		return n.Integer, true
	}
	return int64(n.Float), n.Float == math.Trunc(n.Float) && math.Abs(n.Float) < 1<<63
}

// Element is the type of a buffer's elements, in NumPy's terms.
type Element struct {
	Kind byte `cbor:"kind"` // 'u', 'i' or 'f'
	Size int  `cbor:"size"` // bytes
}

func elementNames() []string {
	return []string{"u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "f16", "f32", "f64"}
}

// elementNamed takes PTX's names, and those of NumPy and Rust.
func elementNamed(name string) (Element, bool) {
	name = strings.ToLower(name)
	family := strings.TrimRight(name, "0123456789")
	kind := map[string]byte{"u": 'u', "uint": 'u', "b": 'u', "s": 'i', "i": 'i', "int": 'i', "f": 'f', "float": 'f'}[family]
	size := map[string]int{"8": 1, "16": 2, "32": 4, "64": 8}[name[len(family):]]
	return Element{kind, size}, kind != 0 && size != 0 && (kind != 'f' || size > 1)
}

func (e Element) String() string {
	return fmt.Sprintf("%s%d", map[byte]string{'u': "u", 'i': "s", 'f': "f"}[e.Kind], 8*e.Size)
}

// check reports a number that the type cannot hold.
func (e Element) check(n Number) error {
	if e.Kind == 'f' {
		if stored := e.decode(e.bits(n)).Float; math.IsInf(stored, 0) && !math.IsInf(n.Float, 0) {
			return fmt.Errorf("%v is too large for %v", n, e)
		}
		return nil
	}
	if i, whole := n.whole(); !whole || e.decode(e.bits(n)).Integer != i || i < 0 && e.Kind == 'u' {
		return fmt.Errorf("%v is not a value of %v", n, e)
	}
	return nil
}

func (e Element) bits(n Number) uint64 {
	switch {
	case e.Kind != 'f':
		i, _ := n.whole()
		return uint64(i) & (1<<(8*e.Size) - 1)
	case e.Size == 2:
		return uint64(float16.Fromfloat32(float32(n.Float)).Bits())
	case e.Size == 4:
		return uint64(math.Float32bits(float32(n.Float)))
	default:
		return math.Float64bits(n.Float)
	}
}

func (e Element) decode(bits uint64) Number {
	switch spare := 64 - 8*e.Size; {
	case e.Kind == 'u':
		return Number{Integer: int64(bits), Float: float64(bits)}
	case e.Kind == 'i':
		return integer(int64(bits<<spare) >> spare)
	case e.Size == 2:
		return float(float64(float16.Frombits(uint16(bits)).Float32()))
	case e.Size == 4:
		return float(float64(math.Float32frombits(uint32(bits))))
	default:
		return float(math.Float64frombits(bits))
	}
}

func (e Element) append(to []byte, n Number) []byte {
	return binary.LittleEndian.AppendUint64(to, e.bits(n))[:len(to)+e.Size]
}

func (e Element) at(data []byte, i int) Number {
	var word [8]byte
	copy(word[:], data[i*e.Size:][:e.Size])
	return e.decode(binary.LittleEndian.Uint64(word[:]))
}
