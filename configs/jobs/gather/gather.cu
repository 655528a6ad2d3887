// Each thread sums eight entries of a table, at indices that it is given.
extern "C" __global__ void gather(const float *table, const unsigned *indices, float *sums) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  float sum = 0;
#pragma unroll 2
  for (int k = 0; k < 8; k++) sum += table[indices[k * threads + i]];
  sums[i] = sum;
}
