package checkpoint_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/warpsim/warpsim/checkpoint/disk"
)

const gibibyte = 1 << 30

func seconds(work func()) float64 {
	began := time.Now()
	work()
	return time.Since(began).Seconds()
}

func peakMemory() float64 {
	return must(strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(must(os.ReadFile("/proc/self/status"))))[1], 64))
}

// BenchmarkGibibyte checkpoints incompressible memory. Run it alone, with -benchtime 1x, since it reads the process's peak memory.
func BenchmarkGibibyte(b *testing.B) {
	for b.Loop() {
		r := newRig(b, gibibyte)
		before := peakMemory()
		b.ReportMetric(seconds(func() { r.save() }), "s/first")

		r.scramble(gibibyte/3, gibibyte/100)
		onDisk, paused := r.bytesOnDisk(), time.Now()
		r.saveWhile(func() { b.ReportMetric(time.Since(paused).Seconds()*1000, "ms-paused/1%") })
		b.ReportMetric(100*float64(r.bytesOnDisk()-onDisk)/gibibyte, "%-written/1%")

		// As a solver does: all of memory changes, faster than any disk.
		r.scramble(0, gibibyte)
		last := r.saveWhile(func() { r.check(r.device.Fill(r.address, gibibyte, 1)) })
		b.ReportMetric(100*(peakMemory()-before)/before, "%-more-memory")

		b.ReportMetric(seconds(func() { r.check(r.restored(last).Close()) }), "s/restore")
		plain := filepath.Join(r.dir, "plain")
		r.check(disk.WriteFile(disk.OS(), plain, func(w io.Writer) error {
			_, err := io.CopyN(w, r.noise, gibibyte)
			return err
		}))
		b.ReportMetric(seconds(func() { r.check(disk.CopyFile(disk.OS(), plain, plain+".copy")) }), "s/file-copy")
	}
}
