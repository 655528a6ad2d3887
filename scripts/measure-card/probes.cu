// Microbenchmarks and small workloads that run alike on a card and under warpsim. Each prints a line with its name and
// a figure, in core cycles unless the name says otherwise. Usage: probes device|mechanisms|workloads EFFORT
//
// The effort multiplies the repetitions. A card needs many, since its timers are coarse; a simulator needs one.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CHECK(call) check(call, #call)

void check(cudaError_t status, const char *call) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(status));
  exit(1);
}

int effort;
double megahertz;
cudaStream_t stream;
cudaDeviceProp device;
long long *ticks; // where a kernel leaves the cycles that it has counted

void report(const char *name, double figure) { printf("%s %.10g\n", name, figure); }

template <class Measure> double median(Measure measure) {
  std::vector<double> figures(std::min(effort, 9));
  for (double &figure : figures) figure = measure();
  std::sort(figures.begin(), figures.end());
  return figures[figures.size() / 2];
}

template <class Work> double microseconds(Work work) {
  cudaEvent_t start, stop;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  double time = median([&] {
    float milliseconds;
    CHECK(cudaEventRecord(start, stream));
    work();
    CHECK(cudaGetLastError());
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaEventSynchronize(stop));
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    return 1000.0 * milliseconds;
  });
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(stop));
  return time;
}

// The time that each further unit adds to work(units), which leaves out whatever it costs to start.
template <class Work> double microsecondsEach(int units, Work work) {
  return (microseconds([&] { work(2 * units); }) - microseconds([&] { work(units); })) / units;
}

template <class Launch> double counted(Launch launch) {
  return median([&] {
    long long cycles;
    launch();
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(&cycles, ticks, sizeof cycles, cudaMemcpyDeviceToHost));
    return (double)cycles;
  });
}

char *zeroed(size_t bytes) {
  char *data;
  CHECK(cudaMalloc(&data, bytes));
  CHECK(cudaMemset(data, 0, bytes));
  return data;
}

__global__ void spin(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}

__global__ void nothing() {}

enum Level { inShared, inL1, inL2, inDRAM };
const int links = 128;

// Each load's address needs the one before, which reads zero. The second lap is timed, in which the code is in the cache.
template <Level level> __global__ void chase(const char *data, long long *ticks) {
  __shared__ volatile unsigned word;
  word = 0;
  unsigned long long zero = 0;
#pragma unroll 1
  for (int lap = 0; lap < 2; lap++) {
    const char *at = data + (level == inDRAM ? lap * links * 4224 : 0);
    long long start = clock64();
#pragma unroll 16
    for (int i = 0; i < links; i++) {
      if (level == inShared) zero = (&word)[zero];
      if (level == inL1) asm volatile("ld.global.ca.u64 %0, [%1];" : "=l"(zero) : "l"(at + i % 16 * 128 + zero));
      if (level >= inL2) asm volatile("ld.global.cg.u64 %0, [%1];" : "=l"(zero) : "l"(at + i * 4224 + zero));
    }
    ticks[1] = zero;
    ticks[0] = clock64() - start;
  }
}

struct Single {
  float x;
  __device__ void step() { asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x)); }
};
struct Double {
  double x;
  __device__ void step() { asm volatile("fma.rn.f64 %0, %0, %0, %0;" : "+d"(x)); }
};
struct Special {
  float x;
  __device__ void step() { asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x)); }
};
const int steps = 128;

template <class Operation, int chains> __global__ void compute(long long *ticks) {
  Operation chain[chains];
  for (int i = 0; i < chains; i++) chain[i].x = threadIdx.x + i;
#pragma unroll 1
  for (int lap = 0; lap < 2; lap++) {
    __syncthreads();
    long long start = clock64();
#pragma unroll
    for (int i = 0; i < steps; i++) chain[i % chains].step();
    __syncthreads();
    ticks[0] = clock64() - start;
  }
  for (int i = 0; i < chains; i++) ticks[1] += chain[i].x;
}

template <class Operation> void measureOperation(const char *latency, const char *interval) {
  report(latency, counted([] { compute<Operation, 1><<<1, 32>>>(ticks); }) / steps);
  report(interval, counted([] { compute<Operation, 4><<<1, 512>>>(ticks); }) / (steps * 16));
}

void measureLatencies() {
  // A set that is larger than L2 leaves its start in DRAM only.
  const size_t apart = 2 << 20;
  char *data = zeroed(10 * apart + 2 * (size_t)device.l2CacheSize), *fresh = data;
  double dram = counted([&] { chase<inDRAM><<<1, 1>>>(fresh += apart, ticks); }) / links;
  double l2 = counted([&] { chase<inL2><<<1, 1>>>(data, ticks); }) / links;
  double l1 = counted([&] { chase<inL1><<<1, 1>>>(data, ticks); }) / links;
  report("shared_latency", counted([&] { chase<inShared><<<1, 1>>>(data, ticks); }) / links);
  report("l1_latency", l1);
  report("l2_beyond_l1", l2 - l1);
  report("dram_beyond_l2", dram - l2);
  CHECK(cudaFree(data));
}

void launchNothing(int kernels) {
  for (int i = 0; i < kernels; i++) nothing<<<1, 32, 0, stream>>>();
}

double graphMicroseconds(int kernels) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launchNothing(kernels);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return microseconds([&] { CHECK(cudaGraphLaunch(executable, stream)); });
}

void measureLaunches() {
  int kernels = 2 * effort, cores = device.multiProcessorCount;
  report("kernel_alone", megahertz * microseconds([] { launchNothing(1); }));
  report("kernel_in_stream", megahertz * microsecondsEach(kernels, launchNothing));
  report("kernel_in_graph", megahertz * (graphMicroseconds(2 * kernels) - graphMicroseconds(kernels)) / kernels);
  report("block_interval", megahertz * microsecondsEach(64 * cores * effort, [](int blocks) { nothing<<<blocks, 32, 0, stream>>>(); }));

  // With all of a core's shared memory, one block runs there at a time.
  int shared = device.sharedMemPerBlockOptin;
  CHECK(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, shared));
  report("block_turn", megahertz * microsecondsEach(8 * effort, [&](int waves) { nothing<<<waves * cores, 32, shared, stream>>>(); }));
}

void measureCopies() {
  const int bytes = 1 << 20, mebibytes = std::min(effort, 64);
  char *to = zeroed(2 * mebibytes * bytes), *pinned;
  std::vector<char> pageable(2 * mebibytes * bytes);
  CHECK(cudaMallocHost(&pinned, pageable.size()));
  auto rateFrom = [&](const char *from) {
    return bytes / 1000.0 / microsecondsEach(mebibytes, [&](int n) { CHECK(cudaMemcpyAsync(to, from, n * bytes, cudaMemcpyHostToDevice, stream)); });
  };
  report("pinned_gb_per_s", rateFrom(pinned));
  report("pageable_gb_per_s", rateFrom(pageable.data()));
  report("least_copy", megahertz * microsecondsEach(effort, [&](int n) {
    while (n--) CHECK(cudaMemcpyAsync(to, pinned, 4, cudaMemcpyHostToDevice, stream));
  }));
  report("least_set", megahertz * microsecondsEach(effort, [&](int n) {
    while (n--) CHECK(cudaMemsetAsync(to, 0, 4, stream));
  }));
  size_t beyondL2 = std::max<size_t>(4 * (size_t)device.l2CacheSize, bytes);
  char *large = zeroed(2 * beyondL2);
  report("set_gb_per_s", beyondL2 / 1000.0 / microsecondsEach(1, [&](int n) { CHECK(cudaMemsetAsync(large, 0, n * beyondL2, stream)); }));
}

__global__ void triad(float4 *a, const float4 *b, const float4 *c) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  float4 x = b[i], y = c[i];
  a[i] = {x.x + 3 * y.x, x.y + 3 * y.y, x.z + 3 * y.z, x.w + 3 * y.w};
}

const int tile = 16;

__global__ void product(float *c, const float *a, const float *b, int n) {
  __shared__ float left[tile][tile], right[tile][tile];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * tile + y, column = blockIdx.x * tile + x;
  float sum = 0;
  for (int first = 0; first < n; first += tile) {
    left[y][x] = a[row * n + first + x];
    right[y][x] = b[(first + y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void histogram(unsigned *bins) { atomicAdd(&bins[(blockIdx.x * blockDim.x + threadIdx.x) * 2654435761u >> 20], 1); }

// Each is timed after a first run, so that the caches hold the same on a card and in a simulation.
template <class Launch> void measureWorkload(const char *name, Launch launch) {
  launch();
  CHECK(cudaDeviceSynchronize());
  report(name, megahertz * microseconds(launch));
}

void measureWorkloads() {
  const int n = 256, blockBytes = 256 * sizeof(float4), beyondL2 = device.l2CacheSize / blockBytes;
  size_t bytes = std::max<size_t>(device.l2CacheSize, n * n * sizeof(float));
  char *a = zeroed(bytes), *b = zeroed(bytes), *c = zeroed(bytes);
  measureWorkload("triad_in_dram", [&] { triad<<<beyondL2, 256, 0, stream>>>((float4 *)a, (float4 *)b, (float4 *)c); });
  measureWorkload("triad_in_l2", [&] { triad<<<std::max(beyondL2 / 8, 1), 256, 0, stream>>>((float4 *)a, (float4 *)b, (float4 *)c); });
  measureWorkload("matrix_product", [&] { product<<<dim3(n / tile, std::min(device.multiProcessorCount, n / tile)), dim3(tile, tile), 0, stream>>>((float *)a, (float *)b, (float *)c, n); });
  measureWorkload("histogram", [&] { histogram<<<8 * device.multiProcessorCount, 256, 0, stream>>>((unsigned *)a); });
}

void describe() {
  int memoryKilohertz;
  CHECK(cudaDeviceGetAttribute(&memoryKilohertz, cudaDevAttrMemoryClockRate, 0));
  report("compute_capability", 10 * device.major + device.minor);
  report("cores", device.multiProcessorCount);
  report("clock_mhz", megahertz);
  report("max_threads", device.maxThreadsPerMultiProcessor);
  report("max_blocks", device.maxBlocksPerMultiProcessor);
  report("registers", device.regsPerMultiprocessor);
  report("registers_per_block", device.regsPerBlock);
  report("shared", device.sharedMemPerMultiprocessor);
  report("shared_per_block", device.sharedMemPerBlockOptin);
  report("shared_reserved", device.reservedSharedMemPerBlock);
  report("l2", device.l2CacheSize);
  report("l2_persisting", device.persistingL2CacheMaxSize);
  report("memory_mib", device.totalGlobalMem >> 20);
  report("memory_khz", memoryKilohertz);
  report("memory_bus_bits", device.memoryBusWidth);
}

int main(int count, char **arguments) {
  effort = count == 3 ? atoi(arguments[2]) : 0;
  if (effort < 1) return fputs("usage: probes device|mechanisms|workloads EFFORT\n", stderr), 2;
  CHECK(cudaGetDeviceProperties(&device, 0));
  CHECK(cudaStreamCreate(&stream));
  ticks = (long long *)zeroed(2 * sizeof *ticks);
  // The clock under load is seldom the nominal one. The first spin is to wake the card up.
  spin<<<1, 1, 0, stream>>>(2000LL * effort * effort);
  CHECK(cudaDeviceSynchronize());
  megahertz = 100000 / microsecondsEach(effort, [](int n) { spin<<<1, 1, 0, stream>>>(100000LL * n); });

  if (!strcmp(arguments[1], "device")) describe();
  if (!strcmp(arguments[1], "workloads")) measureWorkloads();
  if (!strcmp(arguments[1], "mechanisms")) {
    measureLatencies();
    measureOperation<Single>("fp32_latency", "fp32_interval");
    measureOperation<Double>("fp64_latency", "fp64_interval");
    measureOperation<Special>("sfu_latency", "sfu_interval");
    measureLaunches();
    measureCopies();
  }
}
