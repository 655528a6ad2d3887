package host

import (
	"encoding/hex"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/zeebo/blake3"
)

// BuildHash tells this executable from others, as a batch does. It is empty if the executable cannot be read.
var BuildHash = sync.OnceValue(func() string {
	const hashBytes = 6
	file, err := os.Open("/proc/self/exe") // which is still this one after it has been rebuilt
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // it was only read
	hash := blake3.New()
	_, err = io.Copy(hash, file)
	if err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil)[:hashBytes])
})

// ModuleOf returns the module that a package of this executable belongs to, as PATH@VERSION.
func ModuleOf(importPath string) string {
	info, known := debug.ReadBuildInfo()
	if !known {
		return ""
	}
	var owner *debug.Module
	for _, m := range info.Deps {
		if strings.HasPrefix(importPath+"/", m.Path+"/") && (owner == nil || len(m.Path) > len(owner.Path)) {
			owner = m
		}
	}
	if owner == nil {
		owner = &info.Main
	}
	return owner.Path + "@" + owner.Version
}
