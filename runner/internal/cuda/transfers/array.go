package transfers

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// ArrayCalls are those that copy to and from arrays.
func (c *Copier) ArrayCalls() api.Calls {
	blocking, inStream := c.streams.Blocking, c.streams.InStream
	return api.Calls{
		"cudaMemcpy2DToArray": blocking(c.rectangleToArray), "cudaMemcpy2DToArrayAsync": inStream(8, c.rectangleToArray),
		"cudaMemcpy2DFromArray": blocking(c.rectangleFromArray), "cudaMemcpy2DFromArrayAsync": inStream(8, c.rectangleFromArray),
		"cudaMemcpyToArray": blocking(c.toArray), "cudaMemcpyToArrayAsync": inStream(6, c.toArray),
		"cudaMemcpyFromArray": blocking(c.fromArray), "cudaMemcpyFromArrayAsync": inStream(6, c.fromArray),
		"cudaMemcpy2DArrayToArray": blocking(c.rectangleBetweenArrays),
		"cudaMemcpyArrayToArray":   blocking(c.betweenArrays),
	}
}

// inArray finds a rectangle, given an array and the rectangle's first byte and row.
func (c *Copier) inArray(handle, x, y uint64, size memory.Extent) (memory.Box, error) {
	array, err := c.memory.Arrays.Get(handle, api.ErrInvalidHandle)
	if err != nil {
		return memory.Box{}, err
	}
	return array.Box(x, y, 0, size)
}

// alongArray is inArray for the old copies, which run on from row to row.
func (c *Copier) alongArray(handle, x, y uint64) (memory.Box, error) {
	return c.inArray(handle, x, y, memory.Row(0))
}

func (c *Copier) rectangleToArray(a api.Args) (streams.Work, error) {
	size := memory.Rectangle(a[5], a[6])
	to, err := c.inArray(a[0], a[1], a[2], size)
	if err != nil {
		return nil, err
	}
	return c.prepare(to, memory.Box{Address: a[3], Pitch: a[4]}, size, direction(a[7]))
}

func (c *Copier) rectangleFromArray(a api.Args) (streams.Work, error) {
	size := memory.Rectangle(a[5], a[6])
	from, err := c.inArray(a[2], a[3], a[4], size)
	if err != nil {
		return nil, err
	}
	return c.prepare(memory.Box{Address: a[0], Pitch: a[1]}, from, size, direction(a[7]))
}

func (c *Copier) rectangleBetweenArrays(a api.Args) (streams.Work, error) {
	size := memory.Rectangle(a[6], a[7])
	to, toErr := c.inArray(a[0], a[1], a[2], size)
	from, fromErr := c.inArray(a[3], a[4], a[5], size)
	if err := cmp.Or(toErr, fromErr); err != nil {
		return nil, err
	}
	return c.prepare(to, from, size, direction(a[8]))
}

func (c *Copier) toArray(a api.Args) (streams.Work, error) {
	to, err := c.alongArray(a[0], a[1], a[2])
	if err != nil {
		return nil, err
	}
	return c.prepare(to, memory.Box{Address: a[3]}, memory.Row(a[4]), direction(a[5]))
}

func (c *Copier) fromArray(a api.Args) (streams.Work, error) {
	from, err := c.alongArray(a[1], a[2], a[3])
	if err != nil {
		return nil, err
	}
	return c.prepare(memory.Box{Address: a[0]}, from, memory.Row(a[4]), direction(a[5]))
}

func (c *Copier) betweenArrays(a api.Args) (streams.Work, error) {
	to, toErr := c.alongArray(a[0], a[1], a[2])
	from, fromErr := c.alongArray(a[3], a[4], a[5])
	if err := cmp.Or(toErr, fromErr); err != nil {
		return nil, err
	}
	return c.prepare(to, from, memory.Row(a[6]), direction(a[7]))
}
