package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// browser is a headless Chromium that can resolve no name, and fails its test on any complaint, dialog or request.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("WARPSIM_TEST_CHROMIUM"), "chromium"))
	switch {
	case err != nil && os.Getenv("WARPSIM_TEST_CHROMIUM") != "":
		t.Fatal(err)
	case err != nil:
		t.Skip("this needs chromium on the path")
	}
	ctx, expire := context.WithTimeout(context.Background(), patience)
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(patience), chromedp.WindowSize(1300, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var mutex sync.Mutex
	var complaints []string
	err = chromedp.Listen(ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			complaints = append(complaints, e.Entry.Text)
		case *runtime.EventConsoleAPICalled, *page.EventJavascriptDialogOpening:
			complaints = append(complaints, fmt.Sprintf("%T", e))
		case *network.EventRequestWillBeSent:
			if !strings.HasSuffix(e.Request.URL, "/report.html") {
				complaints = append(complaints, "a request for "+e.Request.URL)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		stop()
		expire()
		mutex.Lock()
		defer mutex.Unlock()
		if len(complaints) > 0 {
			t.Errorf("the browser reports %q", complaints)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return &browser{t, ctx}
}

func (b *browser) open(html string) {
	b.Helper()
	path := filepath.Join(b.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(html), 0o600); err != nil {
		b.Fatal(err)
	}
	if err := chromedp.Do(b.ctx, chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String())); err != nil {
		b.Fatal(err)
	}
	if injected := b.each("img", "e.outerHTML"); len(injected) > 0 {
		b.Errorf("a name became HTML: %q", injected)
	}
}

// each evaluates an expression for each element e that matches a selector.
func (b *browser) each(selector, expression string) []string {
	b.Helper()
	script := fmt.Sprintf("Array.from(document.querySelectorAll(%q), e => String(%s))", selector, expression)
	results, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](script))
	if err != nil {
		b.Fatal(err)
	}
	return results
}

// charts lists the titles of those that show data: something in the colour of the first series, with an extent on the screen.
func (b *browser) charts() []string {
	b.Helper()
	return b.each("figure", `Array.from(e.querySelectorAll('svg path[style*="#0072B2"]')).some(p => p.getBoundingClientRect().width > 0) && e.querySelector("figcaption").textContent`)
}

func (b *browser) checkNothingIsCutOff() {
	b.Helper()
	cut := b.each("html, .table, th, td", `e.scrollWidth > e.clientWidth + 1 && e.textContent.slice(0, 80)`)
	if cut = slices.DeleteFunc(cut, func(text string) bool { return text == "false" }); len(cut) > 0 {
		b.Errorf("in a window of 1,300 pixels, these are cut off: %q", cut)
	}
}

func TestReportsInABrowser(t *testing.T) {
	b := newBrowser(t)
	jobs, err := filepath.Abs("../../configs/jobs")
	if err != nil {
		t.Fatal(err)
	}
	s := newStudy(t, fmt.Sprintf(`
gpus = ["rtx2060"]
baseline = { core.count = 8 }
sweep = { core.count = [8, 16], core.scheduler = ["gto", "lrr"] }
job = [{ name = %q, file = %q, kernels = "3", checkpoint_at = "kernel=3,block=8" }, { file = %q, kernels = "1" }]
`, hostile, jobs+"/products/job.toml", jobs+"/gather/job.toml"))
	s.batch(0, "8 done")

	b.open(s.run(0, "warpsim", "report", "--format", "html", s.out))
	if got, want := b.charts(), slices.Repeat([]string{"geometric mean", hostile, "gather"}, 2); !slices.Equal(got, append([]string{"All workloads"}, want...)) {
		t.Errorf("the batch has the charts %q, not %q", got, want)
	}
	column := slices.Index(b.each("th", "e.textContent"), "cycles") + 1
	for _, sign := range []int{1, -1} {
		b.each(fmt.Sprintf("th:nth-child(%d) button", column), "e.click()")
		cycles := b.each(fmt.Sprintf("td:nth-child(%d)", column), `e.textContent.replaceAll(",", "")`)
		if len(cycles) != 8 || !slices.IsSortedFunc(cycles, func(x, y string) int {
			left, _ := strconv.Atoi(x)
			right, _ := strconv.Atoi(y)
			return sign * (left - right)
		}) {
			t.Errorf("sorted by cycles (%+d), the table has %q", sign, cycles)
		}
	}

	b.open(s.run(0, "warpsim", "report", "--format", "html", "--stats", "l1.*,l2.*,stalls.*,memory_digest", s.out))
	b.checkNothingIsCutOff()

	tasks := s.await("the end", all("done"))
	cell := tasks[slices.IndexFunc(tasks, func(t taskStatus) bool { return strings.HasPrefix(t.Name, "cells/") })].Name
	b.open(s.run(0, "warpsim", "report", "--format", "html", filepath.Join(s.out, cell)))
	want := []string{
		"The whole run", "Timed kernels", "IPC", "Memory traffic", "What warps did while they were resident",
		"Global loads", "Global stores", "All memory instructions", "Shared memory", "Loads", "How busy each part was", "By class", "The commonest opcodes",
	}
	if got := b.charts(); !slices.Equal(got, want) {
		t.Errorf("the run has the charts %q, not %q", got, want)
	}
	b.checkNothingIsCutOff()
	if tips := b.each("svg title", "e.textContent"); !slices.Contains(tips, "checkpoint 1 (kernel=3,block=8)") {
		t.Errorf("the timeline lacks the checkpoint: %q", tips)
	}
	if lines := b.each("section:last-of-type tbody tr", "e.textContent"); len(lines) != 10 {
		t.Errorf("the hot lines are %q", lines)
	}
}
