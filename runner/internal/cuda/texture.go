package cuda

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

type textures struct {
	arrays  table[array]
	objects map[uint64]*textureObject // textures and surfaces, by the device's handle
}

type textureObject struct {
	resource resource
	sampling sampling
}

// resource is a cudaResourceDesc.
type resource struct {
	Type, _ uint32
	Pointer uint64 // or an array
	Format  channels
	_       uint32
	// Linear memory has its bytes in Width.
	Width, Height, Pitch uint64
}

// sampling is a cudaTextureDesc.
type sampling struct {
	Modes                  [3]uint32
	Filter, ReadMode, SRGB uint32
	Border                 [4]uint32
	Normalized             uint32
	Mipmapping             [7]uint32
}

func textureCalls() calls {
	of := func(give func(*server, *textureObject, uint64) error) handler {
		return func(s *server, a arguments) error {
			if t := s.objects[a[1]]; t != nil {
				return give(s, t, a[0])
			}
			return errInvalidValue
		}
	}
	return calls{
		"cudaCreateTextureObject": func(s *server, a arguments) error {
			if a[3] != 0 {
				return s.unsupported("with a resource view")
			}
			how, err := read[sampling](s, a[2])
			if err != nil {
				return err
			}
			return s.createTexture(a[0], a[1], how)
		},
		"cudaCreateSurfaceObject":                                           func(s *server, a arguments) error { return s.createTexture(a[0], a[1], sampling{}) },
		"cudaDestroyTextureObject cudaDestroySurfaceObject":                 func(s *server, a arguments) error { return s.destroyTexture(a[0]) },
		"cudaGetTextureObjectResourceDesc cudaGetSurfaceObjectResourceDesc": of(func(s *server, t *textureObject, to uint64) error { return put(s, to, t.resource) }),
		"cudaGetTextureObjectTextureDesc":                                   of(func(s *server, t *textureObject, to uint64) error { return put(s, to, t.sampling) }),
	}
}

// layOut says where a resource's texels are, and what they are.
func (s *server) layOut(r resource) (*sim.Texture, error) {
	const ofArray, mipmapped, linear, pitched = 0, 1, 2, 3
	t, size := &sim.Texture{Address: r.Pointer, Pitch: r.Pitch, Buffer: r.Type == linear}, extent{r.Width, r.Height, 0}
	switch r.Type {
	case ofArray:
		a, err := s.arrays.get(r.Pointer, errInvalidHandle)
		if err != nil {
			return nil, err
		}
		t.Address, t.Pitch, size, r.Format = a.memory.Address, a.pitch(), a.size, a.channels
	case mipmapped:
		return nil, s.unsupported("of a mipmapped array")
	case linear, pitched:
		if at := s.regionAt(r.Pointer); at != nil && at.kind == pinnedMemory {
			if _, err := s.devicePointer(at, r.Pointer); err != nil {
				return nil, err
			}
		}
	default:
		return nil, errInvalidValue
	}
	var err error
	if t.Channels, t.ChannelBytes, err = r.Format.texel(); err != nil {
		return nil, err
	}
	if t.Kind = sim.TexelKind(r.Format.Kind); t.Buffer {
		t.Pitch, size = 0, extent{Width: r.Width / t.TexelBytes()}
	}
	for axis, length := range []uint64{size.Width, size.Height, size.Depth} {
		t.Size[axis] = uint32(min(length, math.MaxUint32))
	}
	return t, nil
}

func (s *server) createTexture(result, resourceAt uint64, how sampling) error {
	r, err := read[resource](s, resourceAt)
	if err != nil {
		return err
	}
	t, err := s.layOut(r)
	if err != nil {
		return err
	}
	t.Linear, t.NormalizedCoordinates, t.SRGB = how.Filter != 0 && !t.Buffer, how.Normalized != 0, how.SRGB != 0
	t.NormalizedValues, t.Border = how.ReadMode != 0 && t.Kind != sim.TexelFloat, how.Border
	for axis, mode := range how.Modes {
		t.Modes[axis] = sim.AddressMode(min(mode, math.MaxUint8))
	}
	switch {
	case t.NormalizedValues && t.ChannelBytes == 4:
		return errInvalidNormalization
	case t.Linear && !t.ReadsFloats():
		return errInvalidFilter
	}
	reply, err := s.do(&command.Command{Op: command.CreateTexture, Texture: t})
	if err != nil {
		return err
	}
	s.objects[reply.Address] = &textureObject{r, how}
	return put(s, result, reply.Address)
}

func (s *server) destroyTexture(handle uint64) error {
	if handle == 0 {
		return nil
	}
	delete(s.objects, handle)
	return s.wait(job{}, true, &command.Command{Op: command.DestroyTexture, Address: handle}, nil)
}

func (s *server) destroyTextures() (err error) {
	for _, handle := range slices.Sorted(maps.Keys(s.objects)) {
		err = cmp.Or(err, s.destroyTexture(handle))
	}
	return err
}
