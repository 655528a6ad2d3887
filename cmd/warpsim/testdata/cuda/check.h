// What the self-checking programs share.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define EXPECT(truth) ((truth) ? (void)0 : (printf("FAIL at %s:%d: %s\n", __FILE__, __LINE__, #truth), exit(1)))
#define GIVES(status, call) EXPECT((int)(call) == (int)(status))
#define OK(call) GIVES(0, call)
// A status that is expected is taken, so that it is not the thread's last error later.
#define FAILS(status, call) (GIVES(status, call), GIVES(status, cudaGetLastError()))

#ifdef __CUDACC__
static __global__ void add(int *data, int count, int amount) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] += amount;
}

static __global__ void multiply(int *data, int factor) { data[threadIdx.x] *= factor; }

template <class T> T *zeroed(size_t count) {
  T *data;
  OK(cudaMalloc(&data, count * sizeof(T)));
  OK(cudaMemset(data, 0, count * sizeof(T)));
  return data;
}

template <class T> T fetch(const T *place) {
  T value;
  OK(cudaMemcpy(&value, place, sizeof value, cudaMemcpyDefault));
  return value;
}
#endif
