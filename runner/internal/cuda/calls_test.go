package cuda

import (
	"slices"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

func TestEveryHandlerBelongsToAFunctionThatProgramsCanCall(t *testing.T) {
	t.Setenv("WARPSIM_CACHE", t.TempDir())
	library, err := shim.Build(nil)
	if err != nil {
		t.Fatal(err)
	}
	for name := range newParts(&api.Caller{}, nil, 0, nil).supported() {
		if !slices.Contains(library.Functions, name) {
			t.Errorf("the shim does not define %s", name)
		}
	}
}
