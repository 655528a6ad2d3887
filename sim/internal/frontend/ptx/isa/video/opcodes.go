// Package video defines vadd and its kin. They work on selected parts of words, in wider arithmetic.
package video

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions. A 2 or a 4 at the end is how many parts one works on at once.
var Opcodes = decode.Opcodes{
	"vadd": decodeVideo, "vsub": decodeVideo, "vabsdiff": decodeVideo, "vmin": decodeVideo, "vmax": decodeVideo, "vset": decodeVideo,
	"vadd2": decodeVideo, "vsub2": decodeVideo, "vabsdiff2": decodeVideo, "vmin2": decodeVideo, "vmax2": decodeVideo, "vset2": decodeVideo,
	"vadd4": decodeVideo, "vsub4": decodeVideo, "vabsdiff4": decodeVideo, "vmin4": decodeVideo, "vmax4": decodeVideo, "vset4": decodeVideo,
	"vavrg2": decodeVideo, "vavrg4": decodeVideo, "vshl": decodeVideo, "vshr": decodeVideo, "vmad": decodeVideo,
}
