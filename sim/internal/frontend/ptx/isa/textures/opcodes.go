// Package textures defines the instructions on textures and surfaces. Package texture does the filtering.
package textures

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"

// Opcodes has the family's instructions.
var Opcodes = decode.Opcodes{
	"tex": fetchTexture, "tld4": fetchTexture, "txq": queryTexture, "suq": queryTexture,
	"suld": loadSurface, "sust": storeSurface, "sured": reduceSurface,
}
