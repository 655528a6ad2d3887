// Stands in for libcudart and libcuda. It forwards each call to warpsim, and then does as it is
// told with the program's memory until the call returns. It needs no CUDA headers.
//
// CUDA's functions take integers and pointers, which the x86-64 and AArch64 conventions pass
// alike whatever their width. So one signature serves for nearly all of them, and warpsim
// ignores the arguments that are not there.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// From warpsim's own tables: the sizes, an id_NAME for each function, and the lists of them.
#include "tables.h"

typedef uint64_t word;
typedef struct { unsigned x, y, z; } dim3;

#define HIDDEN __attribute__((visibility("hidden")))
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
#define CALL(id, ...) (&(struct call){.function = id, .version = version, .args = {__VA_ARGS__}})
#define FORWARD(name) word name(WORDS) { return warpsim_forward(CALL(id_##name, a, b, c, d, e, f, g, h, i, j, k, l)); }

// These mirror layout.go.
struct call { uint16_t function; uint8_t version, posted; uint32_t thread; word size, args[12]; };
struct order { word action, address, size, rows, pitch, result, unused[2]; };
struct hello { word purpose, value; };
enum { RETURN, READ, READ_STRING, WRITE, GATHER, PRINT, ALLOCATE, FREE, MAP, FIND_FUNCTION, START_CALLBACKS, NEW_FILE };
enum { WATCH, TIME, CLAIM };
struct bell { _Atomic uint32_t rung, asleep; char unused[56]; };
struct shared {
  struct bell to_simulator, to_program;
  struct order order;
  struct { _Atomic uint32_t started, finished; word function, data, stream, takes_stream; } callback;
  word era, watched_count, watched[MAX_WATCHED][2], socket_inode;
  _Alignas(4096) char queue[QUEUE_BYTES];
  char staging[STAGING_BYTES];
};

// What the runtime library needs of the driver library, which has all the state.
word warpsim_forward(struct call *);
word warpsim_register(struct call *);
word warpsim_launch(struct call *);
time_t warpsim_time(time_t *);
void warpsim_join(void);

#ifdef DRIVER
// channel.c
HIDDEN extern struct shared *shared;
HIDDEN extern int host_memory;
HIDDEN _Noreturn void fail(const char *message);
HIDDEN void claim(word forked);
HIDDEN void disown(void);
HIDDEN word ask_time(word now);
HIDDEN void ring(void);
HIDDEN void await_order(void);
HIDDEN void watch_simulator(void);
HIDDEN void start_callbacks(void);
HIDDEN extern __thread int in_callback;
// clocks.c
HIDDEN int is_traced(void);
HIDDEN word machine_time(clockid_t); // which the tracer neither journals nor changes
// orders.c
HIDDEN word obey(void);
HIDDEN void pack(char *into, void **arguments, const uint32_t *table, word count);
HIDDEN extern struct layout { word count, size; uint32_t *table; } gathered;
// driver.c
HIDDEN extern void *const driver_functions[];
// calls.c
HIDDEN word annotate(struct call *);
#endif
