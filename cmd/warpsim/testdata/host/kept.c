// The program whose stopped run each release keeps. From its fourth step on it has a socket, and cannot be saved.
#include "field.h"
#include <pthread.h>
#include <sys/socket.h>

static void *wait_for(void *lock) { return pthread_mutex_lock(lock) ? NULL : lock; }

int main(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_t thread;
  unsigned *managed;
  int ends[2];
  FILE *log = fopen("steps.log", "w");
  start_field(getpid());
  OK(pthread_mutex_lock(&lock) || pthread_create(&thread, NULL, wait_for, &lock) || cuMemAllocManaged(&managed, 4 * CELLS, 1));
  for (int step = 0; step < 6; step++) {
    if (step == 3) OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    managed[0] = step;
    launch((word)managed, 1);
    step_field(1e9 * seconds(CLOCK_THREAD_CPUTIME_ID));
    OK(cuCtxSynchronize());
    fprintf(log, "%u\n", managed[0]), fflush(log);
  }
  OK(pthread_mutex_unlock(&lock) || pthread_join(thread, NULL));
  puts("PASS");
}
