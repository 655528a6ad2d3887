package report

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes whatever in a user's text would break a line or a table, or steer a terminal.
func Printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		return text
	}
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}

var plainWord = regexp.MustCompile(`^[\w./+=:@-]+$`)

// ShellWord quotes text for a shell, if it needs that.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// spreadsheetText keeps a spreadsheet from taking text for a formula.
func spreadsheetText(text string) string {
	if start := strings.TrimLeftFunc(text, unicode.IsSpace); start != "" && strings.ContainsAny(start[:1], "=+-@") {
		return "'" + text
	}
	return text
}

// FoldLabel makes the spellings of a label the same, such as "3 MiB" and "3mib".
func FoldLabel(label string) string { return strings.ToLower(strings.ReplaceAll(label, " ", "")) }
