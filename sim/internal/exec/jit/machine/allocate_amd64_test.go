package machine

import (
	"flag"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim/internal/exec/jit/native"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
)

// TestMain seeds the property tests, unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// With three registers nearly everything is spilled, and slots are reused at once.
func TestABlockComputesTheSameInFewRegisters(t *testing.T) {
	const cells, slots = 8, 64
	var clobber x86.Assembler
	clobber.Emit(x86.MOVI, x86.Reg(x86.RAX), x86.Imm(-1))
	clobber.Return()
	function, err := native.Load(clobber.Finish())
	if err != nil {
		t.Skip(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var (
			a            x86.Assembler
			b            Block
			memory, want [cells + slots]uint64
			values       []Value
			numbers      []uint64
		)
		cell := func(i int) x86.Operand { return x86.Mem(x86.RDI, 8*i) }
		b.Reset()
		for i := range cells {
			memory[i] = uint64(i+1) * 0x9e3779b97f4a7c15
			values, numbers = append(values, b.InMemory(Scalar64, cell(i))), append(numbers, memory[i])
		}
		want = memory
		overwritten := 0
		for range rapid.IntRange(1, slots-cells).Draw(t, "length") {
			anyValue := rapid.IntRange(0, len(values)-1)
			x, y := anyValue.Draw(t, "x"), anyValue.Draw(t, "y")
			switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
			case kind == 0:
				b.Call(a.Splat64(uint64(function.Address())))
			case kind == 1 && overwritten < cells:
				b.Vacate(values[overwritten])
				b.Keep(cell(overwritten), values[x])
				want[overwritten] = numbers[x]
				overwritten++
			case kind == 2:
				values = append(values, b.Define(Scalar64, x86.LEA.Wide(), Address{Base: values[x], Index: values[y], Scale: 4, Offset: 3}))
				numbers = append(numbers, numbers[x]+4*numbers[y]+3)
			case kind == 3:
				values, numbers = append(values, b.Define(Scalar64, x86.IMULI.Wide(), values[x], Immediate(5))), append(numbers, 5*numbers[x])
			default:
				values, numbers = append(values, b.Update(x86.SUB.Wide(), values[x], values[y])), append(numbers, numbers[x]-numbers[y])
			}
		}
		used := cells
		b.Assemble(Target{
			Assembler: &a, Scalars: Convention{Usable: SetOf(x86.RAX, x86.RCX, x86.R9), Clobbered: SetOf(x86.RAX)},
			NewSlot: func(int) x86.Operand {
				used++
				return cell(used - 1)
			},
		})
		a.Return()
		code, err := native.Load(a.Finish())
		if err != nil {
			t.Fatal(err)
		}
		code.Call(unsafe.Pointer(&memory), nil, 0)
		if [cells]uint64(memory[:]) != [cells]uint64(want[:]) {
			t.Fatalf("got %x, want %x", memory[:cells], want[:cells])
		}
	})
	function.Call(nil, nil, 0) // which also keeps it alive
}
