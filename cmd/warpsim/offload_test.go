package main

import (
	"cmp"
	"os"
	"os/exec"
	"testing"
)

// TestOpenMPOffload needs a GCC that can offload to PTX: the one in WARPSIM_TEST_OFFLOAD, or else the one on the path.
func TestOpenMPOffload(t *testing.T) {
	named := os.Getenv("WARPSIM_TEST_OFFLOAD")
	gcc := cmp.Or(named, "gcc")
	helper, _ := exec.Command(gcc, "-print-prog-name=accel/nvptx-none/mkoffload").Output()
	if named == "" && (len(helper) == 0 || helper[0] != '/') {
		t.Skip("this needs GCC's offloading compiler, such as Debian's gcc-offload-nvptx")
	}
	scripts(t, "testdata/offload", "GCC="+gcc)
}
