package job

import (
	"fmt"
	"io"
	"math"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
)

// finish saves and checks the buffers.
func (s *Source) finish() (status int, err error) {
	for i, b := range s.Plan.Buffers {
		var paths []string
		if b.Save {
			paths = append(paths, filepath.Join(s.Outputs, b.Name+".npy"))
		}
		if b.SaveAs != "" {
			paths = append(paths, b.SaveAs)
		}
		for _, path := range paths {
			if err := s.save(b, s.addresses[i], path); err != nil {
				return 0, err
			}
		}
		if b.Expect == nil {
			continue
		}
		switch problem, err := s.check(b, s.addresses[i]); {
		case err != nil:
			return 0, err
		case problem != "":
			s.device.Warn(problem)
			status = 1
		default:
			s.Note(fmt.Sprintf("%s: all %d values are as expected", b.Name, b.count()))
		}
	}
	return status, nil
}

// eachPiece reads a buffer back.
func (s *Source) eachPiece(b *buffer, address uint64, use func(piece []byte) error) error {
	space := make([]byte, min(b.bytes(), command.MaxTransfer))
	for done := int64(0); done < b.bytes(); done += command.MaxTransfer {
		piece := space[:min(b.bytes()-done, command.MaxTransfer)]
		if _, err := s.do(&command.Command{Op: command.Read, Address: address + uint64(done), Size: uint64(len(piece)), Bytes: piece}); err != nil {
			return err
		}
		if err := use(piece); err != nil {
			return err
		}
	}
	return nil
}

func (s *Source) save(b *buffer, address uint64, path string) error {
	if err := s.Files.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	err := disk.WriteFile(s.Files, path, func(w io.Writer) error {
		write := func(data []byte) error {
			_, err := w.Write(data)
			return err
		}
		if err := write(npyHeader(b.Element, b.Shape)); err != nil {
			return err
		}
		return s.eachPiece(b, address, write)
	})
	if err == nil {
		s.Note(fmt.Sprintf("%s: saved as %s", b.Name, path))
	}
	return err
}

// check describes how a buffer differs from what is expected, if it does.
func (s *Source) check(b *buffer, address uint64) (problem string, err error) {
	const shown = 5
	e, next := b.Element, b.Expect.pieces(b.Element, b.count(), s.Store)
	index, wrong, examples := 0, 0, ""
	err = s.eachPiece(b, address, func(actual []byte) error {
		expected, err := next()
		for i := 0; err == nil && i < len(actual)/e.Size; i, index = i+1, index+1 {
			if got, want := e.at(actual, i), e.at(expected, i); !b.Expect.accepts(got, want) {
				wrong++
				if wrong <= shown {
					examples += fmt.Sprintf("\n  %s[%d] is %v, not %v", b.Name, index, got, want)
				}
			}
		}
		return err
	})
	if wrong > 0 {
		problem = fmt.Sprintf("%s: %d of %d values are not as expected (rtol %g, atol %g)%s",
			b.Name, wrong, b.count(), b.Expect.RelativeTolerance, b.Expect.AbsoluteTolerance, examples)
	}
	return problem, err
}

// accepts is numpy.isclose, except that a NaN matches a NaN and integers are compared exactly.
func (e *Expectation) accepts(got, want Number) bool {
	if got == want || math.IsNaN(got.Float) && math.IsNaN(want.Float) {
		return true
	}
	difference := math.Abs(got.Float - want.Float)
	if !got.IsFloat {
		difference = max(difference, 1) // large neighbours are one float
	}
	return !math.IsInf(difference, 0) && difference <= e.AbsoluteTolerance+float64(e.RelativeTolerance*math.Abs(want.Float))
}
