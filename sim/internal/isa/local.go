package isa

// LocalMemory is that of a block: each thread's in turn.
type LocalMemory struct {
	Bytes     []byte
	PerThread int
}

func (l *LocalMemory) of(thread int) []byte { return l.Bytes[thread*l.PerThread:][:l.PerThread] }

// MostLocalBytes bounds a thread's local memory.
func (l *Launch) MostLocalBytes() int { return l.Program.LocalBytes }
