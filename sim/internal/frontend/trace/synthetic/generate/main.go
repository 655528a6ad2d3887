// Command generate writes a made-up trace into a directory, as Accel-Sim's tracer would write a real one.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/synthetic"
)

func main() {
	var size synthetic.Size
	var format synthetic.Format
	flag.IntVar(&size.Blocks, "blocks", 320, "the thread blocks of each launch")
	flag.IntVar(&size.Length, "length", 1, "how many times longer than usual each warp runs")
	flag.IntVar(&format.Version, "version", 5, "the tracer's version")
	flag.IntVar(&format.Architecture, "architecture", 70, "the binary version")
	flag.BoolVar(&format.HasLines, "lines", false, "give each instruction a source line")
	seed := flag.Uint64("seed", 1, "the seed of the workload's choices")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 2 {
		log.Fatalf("usage: generate [options] KIND DIR, where KIND is one of %v", synthetic.Names())
	}
	workload, err := synthetic.New(flag.Arg(0), size, *seed)
	if err == nil {
		err = write(flag.Arg(1), &workload, format)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// write prints the instructions of each launch too.
func write(dir string, w *synthetic.Workload, format synthetic.Format) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i := range w.Kernels {
		file, err := os.Create(filepath.Join(dir, synthetic.FileName(i)))
		if err != nil {
			return err
		}
		count, err := w.Kernels[i].Write(file, format)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		fmt.Printf("%s: %d warp instructions, %d thread instructions\n", file.Name(), count.Warps, count.Threads)
	}
	return os.WriteFile(filepath.Join(dir, "kernelslist.g"), w.List(), 0o666)
}
