// Each warp sums a tile of 64 rows of 32 numbers, again and again.
extern "C" __global__ void thrash(const float *tiles, float *sums, int passes) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float *column = tiles + i / 32 * 64 * 32 + i % 32;
  float sum = 0;
#pragma unroll 1
  for (int pass = 0; pass < passes; pass++)
#pragma unroll 8
    for (int row = 0; row < 64; row++) sum += column[32 * row];
  sums[i] = sum;
}
