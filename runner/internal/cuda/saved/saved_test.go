package saved

import (
	"strings"
	"testing"
)

type shape interface{ corners() int }

type square struct{ Owner *drawing }

func (*square) corners() int { return 4 }

type point struct {
	Name []byte
	Next *point
}

type drawing struct {
	wiring string
	Cache  int `saved:"-"`
	Shapes []shape
	Labels map[*point]string
	Start  *point
}

type testParts struct{ Drawing *drawing }

func TestSharedPointersCyclesAndInterfacesComeBack(t *testing.T) {
	Register[square]("square")
	ring := &point{Name: []byte("a")}
	ring.Next = &point{Name: []byte("b"), Next: ring}
	before := &drawing{wiring: "old", Cache: 1, Labels: map[*point]string{ring.Next: "second"}, Start: ring}
	before.Shapes = []shape{&square{before}, nil}
	data, err := Encode(&testParts{before})
	if err != nil {
		t.Fatal(err)
	}

	after := &drawing{wiring: "new"}
	if err := Decode(data, &testParts{after}); err != nil {
		t.Fatal(err)
	}
	if after.wiring != "new" || after.Cache != 0 {
		t.Errorf("the wiring was overwritten: %+v", after)
	}
	if start := after.Start; start.Next.Next != start || string(start.Next.Name) != "b" || after.Labels[start.Next] != "second" {
		t.Errorf("the points are not shared as they were: %+v", after)
	}
	if first, _ := after.Shapes[0].(*square); first == nil || first.Owner != after || after.Shapes[1] != nil {
		t.Errorf("the shapes are %+v", after.Shapes)
	}
}

type triangle struct{}

func (*triangle) corners() int { return 3 }

func TestATypeThatWasNotRegisteredIsNamed(t *testing.T) {
	_, err := Encode(&testParts{&drawing{Shapes: []shape{&triangle{}}}})
	if err == nil || !strings.Contains(err.Error(), "triangle") {
		t.Errorf("got %v", err)
	}
}
