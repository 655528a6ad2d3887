package paramuse

import (
	"testing"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

const heading = `.version 8.0
.target sm_80
.address_size 64
.extern .func elsewhere(.param .b64 a);
.func (.param .b32 result) second(.param .align 4 .b8 pair[8]) { .reg .b32 r; ld.param.b32 r, [pair+4]; st.param.b32 [result], r; ret; }
.func (.reg .b32 b) same(.reg .b32 a) { .reg .pred p; mov.b32 b, a; @p call (b), same, (a); ret; }
.entry k(.param .align 8 .b8 s[8], .param .u8 c) {
.reg .pred p; .reg .b16 h<4>; .reg .b32 r<4>; .reg .b64 d<4>, out;
.local .align 8 .b8 frame[16]; .shared .align 8 .b8 tile[8]; .param .align 4 .b8 arg[8]; .param .b32 back;
`

// Each expectation has a letter for each byte of the struct s, and then one for the scalar c.
func TestEachByteIsFollowedToItsUse(t *testing.T) {
	for name, c := range map[string]struct{ code, want string }{
		"nothing":             {``, "........ ."},
		"a field":             {`ld.param.u16 h0, [s+2]; add.u16 h0, h0, 1;`, "..RR.... ."},
		"a field written out": {`ld.param.u32 r0, [s+4]; st.global.u32 [out], r0;`, "....RRRR ."},
		"a pointer":           {`ld.param.u64 d0, [s]; cvta.to.global.u64 d1, d0; ld.global.u32 r0, [d1];`, "WWWWWWWW ."},
		"a double":            {`ld.param.f64 d0, [s]; add.f64 d0, d0, d0;`, "RRRRRRRR ."},
		"loaded in vain":      {`ld.param.u64 d0, [s]; mov.b64 d1, d0; ld.param.u8 h0, [c];`, "........ ."},
		"part of a vector":    {`ld.param.v4.u8 {h0, h1, h2, _}, [s+4]; setp.eq.s16 p, h1, 0;`, ".....R.. ."},
		"truncated":           {`ld.param.u64 d0, [s]; cvt.u32.u64 r0, d0; cvt.s32.s8 r1, r0; st.u32 [out], r1;`, "W....... ."},
		"saturated":           {`ld.param.u32 r0, [s]; cvt.sat.s8.s32 r1, r0; st.u32 [out], r1;`, "RRRR.... ."},
		"unpacked":            {`ld.param.u32 r0, [s]; mov.b32 {h0, h1}, r0; st.u16 [out], h1;`, "..RR.... ."},
		"packed":              {`ld.param.v2.u16 {h0, h1}, [s]; mov.b32 r0, {h1, h0}; st.u16 [out], r0;`, "..RR.... ."},
		"shifted and masked":  {`ld.param.u32 r0, [s]; shr.u32 r1, r0, 12; and.b32 r2, r1, 255; st.u32 [out], r2;`, ".RR..... ."},
		"only its sign":       {`ld.param.s16 r0, [s]; shr.u32 r1, r0, 24; st.u32 [out], r1;`, ".R...... ."},
		"shifted out":         {`ld.param.u32 r0, [s]; shl.b32 r1, r0, 16; st.u32 [out], r1;`, "RR...... ."},
		"shifted by a field":  {`ld.param.v2.u32 {r0, r1}, [s]; shr.u32 r2, r0, r1;`, "RRRRRRRR ."},
		"extracted":           {`ld.param.u32 r0, [s]; bfe.s32 r1, r0, 16, 8; st.u32 [out], r1;`, "..R..... ."},
		"permuted":            {`ld.param.v2.u32 {r0, r1}, [s]; prmt.b32 r2, r0, r1, 0x9961; st.u32 [out], r2;`, ".R....R. ."},

		"through its address":  {`mov.b64 d0, s; add.s64 d1, d0, 2; ld.param.u16 h0, [d1+2]; st.u16 [out], h0;`, "....RR.. ."},
		"at one of two places": {`mov.b64 d0, s; @p add.s64 d0, d0, 4; ld.param.u32 r0, [d0];`, "???????? ."},
		"indexed":              {`mov.b64 d0, s; add.s64 d1, d0, d2; ld.param.u8 h0, [d1]; ld.param.u16 h1, [s]; st.u16 [out], h1;`, "RR?????? ."},
		"subscripted":          {`ld.param.u8 h0, s[r0];`, "???????? ."},
		"beyond its end":       {`ld.param.u8 h0, [s+8];`, "???????? R"},
		"its address passed":   {`cvta.param.u64 d0, s; st.param.b64 [arg], d0; call elsewhere, (arg);`, "???????? ."},

		"kept in the frame":     {`mov.u64 d0, frame; cvta.local.u64 d1, d0; ld.param.u64 d2, [s]; st.u64 [d1+8], d2; ld.u16 h0, [d1+10]; st.u16 [out], h0;`, "..WW.... ."},
		"indexed in the frame":  {`mov.u64 d0, frame; ld.param.u32 r0, [s]; st.local.u32 [d0], r0; add.s64 d1, d0, d2; ld.local.u8 h0, [d1];`, "????.... ."},
		"kept in shared memory": {`ld.param.v2.u32 {r0, r1}, [s]; st.shared.v2.u32 [tile], {r0, r1}; ld.shared.u32 r2, [tile]; st.u32 [out], r2;`, "RRRR.... ."},
		"bytes written out":     {`ld.param.v2.u8 {h0, h1}, [s+6]; st.v2.u8 [out], {h0, h1}; ld.param.u8 h2, [c]; st.u8 [out+2], h2;`, "......?? R"},
		"passed by value":       {`ld.param.v2.u32 {r0, r1}, [s]; st.param.v2.b32 [arg], {r0, r1}; call (back), second, (arg); ld.param.b32 r2, [back]; st.u32 [out], r2;`, "....RRRR ."},
		"passed in a register":  {`ld.param.u32 r0, [s]; call (r1), same, (r0); st.u16 [out], r1;`, "RR...... ."},
		"passed to a pointer":   {`ld.param.u32 r0, [s]; st.param.b32 [back], r0; type: .callprototype _ (.param .b32 _); call d0, (back), type;`, "????.... ."},
		"not parsed":            {`ld.param.u32 r0, [;`, "???????? R"},
	} {
		if got := spell(t, c.code, nil); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestCodeThatTheArgumentsRuleOutReadsNothing(t *testing.T) {
	const count, field = `ld.param.s8 r0, [c];`, `ld.param.u32 r3, [s+4]; st.u32 [out], r3;`
	for name, c := range map[string]struct {
		code string
		c    byte
		want string
	}{
		"skipped":           {count + `setp.eq.s32 p, r0, 1; @p bra end;` + field + `end:`, 1, "........ R"},
		"not skipped":       {count + `setp.eq.s32 p, r0, 1; @p bra end;` + field + `end:`, 2, "....RRRR R"},
		"after a return":    {count + `add.s32 r1, r0, -1; setp.ge.s32 p, r1, 0; @!p ret;` + field, 0, "........ R"},
		"unsigned":          {count + `add.s32 r1, r0, -1; setp.ge.u32 p, r1, 0; @!p ret;` + field, 0, "....RRRR R"},
		"bounded":           {count + `min.u32 r1, r0, 24; setp.eq.s32 p, r1, 24; @p ret;` + field, 0xff, "........ R"},
		"predicated off":    {count + `setp.lt.s32 p, r0, 0; ld.param.u32 r3, [s]; @!p st.u32 [out], r3;`, 0x80, "........ R"},
		"only by a branch":  {count + `setp.ne.s32 p, r0, 0; @p bra far; ret; far:` + field, 1, "....RRRR R"},
		"a loop's counter":  {count + `top: setp.eq.s32 p, r0, 0; @p bra far; add.s32 r0, r0, -1; bra top; far:` + field, 1, "....RRRR R"},
		"by the thread":     {count + `mov.u32 r1, %tid.x; setp.eq.s32 p, r0, r1; @p ret;` + field, 0, "....RRRR R"},
		"by a table":        {`to: .branchtargets far; brx.idx r0, to; ret; far:` + field, 0, "....RRRR ."},
		"in a later vector": {`ld.param.v2.u16 {h0, h1}, [s]; setp.eq.u16 p, h1, 0x403; @p ret;` + field, 0, "..RR.... ."},
	} {
		if got := spell(t, c.code, [][]byte{{1, 2, 3, 4, 5, 6, 7, 8}, {c.c}}); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// spell gives a letter for the use of each byte, and a word for each parameter.
func spell(t *testing.T, code string, arguments [][]byte) string {
	t.Helper()
	const letters = ".?WR" // by Use
	module, err := ptx.Parse("k", heading+code+"\n}")
	if err != nil {
		t.Fatal(err)
	}
	var text []byte
	for _, param := range Of(module.Function("k"), arguments) {
		text = append(text, ' ')
		for _, use := range param {
			text = append(text, letters[use])
		}
	}
	return string(text[1:])
}

func FuzzAnyKernel(f *testing.F) {
	f.Add(`ld.param.u64 d0, [s]; mov.b64 {r0, r1}, d0; call (r1), same, (r0); mov.b32 {}, r1;`)
	f.Fuzz(func(t *testing.T, code string) {
		module, err := ptx.Parse("k", heading+code+"\n}")
		if err == nil && len(Of(module.Function("k"), [][]byte{make([]byte, 8), {1}})[0]) != 8 {
			t.Error("a byte of the struct has no use")
		}
	})
}
