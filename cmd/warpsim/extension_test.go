package main

import (
	"os"
	"testing"
)

// The extension is built outside the checkout, by the Go that runs the tests, from what that has downloaded already.
func TestAnExtensionRunsASampledBatchThatIsInterrupted(t *testing.T) {
	if testing.Short() {
		t.Skip("this links warpsim twice")
	}
	t.Parallel()
	scripts(t, "testdata/extension", append(goEnvironment(t), "GOPROXY=off", "GOFLAGS="+os.Getenv("GOFLAGS"))...)
}
