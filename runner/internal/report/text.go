package report

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// PrintableLines writes as escapes, such as \x1b, whatever in some text would steer a terminal or disguise what it shows.
// It keeps newlines and tabs. All that warpsim itself prints goes through it; what a simulated program prints does not.
//
// JSON and TOML mean the same afterwards: their encoders leave only DEL and later characters, which get the \u form.
func PrintableLines(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steersTerminal) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		switch {
		case invalid || steersTerminal(r) && r < ' ':
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case steersTerminal(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

func steersTerminal(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

var layoutEscaper = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// Printable is PrintableLines for a name, which must not break a line or a table either.
func Printable(text string) string { return layoutEscaper.Replace(PrintableLines(text)) }

// PrintJSON writes a value as indented JSON that is safe on a terminal.
func PrintJSON[T any](to io.Writer, value T) error {
	text, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(to, PrintableLines(string(text)))
	return err
}

// ShellWord quotes text, if it needs that, for a command that a user is to copy from a message.
func ShellWord(text string) string {
	if Printable(text) == text {
		return ScriptWord(text)
	}
	// Bash, zsh and ksh read escapes inside $'...'.
	return "$'" + Printable(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text)) + "'"
}

var plainWord = regexp.MustCompile(`^[\w./+=:@-]+$`)

// ScriptWord quotes text, if it needs that, for any POSIX shell.
func ScriptWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// spreadsheetText keeps a spreadsheet from taking text for a formula, and a terminal from taking it for a command.
func spreadsheetText(text string) string {
	start := strings.TrimLeftFunc(text, unicode.IsSpace)
	if start != "" && strings.ContainsAny(start[:1], "=+-@") {
		text = "'" + text
	}
	return PrintableLines(text)
}

// FoldLabel makes the spellings of a label the same, such as "3 MiB" and "3mib".
func FoldLabel(label string) string { return strings.ToLower(strings.ReplaceAll(label, " ", "")) }
