// Prints what the toolkit's calculator says for the GPU in the arguments: threads, registers, shared bytes, blocks.
#include <cstdio>
#include <cstdlib>
#include <cuda_occupancy.h>

int main(int, char **argv) {
  cudaOccDeviceProp device;
  device.computeMajor = atoi(argv[1]) / 10;
  device.computeMinor = atoi(argv[1]) % 10;
  device.maxThreadsPerMultiprocessor = atoi(argv[2]);
  device.sharedMemPerMultiprocessor = atoi(argv[3]) * 1024;
  device.reservedSharedMemPerBlock = device.computeMajor >= 8 ? 1024 : 0;
  device.sharedMemPerBlockOptin = device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
  device.sharedMemPerBlock = 48 * 1024;
  device.maxThreadsPerBlock = 1024;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.numSms = 1;

  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;
  cudaOccDeviceState state;
  auto print = [&](int threads, int registers, int shared) {
    cudaOccResult result;
    kernel.numRegs = registers;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared) != CUDA_OCC_SUCCESS) exit(1);
    printf("%d %d %d %d\n", threads, registers, shared, result.activeBlocksPerMultiprocessor);
  };
  for (int threads = 1; threads <= 1024; threads += 31)
    for (int registers = 1; registers <= 255; registers++) print(threads, registers, 0);
  for (int shared = 0; shared <= 240 * 1024; shared += 64) print(32, 16, shared);
}
