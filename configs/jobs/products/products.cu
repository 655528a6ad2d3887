// Two kernels for c = a * transpose(b), with square matrices whose side is a multiple of 16.
constexpr int tile = 16;

// Its stores are not coalesced.
extern "C" __global__ void transpose(int n, const float *in, float *out) {
  int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}

extern "C" __global__ void multiply(int n, const float *a, const float *b, float *c) {
  __shared__ float left[tile][tile], right[tile][tile];
  int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
  float sum = 0;
#pragma unroll 1
  for (int start = 0; start < n; start += tile) {
    left[threadIdx.y][threadIdx.x] = a[y * n + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + x];
    __syncthreads();
    for (int k = 0; k < tile; k++) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[y * n + x] = sum;
}
