package cache

import (
	"encoding/binary"
	"errors"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// SavedTags is a tag array in a checkpoint. Later versions of the model read this layout too, to keep a cache's contents.
type SavedTags struct {
	// Used counts the lines of each set.
	Used []int32
	// Packed has them set by set. A GPU has over a hundred thousand, and to encode each as an item would double a checkpoint's pause.
	Packed []byte
	// Written is for the lines that have Partial sectors, and MSHRs for those that have Fetching ones.
	Written []wire.ByteMask
	MSHRs   []MSHR
}

// packedLineBytes is a line's address and its four sets of sectors.
const packedLineBytes = 16

func appendLine(packed []byte, l *model.Line) []byte {
	packed = binary.LittleEndian.AppendUint64(packed, l.Address)
	for _, sectors := range [...]model.Sectors{l.Valid, l.Dirty, l.Partial, l.Fetching} {
		packed = binary.LittleEndian.AppendUint16(packed, uint16(sectors))
	}
	return packed
}

// Lines unpacks them.
func (s SavedTags) Lines() (lines []model.Line) {
	for rest := s.Packed; len(rest) >= packedLineBytes; rest = rest[packedLineBytes:] {
		sectors := func(i int) model.Sectors { return model.Sectors(binary.LittleEndian.Uint16(rest[8+2*i:])) }
		lines = append(lines, model.Line{
			Address: binary.LittleEndian.Uint64(rest), Valid: sectors(0), Dirty: sectors(1), Partial: sectors(2), Fetching: sectors(3),
		})
	}
	return lines
}

// MarshalCBOR writes SavedTags.
func (t *tagArray) MarshalCBOR() ([]byte, error) {
	saved := SavedTags{Used: t.used, Packed: make([]byte, 0, t.lineCount()*packedLineBytes)}
	for set, used := range t.used {
		for way := range int(used) {
			at := t.placeOf(set, way)
			line := &t.lines[at]
			saved.Packed = appendLine(saved.Packed, line)
			if line.Partial != 0 {
				saved.Written = append(saved.Written, t.writtenAt(at))
			}
			if line.Fetching != 0 {
				saved.MSHRs = append(saved.MSHRs, t.mshrs[at])
			}
		}
	}
	return codec.Marshal(saved)
}

func (t *tagArray) lineCount() (count int) {
	for _, used := range t.used {
		count += int(used)
	}
	return count
}

var errMisfit = errors.New("a cache's lines do not fit it")

// UnmarshalCBOR reads what MarshalCBOR wrote into an empty array.
func (t *tagArray) UnmarshalCBOR(data []byte) error {
	var saved SavedTags
	if err := codec.Unmarshal(data, &saved); err != nil {
		return err
	}
	if len(saved.Used) != len(t.used) {
		return errMisfit
	}
	lines := saved.Lines()
	for set, used := range saved.Used {
		if used < 0 || int(used) > min(len(lines), t.mostWays-int(t.used[set])) {
			return errMisfit
		}
		for _, line := range lines[:used] {
			if err := t.restoreLine(set, line, &saved); err != nil {
				return err
			}
		}
		lines = lines[used:]
	}
	return nil
}

// restoreLine adds a line to a set, and takes what belongs to it from the front of the saved lists.
func (t *tagArray) restoreLine(set int, line model.Line, saved *SavedTags) error {
	lacksDetail := line.Partial != 0 && len(saved.Written) == 0 || line.Fetching != 0 && len(saved.MSHRs) == 0
	if lacksDetail || (line.Valid|line.Dirty|line.Partial|line.Fetching)&^t.wholeLine != 0 {
		return errMisfit
	}
	at := t.placeOf(set, t.addWay(set))
	t.put(at, line.Address)
	t.lines[at] = line
	if line.Partial != 0 {
		t.setWritten(at, saved.Written[0])
		saved.Written = saved.Written[1:]
	}
	if line.Fetching != 0 {
		t.mshrs[at], saved.MSHRs = saved.MSHRs[0], saved.MSHRs[1:]
	}
	return nil
}
