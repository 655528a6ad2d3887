// Heat spreads over a square plate that is also warmed evenly. It starts as a plane, which
// diffusion leaves as it is, so after s sweeps every point has risen by s times the warming.
// Usage: heat [n=256] [sweeps=12]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

extern "C" __global__ void sweep(int n, float warming, const float *in, float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  int i = y * n + x;
  bool edge = x == 0 || y == 0 || x == n - 1 || y == n - 1;
  out[i] = warming + (edge ? in[i] : 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]));
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 256, sweeps = argc > 2 ? atoi(argv[2]) : 12;
  const float warming = 0.5f;
  std::vector<float> plate(n * n);
  for (int i = 0; i < n * n; i++) plate[i] = i;

  size_t bytes = plate.size() * sizeof(float);
  float *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, plate.data(), bytes, cudaMemcpyHostToDevice);
  for (int s = 0; s < sweeps; s++) {
    sweep<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(n, warming, in, out);
    std::swap(in, out);
  }
  cudaMemcpy(plate.data(), in, bytes, cudaMemcpyDeviceToHost);

  bool right = cudaGetLastError() == cudaSuccess;
  for (int i = 0; i < n * n; i++) right &= fabs(plate[i] - (i + sweeps * warming)) <= 1e-5 * i;
  puts(right ? "heat: PASS" : "heat: FAIL");
  return !right;
}
