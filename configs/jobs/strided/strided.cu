// Each thread sums a column of a matrix, one row at a time.
extern "C" __global__ void strided(const float *matrix, float *sums, int rows) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, columns = gridDim.x * blockDim.x;
  float sum = 0;
#pragma unroll 1
  for (int row = 0; row < rows; row++) sum += matrix[row * columns + column];
  sums[column] = sum;
}
