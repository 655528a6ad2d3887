package sim_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/native"
)

// The programs here are as unruly as can be: their warps race, their addresses take every pattern, and some fault.
// Compiled code must still do exactly what the interpreter does.

const (
	unrulyRegisters = 6 // of each kind
	// The buffer has an area that all threads use at once, and then each thread's registers.
	commonBytes, dumpBytes = 64 << 10, 128
)

// In a form, W, H, D and P stand for any register of 32, 16 or 64 bits or a predicate, and K for a small constant.
var unrulyForms = strings.Split(`add.s32 W, W, W|add.s32 W, W, K|sub.s32 W, W, W|mul.lo.s32 W, W, K|mul.lo.s32 W, W, W|mad.lo.s32 W, W, W, W
shl.b32 W, W, K|shr.s32 W, W, W|shr.u32 W, W, K|and.b32 W, W, W|or.b32 W, W, K|xor.b32 W, W, W|min.s32 W, W, W|max.u32 W, W, W|abs.s32 W, W
mul.hi.s32 W, W, W|div.s32 W, W, W|rem.u32 W, W, W|popc.b32 W, W|mov.b32 W, W|mov.b32 W, K|mov.b32 W, thread|mov.b32 W, %tid.x|mov.b32 W, %tid.y
mov.b32 W, %ctaid.x|mov.b32 W, 0x7ffffff0|mov.b32 W, -5|selp.b32 W, W, W, P|selp.b64 D, D, D, P|mov.b64 D, D|mov.b64 {W, W}, D|mov.b64 D, {W, W}
add.s64 D, D, D|sub.s64 D, D, D|mul.lo.s64 D, D, D|mad.wide.s32 D, W, K, D|mul.wide.u32 D, W, W|shl.b64 D, D, K|shr.s64 D, D, W
cvt.s64.s32 D, W|cvt.u64.u32 D, W|cvt.u32.u64 W, D|cvt.u16.u32 H, W|cvt.s32.s16 W, H|add.s16 H, H, H
add.f32 W, W, W|mul.ftz.f32 W, W, W|fma.rn.f32 W, W, W, W|fma.rm.f32 W, W, W, W|div.rn.f32 W, W, W|sqrt.rn.f32 W, W|min.f32 W, W, W
neg.f32 W, W|add.sat.f32 W, W, W|ex2.approx.ftz.f32 W, W|cvt.rzi.s32.f32 W, W|cvt.rn.f32.u32 W, W|cvt.rni.f32.f32 W, W
add.f64 D, D, D|mul.f64 D, D, D|fma.rn.f64 D, D, D, D|cvt.f64.f32 D, W|cvt.rn.f32.f64 W, D
cvt.rn.f16.f32 H, W|cvt.f32.f16 W, H|cvt.rn.bf16.f32 H, W|add.f16x2 W, W, W|fma.rn.f16x2 W, W, W, W|max.bf16x2 W, W, W
setp.lt.s32 P, W, W|setp.ls.u32 P, W, K|setp.ne.s64 P, D, D|setp.gtu.f32 P, W, W|setp.le.f64 P, D, D|setp.lt.u32 P, %tid.x, K
setp.eq.or.s32 P, W, W, !P|and.pred P, P, P|or.pred P, P, P|xor.pred P, P, P|not.pred P, P|mov.pred P, 1|shfl.down.b32 W, W, K, 31`, "\n")

type unrulyWriter struct {
	programWriter
	forms []string
}

func (w *unrulyWriter) oneOf(choices ...string) string { return choices[w.below(len(choices))] }

// filled chooses the operands of a form.
func (w *unrulyWriter) filled(form string) string {
	var text strings.Builder
	for _, letter := range form {
		switch letter {
		case 'W', 'H', 'D', 'P':
			fmt.Fprintf(&text, "%c%d", letter+'a'-'A', w.below(unrulyRegisters))
		case 'K':
			text.WriteString(w.oneOf("1", "2", "3", "4", "8", "16", "19"))
		default:
			text.WriteRune(letter)
		}
	}
	return text.String()
}

func (w *unrulyWriter) guard() string { return w.filled(w.oneOf("", "", "", "@P ", "@!P ")) }

// access is one or two loads or stores, at a base plus an index times their size.
func (w *unrulyWriter) access() string {
	type element struct {
		name, operand string
		size          int
	}
	e := rapid.SampledFrom([]element{
		{"u8", "H", 1}, {"s8", "W", 1}, {"u16", "W", 2}, {"s16", "H", 2}, {"b32", "W", 4}, {"b32", "W", 4}, {"s32", "D", 4}, {"b64", "D", 8},
		{"v2.s8", "{H, H}", 2}, {"v4.u8", "{H, H, H, H}", 4}, {"v4.s16", "{W, W, W, W}", 8},
		{"v2.b32", "{W, W}", 8}, {"v4.b32", "{W, W, W, W}", 16}, {"v2.b64", "{D, D}", 16},
	}).Draw(w.T, "element")
	index := w.oneOf("mov.b32 index, thread;", "mov.b32 index, %tid.x;", "mov.b32 index, %tid.y;", "mov.b32 index, %ctaid.x;", "mov.b32 index, walk;",
		"add.s32 index, walk, K;", "sub.s32 index, thread, 3;", "sub.s32 index, 200, thread;", "mad.lo.s32 index, %tid.y, 40, %tid.x;",
		"and.b32 index, W, 255;", "xor.b32 index, thread, K;", "shl.b32 index, thread, 1;", "and.b32 index, W, 1; mad.lo.s32 index, index, 64, thread;")
	if w.below(60) == 0 {
		index = "mov.b32 index, W;"
	}
	space, address := ".global", "far"
	text := w.filled(index)
	switch w.below(7) {
	case 0, 1:
		text += fmt.Sprintf("mul.wide.s32 far, index, %d; add.s64 far, middle, far;", e.size)
	case 2:
		text += fmt.Sprintf("add.s32 index, index, 3; cvt.u64.u32 far, index; mul.lo.s64 far, far, %d; add.s64 far, far, middle;", e.size)
	case 3:
		space = ""
		text += w.filled(w.oneOf("mov.b64 far, middle;", "mov.b64 far, middle;", "selp.b64 far, middle, window, P;")) + fmt.Sprintf("mad.wide.s32 far, index, %d, far;", e.size)
	case 4:
		text += fmt.Sprintf("mad.wide.s32 far, index, %d, middle;", e.size) + w.label() + "a: bra " + fmt.Sprint("L", w.labels, "b; L", w.labels, "b:")
	default:
		space, address = ".shared", "near"
		text += fmt.Sprintf("mad.lo.s32 near, index, %d, 64;", e.size)
	}
	var accesses strings.Builder
	for range 1 + w.below(2) {
		at := fmt.Sprintf("[%s+%d]", address, pick(w.below(100) == 1, 1, e.size*w.below(3)))
		accesses.WriteString(w.guard() + w.filled(w.oneOf("ld"+space+"."+e.name+" "+e.operand+", "+at+";", "st"+space+"."+e.name+" "+at+", "+e.operand+";")))
	}
	if e.size == 4 && w.below(2) == 0 {
		accesses.WriteString(w.guard() + w.filled(w.atomic(space, address)))
	}
	return text + accesses.String()
}

func (w *unrulyWriter) atomic(space, address string) string {
	switch operation := w.oneOf("add.u32", "and.b32", "or.b32", "xor.b32", "min.s32", "min.u32", "max.s32", "max.u32", "exch.b32", "inc.u32", "cas.b32"); {
	case operation == "cas.b32":
		return fmt.Sprintf("atom%s.cas.b32 W, [%s], %s, W;", space, address, w.oneOf("0", "W"))
	case operation != "exch.b32" && w.below(4) == 0:
		return fmt.Sprintf("red%s.%s [%s], W;", space, operation, address)
	default:
		return fmt.Sprintf("atom%s.%s W, [%s], %s;", space, operation, address, w.oneOf("K", "W"))
	}
}

func (w *unrulyWriter) statements(depth int) string {
	var text strings.Builder
	for range 1 + w.below(12) {
		switch kind := w.below(pick(depth > 0, 12, 10)); {
		case kind < 7:
			text.WriteString(w.guard() + w.filled(w.oneOf(w.forms...)) + ";")
		case kind < 10:
			text.WriteString(w.access())
		case kind == 10:
			skip := w.label()
			fmt.Fprintf(&text, "%s bra %s;\n%s%[2]s:", w.filled(w.oneOf("@P", "@!P")), skip, w.statements(depth-1))
		default:
			top := w.label()
			fmt.Fprintf(&text, ".reg .b32 left%s; and.b32 left%[1]s, %s, 3; %[1]s:\n%[3]s add.s32 walk, walk, 1; and.b32 walk, walk, 255;"+
				"sub.s32 left%[1]s, left%[1]s, 1; setp.ge.s32 more, left%[1]s, 0; @more bra %[1]s;", top, w.filled(w.oneOf("W", "2")), w.statements(depth-1))
		}
		text.WriteString("\n")
	}
	return text.String()
}

func unrulyProgram(t *rapid.T) string {
	w := &unrulyWriter{programWriter{T: t}, strings.Split(strings.Join(unrulyForms, "|"), "|")}
	var start, dump strings.Builder
	for i := range unrulyRegisters {
		fmt.Fprintf(&start, "ld.b32 w%d, [own+%d]; ld.b64 d%[1]d, [own+%[3]d]; ld.b16 h%[1]d, [own+%[4]d]; setp.lt.u32 p%[1]d, %[5]s;\n",
			i, 4*i, 32+8*i, 80+2*i, w.oneOf(fmt.Sprintf("w%d, 1<<31", i), fmt.Sprintf("w%d, 1<<28", i), "thread, 37", "%tid.x, 5", "%ctaid.x, 20"))
		fmt.Fprintf(&dump, "st.b32 [own+%d], w%d; st.b64 [own+%d], d%[2]d; st.b16 [own+%[4]d], h%[2]d; @p%[2]d st.u8 [own+%[5]d], 1;\n", 4*i, i, 32+8*i, 80+2*i, 96+i)
	}
	return header + fmt.Sprintf(`.visible .entry test(.param .u64 buffer) {
	.shared .align 16 .b8 tile[16384];
	.reg .b32 w<%d>, thread, walk, index, near; .reg .b16 h<%[1]d>; .reg .b64 d<%[1]d>, own, middle, window, far; .reg .pred p<%[1]d>, more;
	mad.lo.u32 thread, %%tid.y, %%ntid.x, %%tid.x; mov.b32 walk, thread; mad.lo.u32 index, %%ctaid.x, 128, thread;
	ld.param.u64 own, [buffer]; add.u64 middle, own, 4096; add.u64 own, own, %d; mad.wide.u32 own, index, %d, own;
	cvta.shared.u64 window, tile; add.u64 window, window, 64;
	%s%s bar.sync 0; %s bar.sync 0; mad.lo.u32 near, thread, 8, 64; ld.shared.b64 far, [near]; st.b64 [own+104], far; %s}`,
		unrulyRegisters, commonBytes, dumpBytes, &start, w.statements(2), w.statements(1), &dump)
}

// unrulyData mixes random words with those at which arithmetic is most likely to go wrong.
func unrulyData(bytes int) (data []byte) {
	special := []uint32{0, 1, 1 << 31, 1<<31 - 1, 1<<32 - 1, 0x7f800000, 0xff800001, 0x7ff40000, 0x3f800000, 0x00400000, 7}
	random := rand.New(rand.NewPCG(1, 2))
	for len(data) < bytes {
		data = binary.LittleEndian.AppendUint32(data, pick(random.IntN(4) == 0, special[random.IntN(len(special))], random.Uint32()))
	}
	return data
}

func TestCompiledCodeDoesExactlyWhatTheInterpreterDoes(t *testing.T) {
	t.Parallel()
	// There are enough blocks for code that keeps giving up to be compiled again.
	const blocks = 48
	data := unrulyData(commonBytes + blocks*128*dumpBytes)
	type outcome struct {
		Fault   string
		Memory  []byte
		Threads int64
	}
	rapid.Check(t, func(t *rapid.T) {
		ptx := unrulyProgram(t)
		shape := rapid.SampledFrom([][3]uint32{{128, 1, 1}, {32, 3, 1}, {16, 6, 1}, {8, 9, 1}, {75, 1, 1}}).Draw(t, "block")
		var outcomes [2]outcome
		for i, o := range []sim.Options{sim.Interpreting(), sim.CompilingAtOnce()} {
			r := newRig(t, smallGPU(), o, ptx, len(data))
			check(t, r.Write(r.buffer, data))
			launch := r.launchOf(blocks, 1)
			launch.Block = shape
			_, err := r.Launch(launch)
			check(t, err)
			fault := r.runTo()
			outcomes[i] = outcome{fmt.Sprint(fault), r.contents(), r.Progress().ThreadInsts}
		}
		if want, got := outcomes[0], outcomes[1]; want.Fault != got.Fault || want.Threads != got.Threads || string(want.Memory) != string(got.Memory) {
			same := 0
			for same < len(data) && want.Memory[same] == got.Memory[same] {
				same++
			}
			t.Fatalf("got %d instructions and %s, want %d and %s; %d bytes are right\n%s", got.Threads, got.Fault, want.Threads, want.Fault, same, ptx)
		}
	})
}

// The test runs again in a process of its own, which the kernel then forbids to make any memory executable.
func TestTheInterpreterServesWhereExecutableMemoryIsDenied(t *testing.T) {
	t.Parallel()
	const inChild = "WARPSIM_TEST_DENIES_EXECUTABLE_MEMORY"
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run", t.Name(), "-test.v")
		child.Env = append(os.Environ(), inChild+"=1")
		switch output, err := child.CombinedOutput(); {
		case err != nil:
			t.Fatalf("%v\n%s", err, output)
		case strings.Contains(string(output), "SKIP"):
			t.Skip("the kernel cannot deny executable memory")
		}
		return
	}
	if err := unix.Prctl(unix.PR_SET_MDWE, unix.PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0); err != nil {
		t.Skip(err)
	}
	if _, err := native.Load([]byte{0}); err == nil {
		t.Fatal("memory can still be made executable")
	}
	r := newRig(t, smallGPU(), sim.CompilingAtOnce(), kernelOf("mad.lo.u32 r3, id, 3, 1;"+storeResult), 4*4*64).launch(4, 64)
	r.finish()
	r.expect(func(id uint32) uint32 { return 3*id + 1 })
}
