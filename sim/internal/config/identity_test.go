package config

import (
	"reflect"
	"testing"
)

// laterGPU is the config of a release that has added keys of every kind, ahead of the ones that it had.
type laterGPU struct {
	Ports int `toml:"ports"`
	TLB   struct {
		Entries []Bytes `toml:"entries"`
		Policy  string  `toml:"policy"`
		Options Options `toml:"options"`
	} `toml:"tlb"`
	GPU
}

func identityOf[T any](t *testing.T, gpu *T) string {
	t.Helper()
	text, err := identity(reflect.ValueOf(gpu).Elem())
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestAnAddedKeyChangesTheIdentityOnlyWhenItIsSet(t *testing.T) {
	first := GPU{Name: "g", Core: Core{Count: 3}}
	later := laterGPU{GPU: first}
	later.TLB.Entries, later.TLB.Options = []Bytes{}, Options{}
	want := identityOf(t, &first)
	if got := identityOf(t, &later); got != want {
		t.Errorf("keys that are zero changed the identity to\n%s", got)
	}
	later.Ports, later.TLB.Entries = 2, []Bytes{4096}
	if got := identityOf(t, &later); got != want+"\nports=2\n"+`tlb.entries=["4 KiB"]` {
		t.Errorf("with two of the added keys set, the identity is\n%s", got)
	}
}

func TestEveryKeyIsPartOfTheIdentity(t *testing.T) {
	gpu, values := &GPU{}, map[string]reflect.Value{}
	collectKeys(values, "", reflect.ValueOf(gpu).Elem())
	for i := 1; i < len(layoutPieces); i += 2 {
		if !values[layoutPieces[i]].IsValid() {
			t.Errorf("the first release had the key %s, and this one lacks it", layoutPieces[i])
		}
	}
	changedBy := map[string]string{identityOf(t, gpu): "nothing"}
	for key, value := range values {
		setNonzero(value)
		text := identityOf(t, gpu)
		if other, taken := changedBy[text]; taken {
			t.Errorf("setting %s gives the same identity as setting %s", key, other)
		}
		changedBy[text] = key
		value.SetZero()
	}
}

func setNonzero(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		setNonzero(value.Elem())
	case reflect.Bool:
		value.SetBool(true)
	case reflect.String:
		value.SetString("x")
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
	case reflect.Array:
		setNonzero(value.Index(0))
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.Zero(value.Type().Key()), reflect.Zero(value.Type().Elem()))
	default:
		value.Set(reflect.ValueOf(1).Convert(value.Type()))
	}
}
