// Passing calls on. Most wait for their answer. Registrations, and launches like one that
// has succeeded, are only posted: they join a queue, which the next call that waits empties.
#include "shim.h"
#include <sys/syscall.h>

enum { NOT_PERMITTED = 800, REMEMBERED = 1024 };
// The arguments of a launch, in the order in which warpsim takes them.
enum { KERNEL, GRID, BLOCK = GRID + 3, SHARED = BLOCK + 3, STREAM, ARGUMENTS, EXTRA };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static word queued, threads, joined, forked, traced;
static __thread uint32_t thread;
static __thread volatile int inside;

// A process that only registers its kernels needs no device yet, so they wait here.
static struct call *early;
static word early_count;

static struct launch { struct call call; word era; struct layout layout; } remembered[REMEMBERED];

static void enqueue(const struct call *call) {
  memcpy(shared->queue + queued, call, sizeof *call);
  queued += sizeof *call + (call->size + 7) / 8 * 8;
  ring();
}

static word exchange(const struct call *call) {
  enqueue(call);
  queued = 0;
  return obey();
}

// One place is always left for a call that waits.
static int has_room(word size) { return queued + size + 8 + 2 * sizeof(struct call) <= QUEUE_BYTES; }

static void post(struct call *call) {
  if ((call->posted = has_room(call->size))) enqueue(call);
  else exchange(call);
}

static int enter(struct call *call) {
  int saved_errno = errno;
  inside = 1;
  pthread_mutex_lock(&lock);
  if (!shared) {
    claim(forked);
    for (word i = 0; i < early_count; i++) post(&early[i]);
    free(early), early = NULL, early_count = 0;
  }
  call->thread = thread = thread ? thread : ++threads;
  return saved_errno;
}

static word leave(int saved_errno, word result) {
  pthread_mutex_unlock(&lock);
  inside = 0, errno = saved_errno;
  return result;
}

word warpsim_forward(struct call *call) {
  if (in_callback) return NOT_PERMITTED;
  int saved_errno = enter(call);
  return leave(saved_errno, exchange(call));
}

// An annotation from a callback or a forked child marks nothing on the device.
word annotate(struct call *call) { return in_callback || forked ? 0 : warpsim_forward(call); }

word warpsim_register(struct call *call) {
  int saved_errno = errno;
  pthread_mutex_lock(&lock);
  if (shared) {
    // A library that has been closed may have had a kernel at the same address.
    if (call->function == id___cudaRegisterFatBinary) for (word i = 0; i < REMEMBERED; i++) remembered[i].era = 0;
    post(call);
  } else {
    if ((early_count & (early_count + 1)) == 0 && !(early = realloc(early, 2 * (early_count + 1) * sizeof *call)))
      fail("this process is out of memory");
    early[early_count++] = *call;
  }
  return leave(saved_errno, call->args[0]);
}

static int is_like(const struct launch *known, const struct call *call) {
  const word *now = call->args, *then = known->call.args;
  return shared->era && known->era == shared->era && known->call.function == call->function && now[KERNEL] == then[KERNEL] &&
         !memcmp(now + BLOCK, then + BLOCK, (ARGUMENTS - BLOCK) * sizeof *now) && (now[ARGUMENTS] || !known->layout.count) &&
         !now[EXTRA] && now[GRID] - 1 < INT32_MAX && now[GRID + 1] - 1 < UINT16_MAX && now[GRID + 2] - 1 < UINT16_MAX;
}

// warpsim has to see host memory that a kernel is given before the program goes on to change it.
static int points_to_watched(const word *words, word count) {
  for (word w = 0; w < shared->watched_count; w++)
    for (word i = 0; i < count; i++)
      if (words[i] - shared->watched[w][0] < shared->watched[w][1]) return 1;
  return 0;
}

static int post_launch(struct call call, const struct layout *layout) {
  if (!has_room(layout->size)) return 0;
  char *params = shared->queue + queued + sizeof call;
  memset(params, 0, layout->size);
  pack(params, (void **)call.args[ARGUMENTS], layout->table, layout->count);
  if (points_to_watched((word *)params, layout->size / 8)) return 0;
  call.size = layout->size;
  post(&call);
  return 1;
}

word warpsim_launch(struct call *call) {
  if (in_callback) return NOT_PERMITTED;
  int saved_errno = enter(call);
  word hash = call->args[KERNEL];
  for (int i = BLOCK; i < ARGUMENTS; i++) hash = (hash + call->args[i]) * 0x9e3779b97f4a7c15;
  struct launch *known = &remembered[(hash >> 32) % REMEMBERED];
  if (is_like(known, call) && post_launch(*call, &known->layout)) return leave(saved_errno, 0);
  free(gathered.table), gathered.table = NULL;
  word status = exchange(call);
  if (status == 0 && gathered.table) {
    free(known->layout.table);
    *known = (struct launch){*call, shared->era, gathered};
    gathered.table = NULL;
  }
  return leave(saved_errno, status);
}

// Programs seed from the clock, so on a resume they must be told the same time again. Threads
// that do not use CUDA, such as those of MPI, ask at no fixed point, and are left out.
// A tracer journals all the clocks itself.
time_t warpsim_time(time_t *result) {
  const int version = 0;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  int saved_errno = errno;
  if (!traced && (joined || shared) && !forked && !inside && !in_callback && (thread || syscall(SYS_gettid) == getpid()))
    now.tv_sec = shared ? warpsim_forward(CALL(id_time, now.tv_sec)) : ask_time(now.tv_sec);
  errno = saved_errno;
  if (result) *result = now.tv_sec;
  return now.tv_sec;
}

static void after_fork(void) {
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  forked |= shared != NULL;
  queued = 0;
  disown();
}

__attribute__((constructor)) static void prepare(void) {
  traced = is_traced();
  pthread_atfork(NULL, NULL, after_fork);
}

// The library is preloaded into scripts and their tools too. This is called in those that turn out to use CUDA.
void warpsim_join(void) {
  if (__atomic_exchange_n(&joined, 1, __ATOMIC_SEQ_CST)) return;
  if (getenv("WARPSIM_LINE_BUFFERED")) setvbuf(stdout, NULL, _IOLBF, 0);
  if (!is_traced()) watch_simulator(); // A tracer's end is that of all its processes.
}
