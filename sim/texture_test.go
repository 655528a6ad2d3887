package sim_test

import (
	"encoding/binary"
	"errors"
	"math"
	"testing"

	"github.com/warpsim/warpsim/sim"
)

// textureRig has texture 1 over 4 by 3 by 2 texels of 4 bytes, in rows of 32 bytes, and has been through a checkpoint.
func textureRig(t *testing.T, o sim.Options, body string, texture sim.Texture, texel func(x, y, z int) uint32) *rig {
	t.Helper()
	r := newRig(t, tinyGPU(), o, kernelOf(".reg .f32 u, v, w, t<4>; cvt.rn.f32.u32 u, id; mov.u64 d0, 1;"+body+storeResult), 4*32)
	texture.Address, texture.Pitch = must(r.Allocate(32*3*2, "texels")), 32
	for i := range 4 * 3 * 2 {
		check(t, r.Write(texture.Address+uint64(i/4*32+i%4*4), binary.LittleEndian.AppendUint32(nil, texel(i%4, i/4%3, i/12))))
	}
	must(r.CreateTexture(&texture))
	r.restore()
	return r.launch(1, 32)
}

// The texels are a linear function of their place, so a linear filter gives that function of the coordinates, less a half.
func ramp(x, y, z int) uint32 { return math.Float32bits(float32(x + 10*y + 100*z)) }

func TestTextureFetches(t *testing.T) {
	t.Parallel()
	const fetch1D, fetch2D = "tex.1d.v4.f32.f32 {r3, t1, t2, t3}, [d0, {u}];", "tex.2d.v4.f32.f32 {r3, t1, t2, t3}|p0, [d0, {u, v}];"
	const quarters = "fma.rn.f32 u, u, 0.25, -3.875;" // the middle of texel id-16, normalized
	mode := func(m sim.AddressMode) func(*sim.Texture) {
		return func(x *sim.Texture) { x.NormalizedCoordinates, x.Modes[0], x.Border[0] = true, m, math.Float32bits(-5) }
	}
	linear := func(x *sim.Texture) { x.Linear = true }
	for name, c := range map[string]struct {
		body   string
		change func(*sim.Texture)
		want   func(id int) float64
	}{
		"wrap":   {quarters + fetch1D, mode(sim.AddressWrap), func(id int) float64 { return float64(id % 4) }},
		"clamp":  {quarters + fetch1D, mode(sim.AddressClamp), func(id int) float64 { return float64(min(max(id-16, 0), 3)) }},
		"mirror": {quarters + fetch1D, mode(sim.AddressMirror), func(id int) float64 { return []float64{0, 1, 2, 3, 3, 2, 1, 0}[id%8] }},
		"border": {quarters + fetch1D, mode(sim.AddressBorder), func(id int) float64 { return pick(id/4 == 4, float64(id%4), -5) }},
		"a buffer is zero out of range": {
			"tex.1d.v4.f32.s32 {r3, t1, t2, t3}, [d0, {id}];", func(x *sim.Texture) { x.Buffer = true }, func(id int) float64 { return pick(id < 4, float64(id), 0) },
		},
		"bilinear": {"mul.f32 u, u, 0.125; mov.f32 v, 1.75;" + fetch2D, linear, func(id int) float64 { return min(max(float64(id)/8-0.5, 0), 3) + 12.5 }},
		"weights have eight bits": {
			"fma.rn.f32 u, u, 0.001, 0.5;" + fetch1D, linear, func(id int) float64 { return math.Round(float64(id)*0.256) / 256 },
		},
		"trilinear": {
			"fma.rn.f32 w, u, 0.03125, 0.5; tex.3d.v4.f32.f32 {r3, t1, t2, t3}, [d0, {1.0, 2.0, w, w}];", linear, func(id int) float64 { return 15.5 + 100*float64(id)/32 },
		},
		"layers, with an offset": {
			"tex.level.a2d.v4.f32.f32 {r3, t1, t2, t3}, [d0, {id, 0.5, 0.5, 0.0}], 0.0, {2, 1};", nil, func(id int) float64 { return float64(12 + 100*min(id, 1)) },
		},
		"gather": {
			"tld4.r.2d.v4.f32.f32 {t0, t1, t2, t3}, [d0, {2.0, 1.0}]; fma.rn.f32 t0, t0, 16.0, t1; fma.rn.f32 t0, t0, 16.0, t2; fma.rn.f32 r3, t0, 16.0, t3;",
			nil, func(int) float64 { return ((11*16+12)*16+2)*16 + 1 },
		},
		"a cube's second face looks along -x": {
			"tex.cube.v4.f32.f32 {r3, t1, t2, t3}, [d0, {-2.0, -1.9, 0.5, 0.0}];", mode(sim.AddressWrap), func(int) float64 { return 122 },
		},
		"a surface, clamped": {"shl.b32 r0, id, 2; suld.b.2d.b32.clamp {r3}, [d0, {r0, 7}];", nil, func(id int) float64 { return float64(min(id, 3) + 20) }},
		"a store out of range is dropped": {
			"shl.b32 r0, id, 2; neg.f32 u, u; sust.b.3d.b32.zero [d0, {r0, 1, 1, 0}], {u}; suld.b.3d.b32.clamp {r3}, [d0, {r0, 1, 1, 0}];",
			nil, func(id int) float64 { return -float64(min(id, 3)) },
		},
		"size": {"txq.height.b32 r0, [d0]; cvt.rn.f32.u32 r3, r0;", nil, func(int) float64 { return 3 }},
	} {
		texture := sim.Texture{Size: [3]uint32{4, 3, 2}, Kind: sim.TexelFloat, Channels: 1, ChannelBytes: 4}
		if c.change != nil {
			c.change(&texture)
		}
		inEveryEngine(t, func(t *testing.T, o sim.Options) {
			t.Helper()
			r := textureRig(t, o, c.body, texture, ramp)
			r.finish()
			for id, got := range r.words() {
				if x := float64(math.Float32frombits(got)); x != c.want(id) {
					t.Fatalf("%s: thread %d has %v, want %v", name, id, x, c.want(id))
				}
			}
		})
	}
}

func TestTexelFormats(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		texture sim.Texture
		want    uint32
	}{
		{sim.Texture{Kind: sim.TexelUnsigned, Channels: 4, ChannelBytes: 1}, 0x33},
		{sim.Texture{Kind: sim.TexelUnsigned, Channels: 4, ChannelBytes: 1, NormalizedValues: true}, math.Float32bits(0.2)},
		{sim.Texture{Kind: sim.TexelSigned, Channels: 2, ChannelBytes: 2}, 0xffffc000},
		{sim.Texture{Kind: sim.TexelSigned, Channels: 2, ChannelBytes: 2, NormalizedValues: true}, math.Float32bits(-16384.0 / 32767)},
		{sim.Texture{Kind: sim.TexelFloat, Channels: 2, ChannelBytes: 2}, math.Float32bits(-2)},
	} {
		c.texture.Size[0] = 4
		r := textureRig(t, timing(), "tex.1d.v4.u32.s32 {r0, r3, r1, r2}, [d0, {id}];", c.texture, func(_, _, _ int) uint32 { return 0xc0003301 })
		if k := r.finish()[0]; r.words()[2] != c.want || k.ByClass["texture"] != 1 || k.L1.Accesses != 1+4 || k.L1.Writes != 4 { // one sector of texels, and four of results
			t.Errorf("%+v gives %#x, want %#x; the statistics are %+v", c.texture, r.words()[2], c.want, k.L1)
		}
	}
}

func TestMisusedTexturesFault(t *testing.T) {
	t.Parallel()
	texture := sim.Texture{Size: [3]uint32{4, 3}, Channels: 1, ChannelBytes: 4}
	for body, want := range map[string]error{
		"tex.1d.v4.u32.s32 {r0, r3, r1, r2}, [2, {id}];": sim.ErrIllegalAddress,
		"suld.b.2d.b32.trap {r3}, [d0, {0, id}];":        sim.ErrIllegalAddress,
		"suld.b.2d.b32.zero {r3}, [d0, {id, 0}];":        sim.ErrMisaligned,
	} {
		if err := textureRig(t, sim.Options{}, body, texture, ramp).runTo(); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", body, err, want)
		}
	}
	r := newRig(t, tinyGPU(), sim.Options{}, kernelOf(""), 64)
	texture.Address, texture.Pitch = r.buffer, 32
	if _, err := r.CreateTexture(&texture); !errors.Is(err, sim.ErrBadArgument) {
		t.Errorf("a texture larger than its memory gives %v", err)
	}
}
