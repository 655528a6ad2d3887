package main

import (
	"fmt"
	"io/fs"
	"path/filepath"
)

// long samples the workloads, and says what that took. It makes no full runs, so it can afford sizes that cannot be timed whole.
func (b *bench) long() error {
	heading("program", "thread insts", "interval", "timed", "CPU seconds", "of which the profile", "peak MiB", "MiB on disk")
	var shares []float64
	for _, w := range b.workloads {
		args := b.sampledArgs(w)
		if b.args != "" {
			args = b.args
		}
		if args == "" {
			continue
		}
		s, err := b.run("sample", "sampled", b.gpu(), b.program(w, args))
		if err != nil {
			return err
		}
		bytes, err := sizeOf(b.path("sampled"))
		if err != nil {
			return err
		}
		e := &s.Estimate
		share := 100 * float64(e.TimedThreadInsts) / float64(s.Total.ThreadInsts)
		shares = append(shares, share)
		row("`"+w.name+" "+args+"`", fmt.Sprintf("%.1e", float64(s.Total.ThreadInsts)), fmt.Sprintf("±%.1f%%", 50*float64(e.High-e.Low)/float64(e.Cycles)),
			fmt.Sprintf("%.2g%%", share), figure(s.CPUSeconds), fmt.Sprintf("%.0f%%", 100*s.Host.ProfileSeconds/s.Host.SampleSeconds),
			figure(s.PeakMiB), figure(float64(bytes)/(1<<20)))
	}
	row("geometric mean", "", "", fmt.Sprintf("%.2g%%", geometricMean(shares)), "", "", "", "")
	return nil
}

func sizeOf(dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += info.Size()
		}
		return err
	})
	return bytes, err
}
