package shim

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADamagedCacheIsBuiltAgain(t *testing.T) {
	t.Setenv("WARPSIM_CACHE", t.TempDir())
	library, err := Build(nil)
	must(t, err)
	driver, runtime := filepath.Join(library.Dir, driverName), filepath.Join(library.Dir, RuntimeName(12))
	for name, damage := range map[string]func() error{
		"changed": func() error { return os.WriteFile(driver, []byte("not what was built"), 0o644) },
		"removed": func() error { return os.Remove(runtime) },
	} {
		must(t, damage())
		_, err := Build(nil)
		must(t, err)
		for _, path := range []string{driver, runtime} {
			if contents, _ := os.ReadFile(path); !strings.HasPrefix(string(contents), "\x7fELF") {
				t.Errorf("after a library was %s, %s has not been built again", name, path)
			}
		}
	}
}

func TestADirectoryThatOthersCanChangeIsNotUsed(t *testing.T) {
	own := fmt.Sprint("warpsim-user-", os.Geteuid())
	for name, prepare := range map[string]func(t *testing.T, root string){
		"replaceable": func(t *testing.T, root string) { t.Helper(); must(t, os.Chmod(root, 0o777)) },
		"a link": func(t *testing.T, root string) {
			t.Helper()
			must(t, os.Symlink(t.TempDir(), filepath.Join(root, own)))
		},
		"writable": func(t *testing.T, root string) {
			t.Helper()
			must(t, os.Mkdir(filepath.Join(root, own), 0o700))
			must(t, os.Chmod(filepath.Join(root, own), 0o777))
		},
		"another user's": func(t *testing.T, root string) {
			t.Helper()
			must(t, os.Mkdir(filepath.Join(root, own), 0o755))
			if os.Chown(filepath.Join(root, own), os.Geteuid()+1, -1) != nil {
				t.Skip("only root can give a directory away")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, temporary := t.TempDir(), t.TempDir()
			prepare(t, root)
			t.Setenv("WARPSIM_CACHE", root)
			t.Setenv("TMPDIR", temporary)
			dir, err := cacheDir()
			if must(t, err); dir != filepath.Join(temporary, own) {
				t.Errorf("the libraries would be kept in %s", dir)
			}
		})
	}
}
