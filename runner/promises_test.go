package runner_test

import (
	"errors"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
)

// Each release has a directory here, with what it promised. Nothing in one is ever written again.
const releases = "testdata/releases"

const module = "github.com/warpsim/warpsim"

var (
	update  = flag.Bool("update", false, "add new keys to "+unreleasedKeys)
	release = flag.String("release", "", "record today's API and keys as those of a new release with this `name`")
)

// modulePackages has the types of all the module's packages. They are read from source, since the
// form in which a compiler exports them changes with the toolchain.
var modulePackages = sync.OnceValues(func() ([]*packages.Package, error) {
	mode := packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedImports | packages.NeedDeps
	config := &packages.Config{Mode: mode, ParseFile: parseDeclarations, Env: append(os.Environ(), "CGO_ENABLED=0")}
	list, err := packages.Load(config, module+"/checkpoint/...", module+"/configs/...", module+"/runner/...", module+"/sim/...")
	for _, p := range list {
		for _, problem := range p.TypeErrors {
			if !problem.Soft { // imports look unused without the bodies
				err = errors.Join(err, problem)
			}
		}
	}
	return list, err
})

// parseDeclarations empties the bodies of functions, which would take most of the time to check.
func parseDeclarations(files *token.FileSet, name string, text []byte) (*ast.File, error) {
	file, err := parser.ParseFile(files, name, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for _, declaration := range file.Decls {
		if function, isFunction := declaration.(*ast.FuncDecl); isFunction {
			function.Body = &ast.BlockStmt{List: []ast.Stmt{&ast.ForStmt{Body: &ast.BlockStmt{}}}}
		}
	}
	return file, nil
}

// released returns the text of a file in each release, by path. With -release, it first adds today's.
func released(t *testing.T, name, today string) map[string]string {
	t.Helper()
	if *release != "" {
		check(t, os.MkdirAll(filepath.Join(releases, *release), 0o777))
		file, err := os.OpenFile(filepath.Join(releases, *release, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		check(t, err)
		_, err = file.WriteString(today)
		check(t, errors.Join(err, file.Close()))
	}
	texts := map[string]string{}
	for _, path := range must(filepath.Glob(filepath.Join(releases, "*", name))) {
		texts[path] = string(must(os.ReadFile(path)))
	}
	if len(texts) == 0 {
		t.Fatalf("no release in %s has a %s", releases, name)
	}
	return texts
}

// sortedLines joins lines, each once and in order.
func sortedLines(lines []string) string {
	var text strings.Builder
	for _, line := range slices.Compact(slices.Sorted(slices.Values(lines))) {
		text.WriteString(line + "\n")
	}
	return text.String()
}
