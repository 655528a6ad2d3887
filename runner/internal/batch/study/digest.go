package study

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
)

const keyBytes = 10

// Key hashes some texts.
func Key(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	hash := blake3.Sum256(text)
	return hex.EncodeToString(hash[:keyBytes])
}

// Digests remembers the hashes of files and directories, by path.
type Digests map[string]string

// Of hashes what is in some files and directories, wherever they are.
func (d Digests) Of(paths []string) (string, error) {
	parts := make([]string, len(paths))
	for i, root := range paths {
		if d[root] == "" {
			var files []string
			err := walk(root, ".", nil, func(path, relative string, info os.FileInfo) error {
				hash, err := hashFile(path, info)
				files = append(files, relative, hash)
				return err
			})
			if err != nil {
				return "", input.Bad(err)
			}
			d[root] = Key(files...)
		}
		parts[i] = d[root]
	}
	return Key(parts...), nil
}

func hashFile(path string, info os.FileInfo) (string, error) {
	if info.IsDir() {
		return "", nil
	}
	hash := blake3.New()
	err := disk.ReadFile(disk.OS(), path, func(r *io.SectionReader) error {
		_, err := io.CopyBuffer(hash, r, make([]byte, min(info.Size()+1, 1<<20)))
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// walk visits a file, or a directory and all that is in it, through symbolic links.
func walk(path, relative string, above []os.FileInfo, visit func(path, relative string, info os.FileInfo) error) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(above, func(dir os.FileInfo) bool { return os.SameFile(dir, info) }):
		return fmt.Errorf("%s links to a directory that it is in", path)
	case !info.IsDir() && !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a directory", path)
	}
	if err := visit(path, relative, info); err != nil || !info.IsDir() {
		return err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err := walk(filepath.Join(path, entry.Name()), filepath.Join(relative, entry.Name()), append(above, info), visit); err != nil {
			return err
		}
	}
	return err
}
