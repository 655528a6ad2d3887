package pack

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
)

// walk counts a file's instructions and sums their first addresses, by reading all of it.
func walk(data []byte) (count, sum uint64, err error) {
	f, err := Open("k.wst", bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return 0, 0, err
	}
	index, block := Index{File: f}, Block{}
	for number := range f.Header.Blocks() {
		place, err := index.Find(number)
		if err == nil {
			err = block.Load(f, place)
		}
		for warp := 0; err == nil && warp < len(block.Warps); warp++ {
			for s := &block.Warps[warp]; err == nil && s.Left > 0; count++ {
				if f.Entries[s.ID].HasAddresses && s.Mask != 0 {
					var a Addresses
					s.ReadAddresses(&a, 4)
					sum += a.ByLane[0]
				}
				err = s.Advance(1)
			}
		}
		if err != nil {
			return 0, 0, err
		}
	}
	return count, sum, nil
}

// The fixture was converted from a generated trace of two blocks of two warps. Each loads from 0x1000 + 128 i for i below 600, and exits.
func readFixture(t *testing.T) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/format1.wst")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFormat1IsRead(t *testing.T) {
	count, sum, err := walk(readFixture(t))
	if err != nil || count != 4*601 || sum != 4*(600*0x1000+128*600*599/2) {
		t.Errorf("got %d instructions whose addresses add up to %d, %v", count, sum, err)
	}
}

func TestAnyChangedByteAndAnyCutIsNoticed(t *testing.T) {
	whole := readFixture(t)
	for at := len(magic); at < len(whole); at++ {
		changed := slices.Clone(whole)
		changed[at] ^= 1 << (at % 8)
		for _, data := range [][]byte{changed, whole[:at]} {
			if _, _, err := walk(data); err == nil || !strings.HasPrefix(err.Error(), "k.wst is damaged at byte ") {
				t.Fatalf("at byte %d of %d: got %v", at, len(data), err)
			}
		}
	}
}

func TestALaterFormatIsRefusedAsSuch(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out, false)
	const versionTwo = "\xa1\x67version\x02"
	offset := w.writeFrame([]byte(versionTwo))
	w.write([]byte{byte(offset), 0, 0, 0, 0, 0, 0, 0})
	_ = w.out.Flush() // into memory
	_, _, err := walk(out.Bytes())
	if err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("got %v", err)
	}
}

func TestSkippingLandsWhereSteppingDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfN(rapid.Int32Range(0, 2), 1, 60).Draw(t, "ids")
		var out bytes.Buffer
		w, page, pattern := NewWriter(&out, false), PageBuilder{}, Pattern{}
		pattern.SetStride(4)
		w.BeginWarp(0, int64(len(ids)))
		for i, id := range ids {
			page.Add(id, uint32(1+i/7*2))
			if id == 1 {
				page.AddAddresses(uint64(i), &pattern)
			}
			if last := i == len(ids)-1; last || rapid.IntRange(0, 5).Draw(t, "cut") == 0 {
				finished, _ := page.Finish(nil)
				w.AddPage(&finished, last)
			}
		}
		w.EndBlock()
		entry := func(hasAddresses bool) Entry {
			return Entry{Instruction: sass.Instruction{Opcode: "X", HasAddresses: hasAddresses}}
		}
		one := [3]uint32{1, 1, 1}
		closeErr := w.Close(&Contents{Header: sass.Header{Grid: one, Block: one}, Entries: []Entry{entry(false), entry(true), entry(false)}})
		f, openErr := Open("k", bytes.NewReader(out.Bytes()), int64(out.Len()))
		place, findErr := (&Index{File: f}).Find(0)
		var block Block
		to := rapid.IntRange(0, len(ids)-1).Draw(t, "to")
		if err := errors.Join(closeErr, openErr, findErr, block.Load(f, place), block.Warps[0].Skip(int64(to))); err != nil {
			t.Fatal(err)
		}
		s, a := &block.Warps[0], Addresses{}
		a.ByLane[0] = uint64(to)
		if s.ID == 1 {
			s.ReadAddresses(&a, 4)
		}
		if got, want := fmt.Sprint(s.ID, s.Mask, s.Left, a.ByLane[0]), fmt.Sprint(ids[to], 1+to/7*2, len(ids)-to, to); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
