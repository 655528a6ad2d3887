package pack

// Stream is a warp's place among its instructions. One that fails has none left.
type Stream struct {
	// ID and Mask are those of the instruction that it stands at.
	ID   ID
	Mask uint32
	// Left counts the instructions from that one on. The first InRun of them have consecutive IDs and the same mask.
	Left  int64
	InRun int32
	// afterRun counts those of the page that follow the run.
	afterRun       int64
	runs, operands fields
	bases          [2]uint64

	Length             int64
	file               *File
	buffer             []byte
	pageAt, nextPageAt int64
}

// begin reads the warp's part of its block's frame.
func (s *Stream) begin(frame *fields) error {
	s.Length = int64(frame.unsigned())
	s.Left = s.Length
	if s.Length == 0 && !frame.malformed {
		return nil
	}
	s.beginPage(frame.sized())
	if s.afterRun < s.Left {
		s.nextPageAt = int64(frame.unsigned())
	}
	return s.nextRun()
}

func (s *Stream) beginPage(data []byte) {
	page := fields{data: data}
	s.afterRun = int64(page.unsigned())
	s.runs = fields{data: page.sized()}
	s.operands = page
	s.Mask, s.bases = allLanes, [2]uint64{}
}

func (s *Stream) nextPage() (err error) {
	// A page goes beyond its usual size by at most one instruction.
	const likelyBytes = pageBytes + 256
	s.pageAt = s.nextPageAt
	s.buffer, s.nextPageAt, err = s.file.readFrame(s.pageAt, likelyBytes, s.buffer)
	if err != nil {
		s.Left = 0
		return err
	}
	s.beginPage(s.buffer)
	return nil
}

func (s *Stream) nextRun() error {
	if s.afterRun == 0 && !s.operands.malformed {
		if err := s.nextPage(); err != nil {
			return err
		}
	}
	id, doubled := s.runs.unsigned(), s.runs.unsigned()
	if doubled%2 == 1 {
		s.Mask = uint32(s.runs.unsigned())
	}
	length, known := doubled/2, uint64(len(s.file.Entries))
	if length == 0 || id >= known || length > known-id || int64(length) > s.afterRun || s.afterRun > s.Left || s.operands.malformed {
		return s.Malformed()
	}
	s.ID, s.InRun = ID(id), int32(length)
	s.afterRun -= int64(length)
	return nil
}

// Malformed fails a stream that does not keep to what its file says of it.
func (s *Stream) Malformed() error {
	s.Left = 0
	return s.file.damaged(s.pageAt, errMalformed)
}

// Advance passes so many instructions of the run. The operands of any that has some must have been read.
func (s *Stream) Advance(count int32) error {
	s.ID += count
	s.InRun -= count
	s.Left -= int64(count)
	if s.InRun > 0 || s.Left == 0 {
		return nil
	}
	return s.nextRun()
}

// Skip passes so many instructions, with their operands. It does not decode the pages that it passes whole.
func (s *Stream) Skip(count int64) error {
	if count >= s.Left {
		s.Left = 0
		return nil
	}
	if inPage := int64(s.InRun) + s.afterRun; count >= inPage {
		for count >= inPage && inPage > 0 {
			count -= inPage
			s.Left -= inPage
			if err := s.nextPage(); err != nil {
				return err
			}
			inPage = s.afterRun
		}
		if err := s.nextRun(); err != nil {
			return err
		}
	}
	for count > 0 {
		step := int32(min(count, int64(min(s.InRun, s.file.withoutOperands[s.ID]))))
		if step == 0 && s.Mask != 0 {
			s.skipOperands()
		}
		step = max(step, 1)
		count -= int64(step)
		if err := s.Advance(step); err != nil {
			return err
		}
	}
	return nil
}

// EachRun tells visit all the runs that are left, and leaves the stream where it is.
func (s *Stream) EachRun(visit func(first ID, count int32, mask uint32)) error {
	rest := *s
	rest.buffer = nil
	for rest.Left > 0 {
		visit(rest.ID, rest.InRun, rest.Mask)
		if err := rest.Advance(rest.InRun); err != nil {
			return err
		}
	}
	return nil
}
