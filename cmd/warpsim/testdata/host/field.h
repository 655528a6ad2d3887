// A field on the GPU that a kernel steps, through the driver's functions, so that a C compiler is all that a test needs.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef unsigned long word;
int cuInit(int), cuCtxCreate_v2(word *, int, int), cuModuleLoadData(word *, const char *), cuModuleGetFunction(word *, word, const char *),
    cuMemAlloc_v2(word *, word), cuMemAllocManaged(unsigned **, word, int), cuMemAllocHost_v2(unsigned **, word), cuCtxSynchronize(void),
    cuMemcpyHtoD_v2(word, const void *, word), cuMemcpyDtoH_v2(void *, word, word), cuMemGetInfo_v2(word *, word *),
    cuEventCreate(word *, int), cuEventRecord(word, word), cuEventElapsedTime(float *, word, word),
    cuLaunchKernel(word, int, int, int, int, int, int, int, word, void **, void **);

#define CHECK(condition) ((condition) ? (void)0 : (printf("FAIL at line %d: %m\n", __LINE__), fflush(stdout), _exit(3)))
#define OK(call) CHECK((call) == 0)

enum { CELLS = 64 };
static word kernel, field;
static unsigned expected[CELLS];

static const char ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .entry step(.param .u64 cells, .param .u32 amount) {\n"
    "  .reg .b64 %a, %i;\n  .reg .b32 %x, %y;\n"
    "  ld.param.u64 %a, [cells];\n  ld.param.u32 %y, [amount];\n  cvt.u64.u32 %i, %tid.x;\n  mad.lo.u64 %a, %i, 4, %a;\n"
    "  ld.global.u32 %x, [%a];\n  mad.lo.u32 %x, %x, 33, %y;\n  st.global.u32 [%a], %x;\n  ret;\n}\n";

static void launch(word cells, unsigned amount) { OK(cuLaunchKernel(kernel, 1, 1, 1, CELLS, 1, 1, 0, 0, (void *[]){&cells, &amount}, NULL)); }

static void start_field(unsigned seed) {
  word context, module;
  for (int i = 0; i < CELLS; i++) expected[i] = seed + i;
  OK(cuInit(0) || cuCtxCreate_v2(&context, 0, 0) || cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&kernel, module, "step"));
  OK(cuMemAlloc_v2(&field, sizeof expected) || cuMemcpyHtoD_v2(field, expected, sizeof expected));
}

// Returns a cell, after checking them all.
static unsigned step_field(unsigned amount) {
  unsigned cells[CELLS];
  launch(field, amount);
  OK(cuMemcpyDtoH_v2(cells, field, sizeof cells));
  for (int i = 0; i < CELLS; i++) CHECK(cells[i] == (expected[i] = expected[i] * 33 + amount));
  return cells[5];
}

static double seconds(clockid_t clock) {
  struct timespec now;
  OK(clock_gettime(clock, &now));
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static void append(const char *name, int step, unsigned value) {
  FILE *f = fopen(name, "a");
  CHECK(f && fprintf(f, "%d %u\n", step, value) > 0 && !fclose(f));
}
