// Has two launches read a texture whose row i is i - 3, i - 1, i + 1 and i + 3.
#include <stdio.h>

typedef unsigned long word;
typedef struct { unsigned x, y, z; } dim3;
typedef struct { int x, y, z, w, kind; } channels;
typedef struct { int type; word array, unused[14]; } resource;
typedef struct { int modes[3], filter, read_mode, srgb; float border[4]; int normalized, unused[16]; } sampling;
int cudaLibraryLoadFromFile(word *, const char *, void *, void *, int, void *, void *, int), cudaLibraryGetKernel(word *, word, const char *),
    cudaMalloc(word *, word), cudaMallocArray(word *, channels *, word, word, int), cudaMemcpy(void *, word, word, int),
    cudaMemcpy2DToArray(word, word, word, void *, word, word, word, int), cudaCreateTextureObject(word *, resource *, sampling *, void *),
    cudaLaunchKernel(word, dim3, dim3, void **, word, word);

#define OK(call) if (call) return printf("FAIL at line %d\n", __LINE__)

int main(void) {
  word library, kernel, words, texture;
  resource rows = {0};
  int texels[128][4], result[128];
  for (int i = 0; i < 128 * 4; i++) texels[i / 4][i % 4] = i / 4 + 2 * (i % 4) - 3;
  OK(cudaLibraryLoadFromFile(&library, "kernels.ptx", 0, 0, 0, 0, 0, 0) || cudaLibraryGetKernel(&kernel, library, "textures"));
  OK(cudaMalloc(&words, sizeof result) || cudaMallocArray(&rows.array, &(channels){32}, 4, 128, 0));
  OK(cudaMemcpy2DToArray(rows.array, 0, 0, texels, 16, 16, 128, 1) || cudaCreateTextureObject(&texture, &rows, &(sampling){.normalized = 1}, 0));
  for (int i = 0; i < 2; i++) OK(cudaLaunchKernel(kernel, (dim3){2, 1, 1}, (dim3){64, 1, 1}, (void *[]){&words, &texture}, 0, 0));
  OK(cudaMemcpy(result, words, sizeof result, 2));
  for (int i = 0; i < 128; i++) OK(result[i] != 32 * i);
}
