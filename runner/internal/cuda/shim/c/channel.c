// Reaching warpsim, and waiting for it. Messages pass through shared memory; the socket wakes
// a side that has gone to sleep, and tells it when the other has died.
#include "shim.h"
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

struct shared *shared;
int host_memory = -1;
__thread int in_callback;
static int channel = -1;
static uint32_t orders_seen;
static struct sockaddr_un simulator = {AF_UNIX};

void fail(const char *message) {
  fprintf(stderr, "warpsim: %s\n", message);
  _exit(1);
}

// Returns a socket to warpsim, or -1. Its name is kept, since a program may clear its environment.
static int dial(word purpose, word value) {
  char *name = simulator.sun_path + 1;
  if (!*name && getenv("WARPSIM_CHANNEL")) strncpy(name, getenv("WARPSIM_CHANNEL"), sizeof simulator.sun_path - 2);
  int s = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (TEMP_FAILURE_RETRY(connect(s, (void *)&simulator, offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name))) == 0 &&
      TEMP_FAILURE_RETRY(send(s, &(struct hello){purpose, value}, sizeof(struct hello), MSG_NOSIGNAL)) > 0)
    return s;
  close(s);
  return -1;
}

word ask_time(word now) {
  int s = dial(TIME, now);
  if (s >= 0) TEMP_FAILURE_RETRY(recv(s, &now, sizeof now, 0)), close(s);
  return now;
}

// Asks warpsim for a device.
void claim(word forked) {
  syscall(SYS_clock_gettime, CONNECTING_CLOCK, 1l);
  if ((channel = dial(CLAIM, forked)) < 0)
    fail("this process cannot reach the simulator; start it with `warpsim run -- PROGRAM`, and pass its environment on to it");
  int files[2];
  union { struct cmsghdr header; char bytes[CMSG_SPACE(sizeof files)]; } rights;
  char byte;
  struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
  if (TEMP_FAILURE_RETRY(recvmsg(channel, &message, MSG_CMSG_CLOEXEC)) <= 0 || !CMSG_FIRSTHDR(&message)) _exit(1);
  memcpy(files, CMSG_DATA(&rights.header), sizeof files);
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, files[0], 0);
  if (shared == MAP_FAILED) fail("this process cannot map the memory that it shares with the simulator");
  struct stat socket;
  if (fstat(channel, &socket) == 0) shared->socket_inode = socket.st_ino;
  close(files[0]);
  host_memory = files[1];
  syscall(SYS_clock_gettime, CONNECTING_CLOCK, 0l);
}

// A forked child must not keep the socket open, or speak on it.
void disown(void) {
  if (shared) close(channel), close(host_memory);
  shared = NULL, orders_seen = 0;
}

static void wake(void) { send(channel, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

void ring(void) {
  shared->to_simulator.rung++;
  if (atomic_exchange(&shared->to_simulator.asleep, 0)) wake();
}

static word nanoseconds(void) { return machine_time(CLOCK_MONOTONIC); }

// This is the twin of Link.await, which explains the spinning.
void await_order(void) {
  static word spun_at, rest; // After a resume the clock may be another machine's, and earlier.
  struct bell *bell = &shared->to_program;
  word began = nanoseconds(), spent = 0;
  for (; began - spun_at > rest && bell->rung == orders_seen && spent < SPIN_LIMIT_NS; spent = nanoseconds() - began) sched_yield();
  if (spent >= SPIN_LIMIT_NS) spun_at = began, rest = SPIN_PENALTY * spent;
  while (bell->rung == orders_seen) {
    char byte;
    bell->asleep = 1;
    if (bell->rung == orders_seen && TEMP_FAILURE_RETRY(recv(channel, &byte, 1, 0)) <= 0) _exit(1);
    bell->asleep = 0;
  }
  orders_seen++;
}

// The program's signals are not for these threads.
static void start_thread(void *(*function)(void *), void *argument) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_create(&thread, NULL, function, argument)) fail("this process cannot start a thread");
  pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void *die_with(void *socket) {
  struct pollfd simulator = {(intptr_t)socket, POLLIN};
  if (TEMP_FAILURE_RETRY(poll(&simulator, 1, -1)) > 0 && simulator.revents & POLLHUP) kill(getpid(), SIGKILL);
  return NULL;
}

// Ends this process when warpsim ends, even if a script started it and it is busy with something else.
void watch_simulator(void) {
  intptr_t s = dial(WATCH, 0);
  if (s >= 0) start_thread(die_with, (void *)s);
}

static void *run_callbacks(void *unused) {
  typeof(shared->callback) *c = &shared->callback;
  for (in_callback = 1;; c->finished++, wake()) {
    while (c->started == c->finished) syscall(SYS_futex, &c->started, FUTEX_WAIT, c->finished, NULL);
    if (c->takes_stream) ((void (*)(word, int, word))c->function)(c->stream, 0, c->data);
    else ((void (*)(word))c->function)(c->data);
  }
  return unused;
}

void start_callbacks(void) { start_thread(run_callbacks, NULL); }
