package files

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/checkpoint"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// program changes files as the tracer would have it do.
type program struct {
	*Ledger
	t failer
}

func openProgram(t failer, root, run string, isFork bool) program {
	store, err := checkpoint.Open(root)
	check(t, err)
	l, err := Open(store, Options{Dir: filepath.Join(root, run), ProgramDir: filepath.Join(root, "work"), IsFork: isFork})
	check(t, err)
	return program{l, t}
}

func noOthers() []State { return nil }

func (p program) touch(name string, effect Effect) (location string) {
	check(p.t, p.Touch(filepath.Join(p.ProgramDir, name), effect))
	return p.Locate(filepath.Join(p.ProgramDir, name))
}

// write is long enough for its contents not to be kept inline. Like the rest, it may fail as a program's call would.
func (p program) write(name, text string, flag int, effect Effect) {
	if file, err := os.OpenFile(p.touch(name, Creates|effect), os.O_WRONLY|os.O_CREATE|flag, 0o666); err == nil {
		_, err = file.WriteString(strings.Repeat(text, 300))
		check(p.t, errors.Join(err, file.Close()))
	}
}

var names = []string{"a", "b", "c", "a/x", "b/x", "a/y"}

func (p program) act(t *rapid.T) {
	name, text := rapid.SampledFrom(names).Draw(t, "name"), rapid.StringMatching("[a-z]").Draw(t, "text")
	switch rapid.SampledFrom([]string{"append", "replace", "mkdir", "remove", "rename"}).Draw(t, "action") {
	case "append":
		p.write(name, text, os.O_APPEND, Appends)
	case "replace":
		p.write(name, text, os.O_TRUNC, Overwrites)
	case "mkdir":
		_ = os.Mkdir(p.touch(name, Creates), 0o777)
	case "remove":
		_ = os.Remove(p.touch(name, Removes))
	default:
		from, to := filepath.Join(p.ProgramDir, name), filepath.Join(p.ProgramDir, rapid.SampledFrom(names[:3]).Draw(t, "to"))
		check(t, p.TouchRename(from, to))
		_ = os.Rename(p.Locate(from), p.Locate(to))
	}
}

// view is what the program would find.
func (p program) view() map[string]string {
	found := map[string]string{}
	for _, name := range names {
		location := p.Locate(filepath.Join(p.ProgramDir, name))
		if info, err := os.Stat(location); err == nil {
			contents, _ := os.ReadFile(location) // a directory has none
			found[name] = info.Mode().Type().String() + string(contents)
		}
	}
	return found
}

func newRoot(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	check(t, os.MkdirAll(filepath.Join(root, "work", "b"), 0o777))
	check(t, os.WriteFile(filepath.Join(root, "work", "c"), bytes.Repeat([]byte("the user's "), 100), 0o666))
	return root
}

func TestEveryStateComesBackWhateverTheProgramHasDoneSince(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		root := newRoot(t)
		p := openProgram(r, root, "run", false)
		states, views := []State{{}}, []map[string]string{p.view()}
		for range 3 {
			for range rapid.IntRange(0, 5).Draw(r, "actions") {
				p.act(r)
			}
			state, err := p.Capture(nil)
			check(r, err)
			states, views = append(states, state), append(views, p.view())
			check(r, p.Prune(states))
		}
		chosen := rapid.IntRange(0, 3).Draw(r, "state")
		check(r, p.Close())

		fork := openProgram(r, root, "fork", true)
		check(r, fork.Inherit(p.Ledger, states[chosen]))
		if !maps.Equal(fork.view(), views[chosen]) {
			r.Fatalf("the fork has %v, not %v", fork.view(), views[chosen])
		}
		for range 4 {
			fork.act(r)
		}
		check(r, fork.Close())
		if !maps.Equal(p.view(), views[3]) {
			r.Fatalf("the fork has changed the original's files")
		}

		for _, i := range []int{chosen, 3} {
			p = openProgram(r, root, "run", false)
			_, err := p.Restore(states[i], false, noOthers)
			check(r, errors.Join(err, p.Close()))
			if !maps.Equal(p.view(), views[i]) {
				r.Fatalf("state %d comes back as %v, not %v", i, p.view(), views[i])
			}
		}
	})
}

func TestAfterAKillOnlyALaterChangeIsSomebodyElses(t *testing.T) {
	root := newRoot(t)
	killed := openProgram(t, root, "run", false)
	killed.write("a", "1", os.O_APPEND, Appends)
	state, err := killed.Capture(nil)
	check(t, err)
	killed.write("a", "2", os.O_APPEND, Appends)
	close(killed.history.closed)
	check(t, killed.history.file.Close())
	log := filepath.Join(root, "work", "a")

	check(t, os.Chtimes(log, time.Time{}, time.Now().Add(time.Minute)))
	if _, err := openProgram(t, root, "run", false).Restore(state, false, noOthers); !errors.Is(err, ErrChanged) {
		t.Errorf("a file from after the kill gives %v", err)
	}
	check(t, os.Chtimes(log, time.Time{}, time.Now().Add(-time.Minute)))
	p := openProgram(t, root, "run", false)
	outcome, err := p.Restore(state, false, noOthers)
	check(t, errors.Join(err, p.Close()))
	now, _ := os.ReadFile(log)
	aside, _ := os.ReadFile(filepath.Join(outcome.Aside, log))
	if string(now) != strings.Repeat("1", 300) || string(aside) != string(now)+strings.Repeat("2", 300) {
		t.Errorf("the log is %q, and %q has been set aside", now, aside)
	}
}

func TestCopiesGoWithTheStatesThatNeedThem(t *testing.T) {
	p := openProgram(t, newRoot(t), "run", false)
	var last State
	for text := range strings.SplitSeq("abcdefgh", "") {
		var err error
		last, err = p.Capture(nil)
		check(t, err)
		p.write("c", text, os.O_TRUNC, Overwrites)
	}
	check(t, errors.Join(p.Prune([]State{last}), p.Close()))
	if copies, _ := fs.Glob(os.DirFS(p.Dir), copiesDir+"/*"); len(copies) != 2 {
		t.Errorf("the start and one state have the copies %v", copies)
	}
}

func TestAMoveIsFoundOnlyIfTheProgramHasGoneAlong(t *testing.T) {
	here := newRoot(t)
	for _, c := range []struct {
		program, was, is string
		want             Move
	}{
		{here + "/work", here + "/work/runs/a", "/scratch/runs/a", Move{}},
		{here + "/work", here + "/work/../work", here + "/work/../work", Move{}},
		{here + "/old", here + "/old/runs/a", here + "/new/runs/a", Move{here + "/old", here + "/new"}},
		{here + "/old/case", here + "/old/runs/a", here + "/new/runs/a", Move{here + "/old", here + "/new"}},
		{here + "/old/case", here + "/old/case/run", here + "/new/case/run", Move{here + "/old", here + "/new"}},
		{here + "/work/b", here + "/work", "/copy", Move{here + "/work", "/copy"}},
		{here + "/gone", here + "/work/a", here + "/work/renamed", Move{}},
	} {
		if got := FindMove(c.program, c.was, c.is); got != c.want {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}

func FuzzAHistoryIsDecodedOrRefused(f *testing.F) {
	f.Add([]byte{0x82, 0x1a, 0x04, 0xd4, 0x4c, 0x65, 0x41, 0xa0})
	f.Fuzz(func(t *testing.T, data []byte) {
		h := &history{}
		if h.decode(bytes.NewReader(data)) == nil && h.length > int64(len(data)) {
			t.Errorf("%d bytes have a history of %d", len(data), h.length)
		}
	})
}
