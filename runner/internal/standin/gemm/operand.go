package gemm

import "github.com/warpsim/warpsim/runner/internal/standin/emit"

// operand is how A or B lies in global memory.
type operand struct {
	Data emit.Data
	// AlongK says that elements are adjacent along K. Otherwise they are along M or N.
	AlongK     bool
	Conjugated bool
	// Access is how many bytes its alignment lets a thread load at once.
	Access int
}

// slice is a piece of an operand in shared memory. It keeps the orientation that it had, as lines of adjacent elements.
type slice struct {
	operand
	depth, lines, lineLength int
	pitch, offset            int // in bytes: between lines, and from the start of the stage
}

func newSlice(o operand, extent, depth int, u unit, offset int) slice {
	s := slice{operand: o, depth: depth, lines: depth, lineLength: extent, offset: offset}
	if o.AlongK {
		s.lines, s.lineLength = extent, depth
	}
	// The padding puts the lines that a warp reads together into different banks. Those are eight lines of 16 bytes,
	// except where tensor cores take wide elements from four lines.
	padding := 16
	if u != plainUnit && (o.Data == emit.Double || o.Data == emit.Single && !o.AlongK) {
		padding = 32
	}
	s.pitch = (s.lineLength*o.Data.Bytes()+15)&^15 + padding
	return s
}

func (s slice) bytes() int { return s.lines * s.pitch }

// steps are the bytes from one element to the next, along M or N and along K.
func (s slice) steps() (across, deep int) {
	if s.AlongK {
		return s.pitch, s.Data.Bytes()
	}
	return s.Data.Bytes(), s.pitch
}

// address is where an element is in the first stage.
func (s slice) address(b *emit.Builder, across, deep emit.Value) emit.Value {
	acrossStep, deepStep := s.steps()
	return b.Shared().Plus(s.offset).Element(across, acrossStep).Element(deep, deepStep)
}

// distance is that between two elements.
func (s slice) distance(across, deep int) int {
	acrossStep, deepStep := s.steps()
	return across*acrossStep + deep*deepStep
}

// loader brings one slice after another to shared memory. What lies outside the matrix becomes zero.
// The threads cover some whole lines in a pass, so each stays at one place along the lines.
type loader struct {
	slice
	b                    *emit.Builder
	passes, linesPerPass int
	source, destination  emit.Value
	passStep, sliceStep  emit.Value
	// These count what is inside the matrix, from the thread's first element on.
	linesLeft, lengthLeft emit.Value
	loaded                []emit.Vector
}

func (s slice) newLoader(b *emit.Builder, threads int, matrix, pitch, first, extent, depth emit.Value) *loader {
	bytes := s.Data.Bytes()
	s.Access = min(s.Access, s.lineLength*bytes)
	threadsPerLine := s.lineLength * bytes / s.Access
	l := &loader{slice: s, b: b, linesPerPass: threads / threadsPerLine}
	l.passes = max(s.lines/l.linesPerPass, 1)
	thread := b.Special("tid.x")
	// In a slice that is smaller than one pass, some threads repeat the work of others.
	line, along := thread.Over(threadsPerLine).Modulo(s.lines), thread.Modulo(threadsPerLine).Times(s.Access/bytes)
	l.destination = b.Shared().Plus(s.offset).Element(line, s.pitch).Element(along, bytes)
	if s.AlongK {
		line = line.Add(first)
		l.linesLeft, l.lengthLeft, l.sliceStep = extent.Sub(line), depth.Sub(along), pitch.Like(float64(s.depth*bytes))
	} else {
		along = along.Add(first)
		l.linesLeft, l.lengthLeft, l.sliceStep = depth.Sub(line), extent.Sub(along), pitch.Times(s.depth)
	}
	l.source, l.passStep = matrix.Index(line, pitch).Element(along, bytes), pitch.Times(l.linesPerPass)
	return l
}

// passesOfSlice returns steps that visit the thread's pieces of the next slice in turn. The last also moves on to the slice after.
func (l *loader) passesOfSlice(visit func(pass int, source emit.Place, inside emit.Value)) (steps []func()) {
	zero := l.b.Int(0)
	lines, source := zero.Less(l.lengthLeft).Select(l.linesLeft, zero), l.source
	for pass := range l.passes {
		steps = append(steps, func() {
			if pass > 0 {
				source = source.Add(l.passStep)
			}
			visit(pass, source.At(0), l.b.Int(pass*l.linesPerPass).Less(lines))
			if pass == l.passes-1 {
				l.advance()
			}
		})
	}
	return steps
}

func (l *loader) advance() {
	l.source.Increase(l.sliceStep)
	if l.AlongK {
		l.lengthLeft.Increase(l.b.Int(-l.depth))
	} else {
		l.linesLeft.Increase(l.b.Int(-l.depth))
	}
}

// asyncCopies returns the steps that copy the next slice to a stage.
func (l *loader) asyncCopies(stage emit.Value) []func() {
	opcode := "cp.async.ca.shared.global"
	if l.Access == 16 { // Only this size can bypass L1.
		opcode = "cp.async.cg.shared.global"
	}
	destination, size := l.destination.Add(stage), l.b.Int(l.Access)
	return l.passesOfSlice(func(pass int, source emit.Place, inside emit.Value) {
		l.b.Op(opcode, destination.At(pass*l.linesPerPass*l.pitch), source, size, inside.Select(size, l.b.Int(0)))
	})
}

func (l *loader) pieceBytes() int { return min(l.Access, 4) }

// load reads the next slice into registers.
func (l *loader) load() {
	l.loaded = nil
	steps := l.passesOfSlice(func(_ int, source emit.Place, inside emit.Value) {
		l.loaded = append(l.loaded, source.LoadBits(emit.S32, l.Access/l.pieceBytes(), l.pieceBytes(), inside))
	})
	for _, step := range steps {
		step()
	}
}

// store writes what load has read.
func (l *loader) store(stage emit.Value) {
	destination := l.destination.Add(stage)
	for pass, pieces := range l.loaded {
		destination.At(pass*l.linesPerPass*l.pitch).StoreBits(pieces, l.pieceBytes(), emit.Always)
	}
}
