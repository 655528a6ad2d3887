package cli

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/warpsim/warpsim/configs"
	"github.com/warpsim/warpsim/runner"
)

// The module's code is a package of this one, so that it is compiled and tested with the rest.
//
//go:embed internal/extension
var extensionFiles embed.FS

const modulePath = "github.com/warpsim/warpsim"

// writeExtension writes a module that builds a warpsim with a mechanism of its own. The source may be empty.
func writeExtension(dir, source string, log io.Writer) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%w: %s is not empty; name another directory", runner.ErrBadInput, dir)
	}
	base, err := findBase(source)
	if err != nil {
		return err
	}
	goMod, err := base.goMod(moduleName(dir))
	if err != nil {
		return err
	}
	code, _ := fs.Sub(extensionFiles, "internal/extension") // the names are valid
	jobs, _ := fs.Sub(configs.Examples(), "jobs")
	err = os.CopyFS(dir, code)
	if err != nil {
		return err
	}
	err = errors.Join(
		os.CopyFS(filepath.Join(dir, "jobs"), jobs),
		os.WriteFile(filepath.Join(dir, "go.mod"), goMod, 0o666),
		os.WriteFile(filepath.Join(dir, "go.sum"), base.sums, 0o666),
		os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("/warpsim\n/runs\n"), 0o666),
	)
	if err != nil {
		return err
	}
	steps := "go test && go build -o warpsim && ./warpsim batch study.toml"
	if base.checkout == "" {
		steps = "go mod tidy && " + steps
	}
	fmt.Fprintf(log, "warpsim: the module is in %s, and bimodal.go is its mechanism. There, run\n  %s\n", runner.Printable(dir), steps)
	return nil
}

func moduleName(dir string) string {
	absolute, _ := filepath.Abs(dir) // a failure leaves the usual name
	name := filepath.Base(absolute)
	if module.CheckImportPath(name) != nil {
		name = "extension"
	}
	// A path without a dot could be taken for a package of Go's own.
	return "example.org/" + name
}

// extensionBase is the warpsim that an extension is built on: a checkout, or else a published version.
type extensionBase struct {
	checkout, version string
	// A checkout gives its requirements too, so that the module builds as it is.
	requires []*modfile.Require
	sums     []byte
}

func findBase(source string) (*extensionBase, error) {
	if source != "" {
		base, err := readCheckout(source)
		if err != nil {
			return nil, fmt.Errorf("%w: --source %s is not a checkout of warpsim: %w", runner.ErrBadInput, source, err)
		}
		return base, nil
	}
	_, thisFile, _, _ := runtime.Caller(0)
	built := strings.TrimSuffix(thisFile, "/cmd/cli/extension.go")
	inModuleCache := strings.Contains(filepath.Base(built), "@")
	if base, err := readCheckout(built); err == nil && filepath.IsAbs(built) && !inModuleCache {
		return base, nil
	}
	if version := builtVersion(); semver.IsValid(version) && semver.Build(version) == "" {
		return &extensionBase{version: version}, nil
	}
	return nil, fmt.Errorf("%w: this warpsim has no published version, and its checkout is not here; name one with --source", runner.ErrBadInput)
}

// builtVersion is that of warpsim's module, which in an extension's build is not the main one.
func builtVersion() string {
	if info, known := debug.ReadBuildInfo(); known {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == modulePath && m.Replace == nil {
				return m.Version
			}
		}
	}
	return ""
}

func readCheckout(dir string) (*extensionBase, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	if err != nil {
		return nil, err
	}
	if path := modfile.ModulePath(text); path != modulePath {
		return nil, fmt.Errorf("it is the module %q", path)
	}
	file, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return nil, err
	}
	sums, err := os.ReadFile(filepath.Join(dir, "go.sum"))
	return &extensionBase{checkout: dir, version: "v0.0.0", requires: file.Require, sums: sums}, err
}

func (b *extensionBase) goMod(name string) ([]byte, error) {
	const goVersion = "1.26.0"
	file := &modfile.File{}
	err := errors.Join(file.AddModuleStmt(name), file.AddGoStmt(goVersion))
	requires := []*modfile.Require{{Mod: module.Version{Path: modulePath, Version: b.version}}}
	for _, r := range b.requires {
		requires = append(requires, &modfile.Require{Mod: r.Mod, Indirect: true})
	}
	file.SetRequireSeparateIndirect(requires)
	if b.checkout != "" {
		err = errors.Join(err, file.AddReplace(modulePath, "", b.checkout, ""))
	}
	file.Cleanup()
	return modfile.Format(file.Syntax), err
}
