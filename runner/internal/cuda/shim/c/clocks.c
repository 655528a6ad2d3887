// The C library's clocks. Under the tracer each reading would stop the thread, so it can open a shortcut; see shortcuts.go.
#include "shim.h"
#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/time.h>

enum { OTHER_THREADS = 1, ALL_THREADS = 2 };
static volatile struct { int64_t offset, users; } shortcuts[SHORTCUT_CLOCKS];
static __thread int is_main;
static int (*usual_clock_gettime)(clockid_t, struct timespec *);
static const int64_t SECOND = 1000000000;

int is_traced(void) {
  int saved_errno = errno, result = syscall(SYS_clock_gettime, TRACER_CLOCK, shortcuts);
  errno = saved_errno;
  return result == 0;
}

word machine_time(clockid_t clock) {
  struct timespec now;
  syscall(SYS_clock_gettime, (word)UNWATCHED_CLOCK << 32 | clock, &now);
  return now.tv_sec * SECOND + now.tv_nsec;
}

static int take_shortcut(clockid_t clock, struct timespec *now) {
  const int needed = is_main ? ALL_THREADS : OTHER_THREADS;
  if (clock < 0 || clock >= SHORTCUT_CLOCKS || shortcuts[clock].users < needed) return 0;
  int64_t offset = shortcuts[clock].offset, time = machine_time(clock) + offset;
  *now = (struct timespec){time / SECOND, time % SECOND};
  // A resume may have come in between, with another machine's clock.
  return shortcuts[clock].users >= needed && shortcuts[clock].offset == offset;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  if (take_shortcut(clock, now)) return 0;
  return usual_clock_gettime ? usual_clock_gettime(clock, now) : syscall(SYS_clock_gettime, clock, now);
}

clock_t clock(void) {
  struct timespec now;
  return clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now) ? -1 : now.tv_sec * CLOCKS_PER_SEC + now.tv_nsec / (SECOND / CLOCKS_PER_SEC);
}

// This is gettimeofday, whose declaration differs between versions of the C library.
int time_of_day(struct timeval *day, struct timezone *zone) __asm__("gettimeofday");
int time_of_day(struct timeval *day, struct timezone *zone) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (day) *day = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
  if (zone) *zone = (struct timezone){0};
  return 0;
}

static void note_main_thread(void) { is_main = 1; }

__attribute__((constructor)) static void find_clocks(void) {
  usual_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
  dlerror(); // A library that comes after the C library finds none, and the program must not find an error of ours.
  note_main_thread();
  pthread_atfork(NULL, NULL, note_main_thread);
}
