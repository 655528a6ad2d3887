package texture

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
)

// Texel is four channels as a fetch returns them: the bits of singles, or 32-bit integers.
type Texel [4]uint32

// blank has what a fetch returns for the channels that a texel lacks: one for the fourth, and zero for the others.
func (d *Descriptor) blank() Texel {
	if d.ReadsFloats() {
		return Texel{3: math.Float32bits(1)}
	}
	return Texel{3: 1}
}

func (d *Descriptor) decode(bytes []byte) Texel {
	texel := d.blank()
	for i := range d.Channels {
		switch channel := bytes[i*d.ChannelBytes:]; d.ChannelBytes {
		case 1:
			texel[i] = d.widen(uint32(channel[0]), i)
		case 2:
			texel[i] = d.widen(uint32(binary.LittleEndian.Uint16(channel)), i)
		default:
			texel[i] = binary.LittleEndian.Uint32(channel)
		}
	}
	return texel
}

func (d *Descriptor) widen(raw uint32, channel int) uint32 {
	spare := 32 - 8*d.ChannelBytes
	value, greatest := int32(raw), uint32(math.MaxUint32)>>spare
	if d.Kind == Signed {
		value, greatest = value<<spare>>spare, greatest/2
	}
	switch fraction := max(float32(value)/float32(greatest), -1); {
	case d.Kind == Float:
		return fp.Bits32(float32(fp.Binary16.Value(uint16(raw))))
	case !d.NormalizedValues:
		return uint32(value)
	case d.SRGB && d.Kind == Unsigned && d.ChannelBytes == 1 && channel < 3:
		return math.Float32bits(fromSRGB(fraction))
	default:
		return math.Float32bits(fraction)
	}
}

func fromSRGB(x float32) float32 {
	if x <= 0.04045 {
		return x / 12.92
	}
	return fp.Exp2(2.4 * fp.Log2((x+0.055)/1.055))
}

// widenedTables has the widenedValues of each channelFormat that has been needed. They are few.
var widenedTables sync.Map

type channelFormat struct {
	kind             Kind
	bytes            int
	normalized, sRGB bool
}

// widenedValues returns what a fetch gives for each value of a channel of 8 or 16 bits.
func (d *Descriptor) widenedValues(channel int) []uint32 {
	format := channelFormat{d.Kind, d.ChannelBytes, d.NormalizedValues, d.SRGB && channel < 3}
	known, found := widenedTables.Load(format)
	if !found {
		table := make([]uint32, 1<<(8*d.ChannelBytes))
		for raw := range table {
			table[raw] = d.widen(uint32(raw), channel)
		}
		known, _ = widenedTables.LoadOrStore(format, table)
	}
	table, _ := known.([]uint32)
	return table
}
