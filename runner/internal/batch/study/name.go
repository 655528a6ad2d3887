package study

import (
	"regexp"
	"strings"
)

// longestName leaves room, within the 255 bytes of a file's name, for what is added to it.
const longestName = 160

var (
	unitSpace = regexp.MustCompile(`(\d) +(\pL)`)
	unsafeRun = regexp.MustCompile(`[^\pL\pN._=]+`)
)

// Names gives out names that are readable, safe in a shell and on any file system, and all different.
type Names map[string]bool

// New joins parts into a name. One that is too long, or has been given out, gets a hash of the parts.
func (n Names) New(parts ...string) string {
	words := make([]string, len(parts))
	for i, part := range parts {
		words[i] = strings.Trim(unsafeRun.ReplaceAllString(unitSpace.ReplaceAllString(part, "$1$2"), "-"), "-")
	}
	name := strings.TrimLeft(strings.Join(words, "+"), ".-")
	for identity := strings.Join(parts, "\x00"); len(name) > longestName || name == "" || n[strings.ToLower(name)]; identity += "\x00" {
		const hashLength = 8
		name = strings.ToValidUTF8(name[:min(len(name), longestName-hashLength-1)], "") + "+" + Key(identity)[:hashLength]
	}
	n[strings.ToLower(name)] = true
	return name
}
