package ptx

import (
	"math"
	"path"
)

// sourceFile reads what follows .file: a number, a name, and perhaps a time and a size.
func (l *lexer) sourceFile() {
	number := int(l.count("a file number", math.MaxInt32))
	name := l.take(stringToken, "a file name")
	if l.tok.kind == stringToken { // some versions of LLVM give the directory apart
		name = path.Join(name, l.advance().text)
	}
	l.unit.SourceFiles[number] = name
	for l.accept(",") {
		l.take(numberToken, "a file's time or size")
	}
	l.accept(";")
}

// sourceLine reads what follows .loc. Where the code was inlined is left out.
func (l *lexer) sourceLine() SourceLine {
	at := l.position()
	for l.accept(",") {
		if l.take(nameToken, "function_name or inlined_at") == "inlined_at" {
			l.position()
			continue
		}
		l.advance() // a label or a section
		l.offset()
	}
	return at
}

func (l *lexer) position() SourceLine {
	file := l.count("a file number", math.MaxInt32)
	line := l.count("a line number", math.MaxInt32)
	if l.tok.kind == numberToken {
		l.advance() // the column
	}
	return SourceLine{File: int(file), Line: int(line)}
}
