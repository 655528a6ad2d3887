package state

import (
	"bytes"
	"container/list"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

type node struct {
	value uint16
	next  *node
}

// tangle has one of each thing that a mechanism may hold.
type tangle struct {
	random     *rand.Rand
	ring, same *node
	byName     map[string][]int32
	alias      map[string][]int32
	padded     [2]struct {
		on    bool
		count int64
	}
	fixed func() int `state:"-"`
}

func newTangle() *tangle {
	t := &tangle{random: rand.New(rand.NewPCG(1, 2)), ring: &node{}, byName: map[string][]int32{}, fixed: func() int { return 7 }}
	t.ring.next, t.alias = t.ring, t.byName
	return t
}

// step changes all of it, and returns something that depends on all of it.
func (t *tangle) step() int64 {
	n := t.random.IntN(1000)
	t.ring.next = &node{value: uint16(n), next: t.ring.next}
	t.ring.value++
	name := string(rune('a' + n%5))
	t.byName[name] = append(t.byName[name], int32(n))
	t.padded[n%2].count += int64(len(t.alias[name]))
	t.padded[n%2].on = !t.padded[n%2].on

	sum := t.padded[0].count + 3*t.padded[1].count + int64(t.fixed())
	if t.same != nil {
		sum += int64(t.same.value)
	}
	t.same = t.ring
	for at := t.ring.next; at != t.ring; at = at.next {
		sum = 31*sum + int64(at.value)
	}
	return sum
}

func rootsOf[T any](t *testing.T, instance *T) *Roots {
	t.Helper()
	roots := &Roots{}
	if err := roots.Add("mine", reflect.ValueOf(instance)); err != nil {
		t.Fatal(err)
	}
	return roots
}

func TestARestoredValueGoesOnAsTheOriginalDoes(t *testing.T) {
	original := newTangle()
	roots := rootsOf(t, original)
	for range 20 {
		saved, err := roots.Save()
		if err != nil {
			t.Fatal(err)
		}
		restored := newTangle()
		restoredRoots := rootsOf(t, restored)
		if err := restoredRoots.Restore(saved); err != nil {
			t.Fatal(err)
		}
		if again, err := restoredRoots.Save(); err != nil || !bytes.Equal(again, saved) {
			t.Fatalf("saving it again gives other bytes, or %v", err)
		}
		for range 3 {
			if got, want := restored.step(), original.step(); got != want {
				t.Fatalf("got %d, want %d", got, want)
			}
		}
	}
}

func TestStateThatIsCutShortIsAnError(t *testing.T) {
	original := newTangle()
	roots := rootsOf(t, original)
	original.step()
	saved, err := roots.Save()
	if err != nil {
		t.Fatal(err)
	}
	for length := range saved {
		if rootsOf(t, newTangle()).Restore(saved[:length]) == nil {
			t.Errorf("%d of its %d bytes are accepted", length, len(saved))
		}
	}
}

func TestWhatWouldNotBeTheSameAfterARestoreIsRefused(t *testing.T) {
	numbers := make([]int, 4)
	for want, instance := range map[string]any{
		"is a chan":               &struct{ c chan int }{},
		"has keys of type *int":   &struct{ m map[*int]bool }{},
		"must return a pointer":   node{},
		"lies inside other state": &struct{ all, part []int }{numbers, numbers[2:]},
		"keep an index instead":   list.New(),
	} {
		roots := &Roots{}
		err := roots.Add("mine", reflect.ValueOf(instance))
		if err == nil {
			_, err = roots.Save()
		}
		if err == nil || !strings.Contains(err.Error(), "the state of mine cannot") || !strings.Contains(err.Error(), want) {
			t.Errorf("%T: got %v, want %q", instance, err, want)
		}
	}
}
