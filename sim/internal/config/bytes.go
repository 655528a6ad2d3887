package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Bytes is a size, written as a number or as text such as "96 KiB". As is usual
// for memories, K, KB and KiB all mean 1024.
type Bytes int64

// UnmarshalText reads a size.
func (b *Bytes) UnmarshalText(text []byte) error {
	spelt := strings.ToLower(strings.TrimSpace(string(text)))
	if prefix := strings.TrimSuffix(spelt, "b"); strings.TrimRight(prefix, "kmgt") != prefix {
		spelt = prefix + "ib"
	}
	size, err := humanize.ParseBytes(spelt)
	if err != nil || size > math.MaxInt64 || strings.Contains(spelt, ",") {
		return fmt.Errorf(`%q is not a size; write it like 4096 or "96 KiB"`, text)
	}
	*b = Bytes(size)
	return nil
}

// MarshalText writes a size exactly, in the largest unit that divides it.
func (b Bytes) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

func (b Bytes) String() string {
	units := []string{"B", "KiB", "MiB", "GiB"}
	for b != 0 && b%1024 == 0 && len(units) > 1 {
		b, units = b/1024, units[1:]
	}
	return strconv.FormatInt(int64(b), 10) + " " + units[0]
}
