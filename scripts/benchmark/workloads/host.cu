// Host habits that checkpoints have to keep up with. Usage: host HABIT COUNT [AMOUNT]
//   calls   makes COUNT copies, and then a launch
//   busy    computes for COUNT seconds of CPU time
//   dump    for COUNT steps, changes AMOUNT MiB on the device and copies them to the host
//   memory  fills COUNT MiB with random bytes, and between its launches changes AMOUNT in a hundred pages, scattered
//   clock   reads the clock COUNT times
//   open    opens a file COUNT times
// It prints a line after each launch, so that a resume can be timed up to that.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fcntl.h>
#include <random>
#include <string>
#include <unistd.h>
#include <vector>

__global__ void stir(unsigned *cells, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) cells[i] = (cells[i] + i + 1) * 2654435761u ^ cells[i] >> 15;
}

static unsigned *cells;

static void launch(int count) {
  stir<<<(count + 255) / 256, 256>>>(cells, count);
  if (cudaDeviceSynchronize() != cudaSuccess) exit(1);
  puts("launched"), fflush(stdout);
}

static void keep_memory(long mebibytes, long percent) {
  const long page = 4096 / sizeof(long), pages = mebibytes << 8;
  std::mt19937_64 random;
  std::vector<unsigned long> memory(pages * page);
  for (auto &word : memory) word = random();
  launch(1);
  for (long p = 0; p < pages; p++)
    if (long(random() % 100) < percent) memory[p * page]++;
  launch(1);
  printf("%lu\n", memory[random() % memory.size()]);
}

int main(int argc, char **argv) {
  const std::string habit = argv[1];
  const long count = atol(argv[2]), amount = argc > 3 ? atol(argv[3]) : 1;
  std::vector<unsigned> copy(habit == "dump" ? amount << 18 : 1);
  cudaMalloc(&cells, 4 * copy.size());
  if (habit == "memory") return keep_memory(count, amount), 0;
  for (long i = 0; i < count; i++) {
    timespec now;
    if (habit == "dump") launch(copy.size());
    if (habit == "dump" || habit == "calls") cudaMemcpy(copy.data(), cells, 4 * copy.size(), cudaMemcpyDeviceToHost);
    if (habit == "clock") clock_gettime(CLOCK_MONOTONIC, &now);
    if (habit == "open") close(open(argv[0], O_RDONLY));
    if (habit == "busy")
      for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;)
        for (volatile int j = 0; j < 100000; j = j + 1) {}
  }
  launch(1);
}
