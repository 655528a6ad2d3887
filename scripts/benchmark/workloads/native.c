// The kernels of three workloads as plain C on one thread, to show how far simulation is from native speed.
// Usage: native saxpy|stencil|mandelbrot A B, with the workload's arguments. It prints the seconds that they take.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void saxpy(int n, int iterations, float *x, float *y) {
  while (iterations--) {
    for (int i = 0; i < n; i++) y[i] = 1.7f * x[i] + y[i];
    __asm__ volatile("" ::: "memory");  // or the compiler may merge the passes
  }
}

static void stencil(int n, int sweeps, float *in, float *out) {
  for (float *was; sweeps--; was = in, in = out, out = was)
    for (int y = 1; y < n - 1; y++)
      for (int i = y * n + 1; i < y * n + n - 1; i++) out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

static void mandelbrot(int n, int limit, float *counts) {
  for (int i = 0; i < n * n; i++) {
    float cx = i % n * 2.5f / n - 2.0f, cy = i / n * 2.5f / n - 1.25f, x = 0, y = 0;
    int count = 0;
    for (; count < limit && x * x + y * y <= 4.0f; count++) {
      float next = x * x - y * y + cx;
      y = (x + x) * y + cy;
      x = next;
    }
    counts[i] = count;
  }
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  int n = atoi(argv[2]), repeats = atoi(argv[3]), linear = !strcmp(argv[1], "saxpy");
  size_t count = linear ? n : (size_t)n * n;
  float *a = malloc(count * sizeof *a), *b = malloc(count * sizeof *b), sum = 0;
  if (!a || !b) return 1;
  for (size_t i = 0; i < count; i++) a[i] = b[i] = 1 + i % 97;
  double began = now();
  if (linear) saxpy(n, repeats, a, b);
  else if (!strcmp(argv[1], "stencil")) stencil(n, repeats, a, b);
  else mandelbrot(n, repeats, b);
  double seconds = now() - began;
  for (size_t i = 0; i < count; i++) sum += a[i] + b[i];
  printf("%g %g\n", seconds, sum);  // the sum keeps the work from being optimised away
}
