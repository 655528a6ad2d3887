// The functions of libcuda, and of NVTX.
#include "shim.h"
#include <dlfcn.h>
#include <link.h>
#include <sys/random.h>

static const int version = 0;

DRIVER_FORWARDED(FORWARD)

#define LAUNCH(name)                                                                                               \
  word name(word kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,             \
            unsigned shared_bytes, word stream, word arguments, word extra) {                                      \
    return warpsim_launch(CALL(id_##name, kernel, gx, gy, gz, bx, by, bz, shared_bytes, stream, arguments, extra)); \
  }
LAUNCH(cuLaunchKernel)
LAUNCH(cuLaunchKernel_ptsz)

// A call carries twelve arguments, so the last seven of these go by address.
word cuTensorMapEncodeIm2col(word map, word type, word rank, word address, word sizes, word strides, word lower, word upper,
                             word channels, word pixels, word steps, word interleave, word swizzle, word promotion, word fill) {
  word rest[] = {channels, pixels, steps, interleave, swizzle, promotion, fill};
  return warpsim_forward(CALL(id_cuTensorMapEncodeIm2col, map, type, rank, address, sizes, strides, lower, upper, (word)rest));
}

// Only NVIDIA's own code asks for the driver's private functions. warpsim wants to say whose it is.
word cuGetExportTable(void) {
  Dl_info caller = {""};
  dladdr(__builtin_return_address(0), &caller);
  return warpsim_forward(CALL(id_cuGetExportTable, (word)caller.dli_fname));
}

#define ENTRY(name) [id_##name] = name,
void *const driver_functions[] = {DRIVER_FUNCTIONS(ENTRY)};

time_t time(time_t *result) { return warpsim_time(result); }

// This is std::random_device::_M_getval. libstdc++ would use an instruction that no tracer sees.
unsigned _ZNSt13random_device9_M_getvalEv(void) {
  unsigned value;
  if (TEMP_FAILURE_RETRY(getrandom(&value, sizeof value, 0)) != sizeof value) fail("this process cannot get random bytes");
  return value;
}

// The first object is the executable.
static int needs_driver(struct dl_phdr_info *object, size_t size, void *unused) {
  for (int p = 0; p < object->dlpi_phnum; p++) {
    if (object->dlpi_phdr[p].p_type != PT_DYNAMIC) continue;
    const ElfW(Dyn) *dynamic = (void *)(object->dlpi_addr + object->dlpi_phdr[p].p_vaddr), *d;
    word strings = 0;
    for (d = dynamic; d->d_tag != DT_NULL; d++)
      if (d->d_tag == DT_STRTAB) strings = d->d_un.d_ptr + (d->d_un.d_ptr < object->dlpi_addr ? object->dlpi_addr : 0);
    for (d = dynamic; d->d_tag != DT_NULL; d++)
      if (d->d_tag == DT_NEEDED && !strncmp((char *)strings + d->d_un.d_val, "libcuda", 7)) return 1;
  }
  return -1;
}

__attribute__((constructor)) static void start(void) {
  if (dl_iterate_phdr(needs_driver, NULL) > 0) warpsim_join();
}

#define ANNOTATE(name) static word name(word a, word b) { return annotate(CALL(id_##name, a, b)); }
ANNOTATIONS(ANNOTATE)

// NVTX 3 is only headers. They call this in the library that NVTX_INJECTION64_PATH names, to have their tables filled.
int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t)) {
  enum { CALLBACKS = 1, CORE = 1, CORE2 = 5 };
  static const struct { int module; unsigned slot; void *function; } hooks[] = {
      {CORE, 4, nvtxRangeStartEx}, {CORE, 5, nvtxRangeStartA}, {CORE, 6, nvtxRangeStartW}, {CORE, 7, nvtxRangeEnd},
      {CORE, 8, nvtxRangePushEx}, {CORE, 9, nvtxRangePushA}, {CORE, 10, nvtxRangePushW}, {CORE, 11, nvtxRangePop},
      {CORE2, 2, nvtxDomainRangeStartEx}, {CORE2, 3, nvtxDomainRangeEnd},
      {CORE2, 4, nvtxDomainRangePushEx}, {CORE2, 5, nvtxDomainRangePop},
      {CORE2, 10, nvtxDomainRegisterStringA}, {CORE2, 11, nvtxDomainRegisterStringW},
      {CORE2, 12, nvtxDomainCreateA}, {CORE2, 13, nvtxDomainCreateW}};
  const struct { size_t size; int (*get)(int, void ****, unsigned *); } *tables = export_table(CALLBACKS);
  for (size_t i = 0; tables && i < sizeof hooks / sizeof *hooks; i++) {
    void ***table;
    unsigned size;
    if (tables->get(hooks[i].module, &table, &size) && hooks[i].slot < size) *table[hooks[i].slot] = hooks[i].function;
  }
  return 1;
}
