package cache

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// geometry relates a cache's lines to accesses, which always count 32-byte sectors from a multiple of config.LineBytes.
// An access lies in one line: if those are short, the cache's owner divides it with FirstPiece.
type geometry struct {
	lineBytes uint64
	lineShift int
	// together is how many 32-byte sectors make one of the cache's own.
	together int
}

func geometryOf(c *config.Cache) geometry {
	return geometry{
		lineBytes: uint64(c.LineBytes()),
		lineShift: bits.TrailingZeros(uint(c.LineBytes())),
		together:  c.SectorBytes() / model.SectorBytes,
	}
}

// usual reports whether a line is just what an access counts from.
func (g *geometry) usual() bool { return g.lineBytes == config.LineBytes }

func (g *geometry) wholeLine() model.Sectors { return 1<<(g.lineBytes/model.SectorBytes) - 1 }

// recount makes sectors that count from one address count from another.
func recount(sectors model.Sectors, from, to uint64) model.Sectors {
	if from >= to {
		return sectors << ((from - to) / model.SectorBytes)
	}
	return sectors >> ((to - from) / model.SectorBytes)
}

// widen adds what has to be fetched along with some sectors.
func (g *geometry) widen(sectors model.Sectors) model.Sectors {
	if g.together == 1 {
		return sectors
	}
	for group := model.Sectors(1)<<g.together - 1; group != 0; group <<= g.together {
		if sectors&group != 0 {
			sectors |= group
		}
	}
	return sectors
}

// HasShortLines reports whether an access may have to be divided.
func (c *Cache) HasShortLines() bool { return c.geometry.lineBytes < config.LineBytes }

// FirstPiece returns those of an access's sectors that are in the same line as its first.
func (c *Cache) FirstPiece(sectors model.Sectors) model.Sectors {
	if !c.HasShortLines() {
		return sectors
	}
	perLine := int(c.geometry.lineBytes / model.SectorBytes)
	first := bits.TrailingZeros16(uint16(sectors)) &^ (perLine - 1)
	return sectors & (c.geometry.wholeLine() << first) & wire.WholeLine
}
