package ptx_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

const header = ".version 9.0\n.target sm_75, debug\n.address_size 64\n"

func parse(text string) (*ptx.Module, *ptx.Body, error) {
	m, err := ptx.Parse("k.ptx", text)
	if err != nil {
		return nil, nil, err
	}
	body, err := m.Function("k").Body()
	return m, body, err
}

func TestWhatCompilersEmit(t *testing.T) {
	text := "\ufeff" + header + `
.file 1 "a \"b\" {.cu", 123, 456
.extern .func (.param .b32 r) vprintf (.param .b64 a, .param .b64 b);
.global .attribute(.managed) .align 4 .b8 text[] = {104, 0xFF00(0x126900 + 255), 0};
.visible .entry k(.param .u64 .ptr .global .align 16 p, .param .align 8 .b8 s[24]) .maxntid 32, 4, 1 .minnctapersm 2
{
	.reg .b32 %r<3>; .reg .v2 .f32 v;
	.loc 1 17 3, function_name $L__info, inlined_at 1 9 2
	{ .reg .b32 %r1; /* } */ L: @!%r2 bra L; mov.b32 %r1, 0f3F800000; } // }
	{ L: ld.global.L1::no_allocate.v2.f32 v, [%r1+-8]; bra L; }
	mov.f32 v.y, -1.5e+2;
}
.section .debug_str { $L__info: .b8 95, 0 }`
	m, body, err := parse(strings.ReplaceAll(text, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	k := m.Function("k")
	in := body.Instructions
	minus150, _ := in[4].Operands[1].Constant(ptx.F32)
	for what, holds := range map[string]bool{
		"target":          m.Target == 75,
		"initialiser":     m.Variable("text").Size == 3 && bytes.Equal(m.Variable("text").Init, []byte("hi\x00")),
		"declaration":     !m.Function("vprintf").Defined,
		"parameters":      k.Params[0].Align == 8 && k.Params[1].Size == 24 && k.MaxThreads == 128,
		"lines":           in[0].Line == 12 && in[0].Source == ptx.SourceLine{File: 1, Line: 17},
		"guard":           in[0].Guard.Negated && in[0].Text == "@!%r2 bra L",
		"scoped labels":   in[0].Operands[0].Index == 0 && in[3].Operands[0].Index == 2,
		"scoped register": body.Registers[in[2].Operands[1].Elements[0].Index].Name == "%r1#2",
		"modifiers":       strings.Join(in[2].Modifiers, " ") == "global L1::no_allocate v2 f32" && in[2].Operands[1].Offset == -8,
		"vector register": in[4].Operands[0].Index == in[2].Operands[0].Elements[1].Index,
		"decimal float":   minus150 == 0xc3160000,
	} {
		if !holds {
			t.Errorf("wrong: %s", what)
		}
	}
}

func TestConstantExpressionsAreAsInC(t *testing.T) {
	for text, want := range map[string]uint64{
		"1 + 2 * 3 << 1": 14, "-8 >> 1 == -4": 1, "-8U >> 60": 15, "-1 < 0U || !WARP_SZ": 0, "(.s64)~0 / 2": 0, "(.u64)-2 / 2": 1<<63 - 1,
		"3 >= 2 && 017 != 0b1111 ? 5 : 6": 6, ".5 * 3.0": 0x3ff8 << 48, "1.5 <= 2.0": 1, "0.0 / 0.0": 0xfff8 << 48,
	} {
		if _, body, err := parse(header + ".entry k() { mov.b64 x, " + text + "; }"); err != nil || body.Instructions[0].Operands[1].Bits != want {
			t.Errorf("%s gives %v and %v, want %#x", text, body, err, want)
		}
	}
}

func TestErrorsNameTheirLine(t *testing.T) {
	kernel := func(body string) string { return header + ".entry k() {\n" + body + "\n}" }
	for text, want := range map[string]string{
		"__global__ void k() {}":                                    "k.ptx:1: expected .version",
		".version 8.0\n.target sm_70\n.address_size 32":             "k.ptx:3: only 64-bit PTX",
		header + ".entry k() {\n ret;":                              `k.ptx:4: this "{" is never closed`,
		header + "/* and so on":                                     "k.ptx:4: this comment is never closed",
		header + ".global .u33 x;":                                  `k.ptx:4: ".u33" is not a type`,
		header + ".global .u8 x[2] = {1, 2, 3};":                    "k.ptx:4: the initialiser of x has 3 bytes",
		header + ".global .u64 x[99999999][99999];":                 "k.ptx:4: x is larger than",
		kernel("add.u32 a, b c;\nret;"):                             `k.ptx:5: expected "," or ";" in this add instruction, found "c"`,
		kernel("ret\nret;\nret ret ret"):                            "k.ptx:7:",
		kernel("\nmov.u32 a, ;"):                                    "k.ptx:6: expected an operand",
		kernel("mov.u64 a, 0x10000000000000000;"):                   "k.ptx:5: \"0x10000000000000000\" is not a number that fits",
		kernel("L:\nL:"):                                            "k.ptx:6: the label L is defined twice",
		kernel("ret; “"):                                            "k.ptx:5: unexpected character '“'",
		kernel(strings.Repeat("{", 1e6) + strings.Repeat("}", 1e6)): "nested more than 200 deep",
		kernel("mov.u32 a, " + strings.Repeat("-", 1e6) + "1;"):     "nested more than 200 deep",
	} {
		if _, _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
