package shim

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warpsim/warpsim/runner/internal/process"
)

// publicFunctions names those of the runtime and the driver in CUDA 12.0 to 13.2. All are
// defined, so that a program links whatever it uses, and is told by name what is not supported.
//
//go:embed functions.txt
var publicFunctions string

// hooks are what is forwarded besides those.
const hooks = `time standIn nvtxRangeStartEx nvtxRangeStartA nvtxRangeStartW nvtxRangeEnd nvtxRangePushEx nvtxRangePushA nvtxRangePushW
	nvtxRangePop nvtxDomainRangeStartEx nvtxDomainRangeEnd nvtxDomainRangePushEx nvtxDomainRangePop
	nvtxDomainRegisterStringA nvtxDomainRegisterStringW nvtxDomainCreateA nvtxDomainCreateW`

var (
	runtimeFunction = regexp.MustCompile(`^(__)?cuda[A-Z]\w*$`)
	driverFunction  = regexp.MustCompile(`^cu[A-Z]\w*$`)
	// speltOut matches the functions that the C sources define themselves.
	speltOut = regexp.MustCompile(`^(cu(da)?LaunchKernel|cudaLaunchCooperativeKernel|cuGetExportTable|cuTensorMapEncodeIm2col|cudaCreateChannelDesc|cudaMalloc3D(Array)?|` +
		`cudaMemset3D(Async)?|__cuda(LaunchKernel|GetKernel|(Push|Pop)CallConfiguration|UnregisterFatBinary|` +
		`Register(FatBinary|FatBinaryEnd|Function|Var|ManagedVar)))(_pt..)?$`)
)

// IsDriverFunction reports whether a function is one of libcuda.
func IsDriverFunction(name string) bool { return driverFunction.MatchString(name) }

// IsKnown reports whether a function is in a version of CUDA that warpsim has heard of.
func IsKnown(name string) bool {
	_, found := slices.BinarySearch(knownFunctions(), name)
	return found
}

var knownFunctions = sync.OnceValue(func() []string { return functions(nil) })

func functions(more []string) []string {
	names := slices.Concat(strings.Fields(publicFunctions), strings.Fields(hooks))
	for _, name := range more {
		// They come from a binary or a run directory, and are about to be compiled.
		if runtimeFunction.MatchString(name) || driverFunction.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// tables is the C header with what Go and C must agree on.
func tables(names []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "enum { STAGING_BYTES = %d, QUEUE_BYTES = %d, MAX_WATCHED = %d };\n", StagingBytes, queueBytes, maxWatched)
	fmt.Fprintf(&text, "enum { SPIN_LIMIT_NS = %d, SPIN_PENALTY = %d };\n", spinLimit, spinPenalty)
	fmt.Fprintf(&text, "enum { TRACER_CLOCK = %d, UNWATCHED_CLOCK = %d, SHORTCUT_CLOCKS = %d };\n", process.TracerClock, process.UnwatchedClock, process.ShortcutClocks)
	fmt.Fprintf(&text, "enum { CONNECTING_CLOCK = %d };\n", process.ConnectingClock)
	fmt.Fprintf(&text, "enum { id_%s };\n", strings.Join(names, ", id_"))
	list := func(macro string, belongs func(name string) bool) {
		fmt.Fprintf(&text, "#define %s(F)", macro)
		for _, name := range names {
			if belongs(name) {
				fmt.Fprintf(&text, " F(%s)", name)
			}
		}
		text.WriteByte('\n')
	}
	list("RUNTIME_FORWARDED", func(name string) bool { return runtimeFunction.MatchString(name) && !speltOut.MatchString(name) })
	list("DRIVER_FORWARDED", func(name string) bool { return IsDriverFunction(name) && !speltOut.MatchString(name) })
	list("DRIVER_FUNCTIONS", IsDriverFunction)
	list("ANNOTATIONS", func(name string) bool { return strings.HasPrefix(name, "nvtx") })
	return text.String() + standInTables()
}
