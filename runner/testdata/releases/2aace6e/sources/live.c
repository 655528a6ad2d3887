// Reads a factor from standard input, and has three launches add that many times each word's index to it.
#include <stdio.h>
#include <unistd.h>

typedef unsigned long word;
int cuInit(int), cuCtxCreate_v2(word *, int, int), cuModuleLoad(word *, const char *), cuModuleGetFunction(word *, word, const char *),
    cuMemAlloc_v2(word *, word), cuMemcpyHtoD_v2(word, const void *, word), cuMemcpyDtoH_v2(void *, word, word),
    cuLaunchKernel(word, int, int, int, int, int, int, int, word, void **, void **);

#define OK(call) if (call) return printf("FAIL at line %d\n", __LINE__)

int main(void) {
  // The padding differs from one process to the next, as padding may.
  struct { int factor, padding; word words; } work = {.padding = getpid()};
  word context, module, scale;
  unsigned words[128];
  for (int i = 0; i < 128; i++) words[i] = 7;
  OK(scanf("%d", &work.factor) != 1);
  OK(cuInit(0) || cuCtxCreate_v2(&context, 0, 0) || cuModuleLoad(&module, "kernels.ptx") || cuModuleGetFunction(&scale, module, "scale"));
  OK(cuMemAlloc_v2(&work.words, sizeof words) || cuMemcpyHtoD_v2(work.words, words, sizeof words));
  for (int step = 1; step <= 3; step++) {
    OK(cuLaunchKernel(scale, 2, 1, 1, 64, 1, 1, 0, 0, (void *[]){&work}, NULL) || cuMemcpyDtoH_v2(words, work.words, sizeof words));
    printf("step %d: %u\n", step, words[127]);
    fflush(stdout);
  }
}
