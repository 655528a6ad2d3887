// A solver with the habits of many real ones. It checks what a resume could have disturbed, and prints a line for each step.
#include "field.h"
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { LARGE = 3 << 20 }; // words: enough to be saved from a copy

static void write_files(int step, unsigned value) {
  static FILE *stream, *scratch;
  static unsigned *mapped;
  static int table;
  char name[64], text[64];
  if (step == 0) {
    OK(mkdir("results", 0777) || mkdir("results/old", 0777));
    CHECK((stream = fopen("results/stream.txt", "w")) && (scratch = tmpfile()) && (table = open("table.bin", O_RDWR | O_CREAT | O_EXCL, 0666)) >= 0);
    OK(ftruncate(table, 8192) || flock(table, LOCK_EX));
    CHECK((mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, table, 4096)) != MAP_FAILED);
  }
  append("energy.log", step, value);
  fprintf(stream, "%u\n", value), fflush(stream);
  mapped[step % 3] += value;
  unsigned count;
  CHECK(pread(table, &count, 4, 0) == 4 && count++ == step && pwrite(table, &count, 4, 0) == 4);
  CHECK(ftell(scratch) == 4 * step && fwrite(&step, 4, 1, scratch) == 1 && !fflush(scratch));
  CHECK(pread(fileno(scratch), &count, 4, step / 2 * 4) == 4 && count == step / 2);

  FILE *restart = fopen("restart.txt", "r");
  CHECK(restart && fscanf(restart, "%u", &count) == 1 && count == step && !fclose(restart));
  CHECK((restart = fopen("restart.new", "w")) && fprintf(restart, "%d\n", step + 1) && !fclose(restart) && !rename("restart.new", "restart.txt"));

  OK(mkdir("making", 0777));
  append("making/dump", step, value);
  sprintf(name, "results/%d", step), OK(rename("making", name));
  if (step >= 2) sprintf(name, "results/%d/dump", step - 2), sprintf(text, "results/%d", step - 2), OK(unlink(name) || rmdir(text));
  sprintf(text, "%d", step), unlink("results/latest"), OK(symlink(text, "results/latest"));
}

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed;
static volatile sig_atomic_t pokes, alarms;
static int asked, answered;

static void on_signal(int signal) { signal == SIGALRM ? alarms++ : pokes++; }

static void *work(void *unused) {
  static __thread int own;
  pthread_mutex_lock(&lock);
  while (asked >= 0) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until), until.tv_sec++;
    if (own == asked) pthread_cond_timedwait(&changed, &lock, &until);
    else answered = ++own, pthread_cond_broadcast(&changed);
  }
  pthread_mutex_unlock(&lock);
  return &own;
}

static void *square(void *number) { return (void *)((word)number * (word)number); }

static void use_threads(int step, int is_last) {
  static pthread_t worker;
  if (step == 0) {
    pthread_condattr_t steady;
    OK(pthread_condattr_init(&steady) || pthread_condattr_setclock(&steady, CLOCK_MONOTONIC) || pthread_cond_init(&changed, &steady));
    OK(pthread_create(&worker, NULL, work, NULL));
  }
  cpu_set_t cpus;
  OK(pthread_kill(worker, SIGWINCH) || pthread_getaffinity_np(worker, sizeof cpus, &cpus) || pthread_setname_np(worker, "worker"));
  pthread_mutex_lock(&lock);
  for (asked++, pthread_cond_broadcast(&changed); answered != asked;) pthread_cond_wait(&changed, &lock);
  if (is_last) asked = -1, pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  while (pokes <= step) sched_yield();
  if (is_last) OK(pthread_join(worker, NULL));

  pthread_t brief;
  void *result;
  OK(pthread_create(&brief, NULL, square, (void *)(word)step) || pthread_join(brief, &result));
  CHECK((word)result == step * step);
}

// The child of one step is waited for in the next, and another is talked to throughout.
static void use_processes(int step, int is_last) {
  static pid_t last;
  static FILE *sorter;
  int status;
  if (step > 0) CHECK(waitpid(last, &status, 0) == last && WEXITSTATUS(status) == step - 1);
  else CHECK(sorter = popen("sort -rn > sorted.txt", "w"));
  pid_t self = getpid();
  if ((last = fork()) == 0) _exit(getppid() == self ? step : 255);
  fprintf(sorter, "%d\n", step), fflush(sorter);
  if (is_last) OK(pclose(sorter));
}

static unsigned recurse(int depth) {
  volatile unsigned frame[256] = {depth};
  return depth ? recurse(depth - 1) + frame[0] : 0;
}

static void use_memory(int step) {
  static unsigned *large, *managed, *pinned, *shared, *heap[256];
  if (step == 0) {
    OK(cuMemAllocManaged(&managed, 1 << 20, 1) || cuMemAllocHost_v2(&pinned, 4 * CELLS));
    CHECK((shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) != MAP_FAILED && (large = malloc(4 * LARGE)));
    for (int i = 0; i < LARGE; i++) large[i] = i * 2654435761u;
  }
  for (int i = 0; i < LARGE; i += 40001) CHECK(large[i]++ == i * 2654435761u + step);
  *(heap[step] = malloc(100000)) = step;
  CHECK(*heap[step / 2] == step / 2 && (*shared)++ == step && recurse(step % 40 * 50) == step % 40 * 25 * (step % 40 * 50 + 1));
  managed[1] = step, managed[100000] = step % 2;
  launch((word)managed, 1);
  managed[2000] += 2;
  OK(cuCtxSynchronize() || cuMemcpyDtoH_v2(pinned, field, 4 * CELLS) || memcmp(pinned, expected, 4 * CELLS));
  CHECK(managed[1] == 33 * step + 1 && managed[2000] == 2 * step + 2 && managed[100000] == step % 2);
}

static void use_time(void) {
  static double wall, work;
  CHECK(seconds(CLOCK_MONOTONIC) >= wall && seconds(CLOCK_PROCESS_CPUTIME_ID) >= work);
  int before = alarms;
  OK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 8000}, NULL));
  for (struct timespec left = {0, 15000000}; nanosleep(&left, &left);) CHECK(errno == EINTR);
  for (clock_t end = clock() + CLOCKS_PER_SEC / 200; clock() < end || alarms == before;) {}
  wall = seconds(CLOCK_MONOTONIC), work = seconds(CLOCK_PROCESS_CPUTIME_ID);
}

int main(int argc, char **argv) {
  const int steps = atoi(argv[1]), id = getpid();
  unsigned seed, given;
  CHECK(getrandom(&seed, sizeof seed, 0) == sizeof seed);
  start_field(seed);
  signal(SIGWINCH, on_signal), signal(SIGALRM, on_signal);
  fesetround(FE_UPWARD), umask(027), setvbuf(stdin, NULL, _IONBF, 0);
  for (int step = 0; step < steps; step++) {
    CHECK(scanf("%u", &given) == 1 && given == step + 1);
    step_field(given);
    write_files(step, given * 2654435761u);
    use_threads(step, step == steps - 1);
    use_processes(step, step == steps - 1);
    use_memory(step);
    use_time();
    CHECK(getpid() == id && fegetround() == FE_UPWARD && umask(027) == 027);
    printf("step %d\n", step), fflush(stdout);
  }
  puts("PASS");
}
