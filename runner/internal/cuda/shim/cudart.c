// Stands in for libcudart. It forwards each call to warpsim, and then does as it is
// told with the program's memory until the call returns. It needs no CUDA headers.
//
// Every runtime function takes integers and pointers, which the x86-64 and AArch64
// conventions pass alike whatever their width. So one signature serves for nearly
// all of them, and warpsim ignores the arguments that are not there.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// Defines WINDOW_BYTES and FORWARDED(F), from warpsim's own tables.
#include "calls.h"

typedef uint64_t word;
typedef struct { unsigned x, y, z; } dim3;

// These three mirror link.go.
struct call { char name[64]; uint32_t process, thread; word args[10]; };
struct order { word action, address, size, result; };
enum { RETURN, RETURN_STRING, READ, READ_STRING, WRITE, GATHER, PRINT, RETURN_ALLOCATED, RETURN_FREED };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int channel = -1;
static char *window;
static pid_t owner;

static void connect_to_warpsim(void) {
  const char *descriptors = getenv("WARPSIM_CHANNEL");
  int memory;
  if (descriptors && sscanf(descriptors, "%d,%d", &channel, &memory) == 2)
    window = mmap(NULL, WINDOW_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  if (!window || window == MAP_FAILED) {
    fputs("warpsim: this process cannot reach the simulator; whatever started it must pass on "
          "its environment and its open files\n", stderr);
    _exit(1);
  }
  owner = getpid();
  if (getenv("WARPSIM_LINE_BUFFERED")) setvbuf(stdout, NULL, _IOLBF, 0);
}

// Sends a message and waits for an order. If warpsim has gone, so does the program.
static void exchange(const void *message, size_t size, struct order *order) {
  ssize_t n;
  do n = send(channel, message, size, MSG_NOSIGNAL); while (n < 0 && errno == EINTR);
  if (n < 0) _exit(1);
  do n = recv(channel, order, sizeof *order, 0); while (n < 0 && errno == EINTR);
  if (n != sizeof *order) _exit(1);
}

// The window holds the offset and size of each argument; they are packed after that table.
static void gather(void **arguments, word count) {
  const uint32_t *table = (const uint32_t *)window;
  for (word i = 0; i < count; i++) memcpy(window + 8 * count + table[2 * i], arguments[i], table[2 * i + 1]);
}

static word obey(struct order *order) {
  for (;; exchange("", 1, order)) {
    void *address = (void *)order->address;
    switch (order->action) {
    case READ: memcpy(window, address, order->size); break;
    case READ_STRING: snprintf(window, WINDOW_BYTES, "%s", (char *)address); break;
    case WRITE: memcpy(address, window, order->size); break;
    case GATHER: gather(address, order->size); break;
    case PRINT: fwrite(window, 1, order->size, stdout), fflush(stdout); break;
    case RETURN_STRING: return (word)strdup(window);
    case RETURN_ALLOCATED: return posix_memalign(address, 4096, order->size) ? order->result : 0;
    case RETURN_FREED: free(address); return 0;
    default:
      if (order->size) memcpy(address, window, order->size);
      return order->result;
    }
  }
}

static word forward(struct call *call) {
  int saved_errno = errno;
  struct order order;
  call->process = getpid();
  call->thread = syscall(SYS_gettid);
  pthread_mutex_lock(&lock);
  if (!window) connect_to_warpsim();
  exchange(call, sizeof *call, &order);
  word result = obey(&order);
  pthread_mutex_unlock(&lock);
  errno = saved_errno;
  return result;
}

#define FORWARD(function)                                                          \
  word function(word a, word b, word c, word d, word e, word f, word g, word h) { \
    return forward(&(struct call){#function, 0, 0, {a, b, c, d, e, f, g, h}});    \
  }
FORWARDED(FORWARD)

word cudaLaunchKernel(word kernel, dim3 grid, dim3 block, word arguments, word shared, word stream) {
  return forward(&(struct call){"cudaLaunchKernel", 0, 0,
      {kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, arguments, shared, stream}});
}

word __cudaLaunchKernel(word kernel, dim3 grid, dim3 block, word arguments, word shared, word stream)
    __attribute__((alias("cudaLaunchKernel")));

// <<<>>> hands its configuration to the kernel's stub this way. Launches nest only through their arguments.
#define MAX_NESTED_LAUNCHES 64
static __thread struct { dim3 grid, block; word shared, stream; } configurations[MAX_NESTED_LAUNCHES];
static __thread unsigned depth;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, word shared, word stream) {
  configurations[depth++ % MAX_NESTED_LAUNCHES] = (typeof(*configurations)){grid, block, shared, stream};
  return 0;
}

unsigned __cudaPopCallConfiguration(dim3 *grid, dim3 *block, word *shared, word *stream) {
  typeof(*configurations) *c = &configurations[--depth % MAX_NESTED_LAUNCHES];
  *grid = c->grid, *block = c->block, *shared = c->shared, *stream = c->stream;
  return 0;
}

// This runs at exit, in a forked child too, which must not be taken for a second CUDA process.
void __cudaUnregisterFatBinary(void) {}

// Programs seed from the clock, so on a resume they must be told the same time again.
time_t time(time_t *result) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (window && owner == getpid()) now.tv_sec = forward(&(struct call){"time", 0, 0, {now.tv_sec}});
  if (result) *result = now.tv_sec;
  return now.tv_sec;
}

// NVTX 3 is only headers. They call this in the library that NVTX_INJECTION64_PATH names, to have their tables filled.
int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t)) {
  enum { CALLBACKS = 1, CORE = 1, CORE2 = 5 };
  static const struct { int module; unsigned slot; void *function; } hooks[] = {
      {CORE, 4, nvtxRangeStartEx}, {CORE, 5, nvtxRangeStartA}, {CORE, 6, nvtxRangeStartW}, {CORE, 7, nvtxRangeEnd},
      {CORE, 8, nvtxRangePushEx}, {CORE, 9, nvtxRangePushA}, {CORE, 10, nvtxRangePushW}, {CORE, 11, nvtxRangePop},
      {CORE2, 2, nvtxDomainRangeStartEx}, {CORE2, 3, nvtxDomainRangeEnd},
      {CORE2, 4, nvtxDomainRangePushEx}, {CORE2, 5, nvtxDomainRangePop},
      {CORE2, 10, nvtxDomainRegisterStringA}, {CORE2, 11, nvtxDomainRegisterStringW},
      {CORE2, 12, nvtxDomainCreateA}, {CORE2, 13, nvtxDomainCreateW}};
  const struct { size_t size; int (*get)(int, void ****, unsigned *); } *tables = export_table(CALLBACKS);
  for (size_t i = 0; tables && i < sizeof hooks / sizeof *hooks; i++) {
    void ***table;
    unsigned size;
    if (tables->get(hooks[i].module, &table, &size) && hooks[i].slot < size) *table[hooks[i].slot] = hooks[i].function;
  }
  return 1;
}
