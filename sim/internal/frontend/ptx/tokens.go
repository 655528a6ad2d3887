package ptx

import (
	"slices"
	"strconv"
)

func (l *lexer) more() bool { return l.tok.kind != endToken }

func (l *lexer) is(mark string) bool { return l.tok.kind == markToken && l.tok.text == mark }

// atName reports whether a name comes next that is not a constant's.
func (l *lexer) atName() bool { return l.tok.kind == nameToken && l.tok.text != "WARP_SZ" }

func (l *lexer) accept(mark string) bool {
	found := l.is(mark)
	if found {
		l.advance()
	}
	return found
}

func (l *lexer) expect(mark string) {
	if !l.accept(mark) {
		l.expected(strconv.Quote(mark))
	}
}

func (l *lexer) take(kind tokenKind, what string) string {
	if l.tok.kind != kind {
		l.expected(what)
	}
	return l.advance().text
}

func (l *lexer) skipStatement() {
	for l.more() && !l.is(";") {
		l.advance()
	}
	l.expect(";")
}

func (l *lexer) atDirective(names ...string) bool {
	return l.tok.kind == dottedToken && slices.Contains(names, l.tok.text)
}

func (l *lexer) acceptDirective(name string) bool {
	found := l.atDirective(name)
	if found {
		l.advance()
	}
	return found
}
