// The functions of libcudart. Those that take or return a struct by value are spelt out.
#include "shim.h"

// It is set when each version of the library is linked, since structs differ between them.
HIDDEN extern const int version;

RUNTIME_FORWARDED(FORWARD)

#define LAUNCH(name, how)                                                                                  \
  word name(word kernel, dim3 g, dim3 b, word arguments, word shared_bytes, word stream) {                 \
    return how(CALL(id_##name, kernel, g.x, g.y, g.z, b.x, b.y, b.z, shared_bytes, stream, arguments, 0)); \
  }
LAUNCH(cudaLaunchKernel, warpsim_launch)
LAUNCH(cudaLaunchKernel_ptsz, warpsim_launch)
LAUNCH(__cudaLaunchKernel, warpsim_launch)
LAUNCH(__cudaLaunchKernel_ptsz, warpsim_launch)
LAUNCH(cudaLaunchCooperativeKernel, warpsim_forward)
LAUNCH(cudaLaunchCooperativeKernel_ptsz, warpsim_forward)

// <<<>>> hands its configuration to the kernel's stub this way. Launches nest only through their arguments.
#define MAX_NESTED_LAUNCHES 64
static __thread struct { dim3 grid, block; word shared_bytes, stream; } configurations[MAX_NESTED_LAUNCHES];
static __thread unsigned depth;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, word shared_bytes, word stream) {
  configurations[depth++ % MAX_NESTED_LAUNCHES] = (typeof(*configurations)){grid, block, shared_bytes, stream};
  return 0;
}

unsigned __cudaPopCallConfiguration(dim3 *grid, dim3 *block, word *shared_bytes, word *stream) {
  typeof(*configurations) *c = &configurations[--depth % MAX_NESTED_LAUNCHES];
  *grid = c->grid, *block = c->block, *shared_bytes = c->shared_bytes, *stream = c->stream;
  return 0;
}

// A kernel's handle is the address of its stub, and a module's that of its wrapper.
unsigned __cudaGetKernel(word *handle, word stub) { return *handle = stub, 0; }

#define REGISTER(name) word name(word a, word b, word c, word d) { return warpsim_join(), warpsim_register(CALL(id_##name, a, b, c, d)); }
REGISTER(__cudaRegisterFatBinary)
REGISTER(__cudaRegisterFunction)
REGISTER(__cudaRegisterVar)
REGISTER(__cudaRegisterManagedVar)
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}

typedef struct { word width, height, depth; } extent;
typedef struct { word pointer, pitch, width, height; } pitched;
typedef struct { int x, y, z, w, kind; } channels;

channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind) { return (channels){x, y, z, w, kind}; }

word cudaMalloc3D(word result, extent e) { return warpsim_forward(CALL(id_cudaMalloc3D, result, e.width, e.height, e.depth)); }

word cudaMalloc3DArray(word result, word format, extent e, word flags) {
  return warpsim_forward(CALL(id_cudaMalloc3DArray, result, format, e.width, e.height, e.depth, flags));
}

#define MEMSET_3D(name)                                                                                             \
  word name(pitched p, word value, extent e, word stream) {                                                         \
    return warpsim_forward(CALL(id_##name, p.pointer, p.pitch, p.height, value, e.width, e.height, e.depth, stream)); \
  }
MEMSET_3D(cudaMemset3D)
MEMSET_3D(cudaMemset3D_ptds)
MEMSET_3D(cudaMemset3DAsync)
MEMSET_3D(cudaMemset3DAsync_ptsz)

// Without a preload, only a library that the program names comes before the C library.
time_t time(time_t *result) { return warpsim_time(result); }

// This tells redirect.c that the library is not NVIDIA's runtime.
HIDDEN void warpsim_runtime(void) {}
