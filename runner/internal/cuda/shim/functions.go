package shim

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// publicFunctions names those of the runtime and the driver in CUDA 12 and 13. All are
// defined, so that a program links whatever it uses, and is told by name what is not supported.
//
//go:embed functions.txt
var publicFunctions string

// hooks are what is forwarded besides those.
const hooks = `time nvtxRangeStartEx nvtxRangeStartA nvtxRangeStartW nvtxRangeEnd nvtxRangePushEx nvtxRangePushA nvtxRangePushW
	nvtxRangePop nvtxDomainRangeStartEx nvtxDomainRangeEnd nvtxDomainRangePushEx nvtxDomainRangePop
	nvtxDomainRegisterStringA nvtxDomainRegisterStringW nvtxDomainCreateA nvtxDomainCreateW`

var (
	runtimeFunction = regexp.MustCompile(`^(__)?cuda[A-Z]\w*$`)
	// speltOut matches the functions that the C sources define themselves.
	speltOut = regexp.MustCompile(`^(cu(da)?LaunchKernel|cudaLaunchCooperativeKernel|cuGetExportTable|cudaCreateChannelDesc|cudaMalloc3D(Array)?|` +
		`cudaMemset3D(Async)?|__cuda(LaunchKernel|GetKernel|(Push|Pop)CallConfiguration|UnregisterFatBinary|` +
		`Register(FatBinary|FatBinaryEnd|Function|Var|ManagedVar)))(_pt..)?$`)
)

// IsDriverFunction reports whether a function is one of libcuda.
func IsDriverFunction(name string) bool {
	return len(name) > 2 && name[:2] == "cu" && unicode.IsUpper(rune(name[2]))
}

// Unknown returns those of a program's imports that look like functions of a newer runtime.
func Unknown(imports []string) []string {
	known := functions(nil)
	return slices.DeleteFunc(imports, func(name string) bool {
		_, found := slices.BinarySearch(known, name)
		return found || !runtimeFunction.MatchString(name)
	})
}

func functions(more []string) []string {
	names := slices.Concat(strings.Fields(publicFunctions), strings.Fields(hooks))
	// They come from a run directory, and are about to be compiled.
	names = append(names, slices.DeleteFunc(slices.Clone(more), func(name string) bool { return !runtimeFunction.MatchString(name) })...)
	slices.Sort(names)
	return slices.Compact(names)
}

// tables is the C header with what Go and C must agree on.
func tables(names []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "enum { WINDOW_BYTES = %d, QUEUE_BYTES = %d, MAX_WATCHED = %d };\n", WindowBytes, queueBytes, maxWatched)
	fmt.Fprintf(&text, "enum { SPIN_LIMIT_NS = %d, SPIN_PENALTY = %d };\n", spinLimit, spinPenalty)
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
	return text.String()
}
