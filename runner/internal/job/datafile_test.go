package job

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"

	"github.com/warpsim/warpsim/checkpoint"
)

func load(t *testing.T, file []byte) (*buffer, []byte, error) {
	t.Helper()
	dir := t.TempDir()
	b := &buffer{Contents: Contents{File: filepath.Join(dir, "x.npy")}}
	store, err := checkpoint.Open(dir)
	if err != nil || os.WriteFile(b.Contents.File, file, 0o600) != nil {
		t.Fatal("cannot set up", err)
	}
	defer func() { _ = store.Close() }()
	if err := b.agreeWith(b.Contents.File); err != nil || b.count() == 0 {
		return b, nil, err
	}
	if err := b.Contents.store(b.bytes(), store); err != nil {
		t.Fatal(err)
	}
	data, err := b.Contents.pieces(b.Element, b.count(), store)()
	return b, data, err
}

func TestNPYFilesInFortranOrderAreTransposed(t *testing.T) {
	file := []byte(strings.NewReplacer("False", "True", "}", "} ").Replace(string(npyHeader(Element{'u', 2}, []int64{2, 3, 4}))))
	var want []byte
	for n := range byte(24) {
		// Each element holds its own place in C order.
		i, j, k := n%2, n/2%3, n/6
		file, want = append(file, 12*i+4*j+k, 0), append(want, n, 0)
	}
	if _, data, err := load(t, file); err != nil || !bytes.Equal(data, want) {
		t.Errorf("got %v, %v", data, err)
	}
}

func TestNPYFilesAgreeWithAnotherImplementation(t *testing.T) {
	want, s16 := []byte{1, 0, 0xfe, 0xff, 0, 1}, Element{'i', 2}
	var theirs bytes.Buffer
	if err := npy.Write(&theirs, []int16{1, -2, 256}); err != nil {
		t.Fatal(err)
	}
	bigEndian := append(bytes.Replace(npyHeader(s16, []int64{3}), []byte("<"), []byte(">"), 1), 0, 1, 0xff, 0xfe, 1, 0)
	third := bytes.Replace(theirs.Bytes(), []byte(npyMagic+"\x02"), []byte(npyMagic+"\x03"), 1)
	for _, file := range [][]byte{theirs.Bytes(), bigEndian, third} {
		if b, data, err := load(t, file); err != nil || b.Element != s16 || !slices.Equal(b.Shape, []int64{3}) || !bytes.Equal(data, want) {
			t.Errorf("got %+v, %v, %v", b, data, err)
		}
	}
	var values []int16
	if err := npy.Read(bytes.NewReader(append(npyHeader(s16, []int64{1, 3}), want...)), &values); err != nil || !slices.Equal(values, []int16{1, -2, 256}) {
		t.Errorf("what is written reads back as %v, %v", values, err)
	}
}

// withHeader makes a file of twelve 16-bit elements, with no padding after the header.
func withHeader(text string) []byte {
	return slices.Concat([]byte(npyMagic+"\x01\x00"), []byte{byte(len(text)), 0}, []byte(text), make([]byte, 24))
}

func TestAnNPYHeaderIsAnyPythonDictionaryWithItsKeys(t *testing.T) {
	for _, text := range []string{
		"{'shape': (3, 4), 'fortran_order': False, 'descr': '<i2'}\n",
		"{'descr': '<i2', 'fortran_order': False, 'shape': (3, 4)}",
		`{"fortran_order":False,"descr":"<i2","shape":(3,4,),}`,
		"{ u'descr' : u'=i2' ,\n 'shape' : ( 3L , 4L ) , 'fortran_order' : True }  \n",
		"{'descr': 'int16', 'fortran_order': False, 'shape': (3, 4), }\x00\x00",
		"{'descr': '<h', 'fortran_order': False, 'shape': (3, 4), }",
	} {
		if b, data, err := load(t, withHeader(text)); err != nil || b.Element != (Element{'i', 2}) || !slices.Equal(b.Shape, []int64{3, 4}) || len(data) != 24 {
			t.Errorf("%q gives %+v, %v", text, b, err)
		}
	}
	for text, want := range map[string]string{
		"{'descr': '<i2', 'shape': (3, 4)}":                                 "it must be like",
		"{'descr': '<i2', 'fortran_order': False, 'shape': (-3, 4)}":        "it must be like",
		"{'descr': [('x', '<i2')], 'fortran_order': False, 'shape': (12,)}": "is not supported",
	} {
		if _, _, err := load(t, withHeader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestBadNPYFilesAreExplained(t *testing.T) {
	good := string(npyHeader(Element{'f', 4}, []int64{2, 2})) + strings.Repeat("\x00", 16)
	for file, want := range map[string]string{
		good[:len(good)-1]: "is it cut off?", good[:20]: "header is not valid", "1,2,3": "does not start as a .npy file does",
		strings.Replace(good, "<f4", "<c8", 1): `"<c8" is not supported`,
	} {
		if _, _, err := load(t, []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzNPY(f *testing.F) {
	f.Add(append(npyHeader(Element{'u', 2}, []int64{2, 1}), 1, 2, 3, 4))
	f.Fuzz(func(t *testing.T, file []byte) {
		if b, data, err := load(t, file); err == nil && int64(len(data)) != b.bytes() {
			t.Errorf("%d bytes are read for %+v", len(data), b)
		}
	})
}
