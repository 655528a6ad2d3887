package ptx

import (
	"regexp"
	"strings"
)

// lineMarker is what the C preprocessor leaves in its output. Messages go on giving the lines of the PTX file.
var lineMarker = regexp.MustCompile(`^#[ \t]*(line[ \t]+)?\d+[ \t]+"`)

// These move the lexer through its text, by the rules of each kind of token.

func (l *lexer) skipWord() {
	for isWord(l.peekByte(0)) {
		l.at++
	}
}

func (l *lexer) skipLine() {
	if n := strings.IndexByte(l.text[l.at:], '\n'); n >= 0 {
		l.at += n
	} else {
		l.at = len(l.text)
	}
}

// skipComment skips a comment, if one starts here.
func (l *lexer) skipComment() bool {
	switch rest := l.text[l.at:]; {
	case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#") && lineMarker.MatchString(rest):
		l.skipLine()
	case strings.HasPrefix(rest, "/*"):
		inside, _, closed := strings.Cut(rest[2:], "*/")
		if !closed {
			l.failAt(l.line, "this comment is never closed")
			return true
		}
		l.line += strings.Count(inside, "\n")
		l.at += len(inside) + 4
	default:
		return false
	}
	return true
}

func (l *lexer) skipSpace() {
	for l.at < len(l.text) {
		switch l.text[l.at] {
		case '\n':
			l.line++
			l.at++
		case ' ', '\t', '\r', '\f', '\x1a': // the last ends a file on DOS
			l.at++
		default:
			if !l.skipComment() {
				return
			}
		}
	}
}

// skipString takes a backslash as an escape, as LLVM writes it, unless that leaves the string open: ptxas has no
// escapes, so a Windows path may end in one.
func (l *lexer) skipString() {
	escapedQuote := 0
	for l.at++; l.at < len(l.text) && l.text[l.at] != '\n'; l.at++ {
		switch l.text[l.at] {
		case '\\':
			l.at++
			if l.peekByte(0) == '"' {
				escapedQuote = l.at
			}
		case '"':
			l.at++
			return
		}
	}
	if escapedQuote > 0 {
		l.at = escapedQuote + 1
		return
	}
	l.failAt(l.line, "this string is never closed")
}

func (l *lexer) skipNumber() {
	decimal := l.peekByte(0) != '0' || !strings.ContainsRune("xXfFdDbB", rune(l.peekByte(1)))
	for {
		c := l.peekByte(0)
		exponentSign := (c == '+' || c == '-') && l.text[l.at-1]|0x20 == 'e'
		if !isWord(c) && (!decimal || c != '.' && !exponentSign) {
			return
		}
		l.at++
	}
}

var stopsSkipping = [256]bool{'{': true, '}': true, '\n': true, '"': true, '/': true, '#': true}

// skipBraces skips from the current "{" past its partner, without making tokens,
// and returns all that text.
func (l *lexer) skipBraces() string {
	open := l.tok
	if !l.is("{") {
		l.expected(`"{"`)
		return ""
	}
	for depth := 1; depth > 0; {
		if l.at >= len(l.text) {
			l.failAt(open.line, `this "{" is never closed`)
			return ""
		}
		for l.at < len(l.text)-1 && !stopsSkipping[l.text[l.at]] {
			l.at++
		}
		switch l.text[l.at] {
		case '{':
			depth++
		case '}':
			depth--
		case '\n':
			l.line++
		case '"':
			l.skipString()
			continue
		case '/', '#':
			if l.skipComment() {
				continue
			}
		}
		l.at++
	}
	text := l.text[open.start:l.at]
	l.advance()
	return text
}
