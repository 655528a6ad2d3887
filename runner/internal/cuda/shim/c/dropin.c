// Goes where GPGPU-Sim's libcudart would, under every name that a program may ask for. Before the
// program's main begins, it turns the process into warpsim, which starts the program again as usual.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

// Defines WARPSIM, BUILD and FUNCTIONS(F).
#include "dropin.h"

// Accel-Sim's scripts look for this pattern, to name the build in their results.
const char warpsim_build[] = "gpgpu-sim_git-commit-" BUILD;

static void too_late(void) {
  fputs("warpsim: this program loads CUDA only after it has started; run it with `warpsim gpgpusim -- PROGRAM ARGS...`\n", stderr);
  _exit(2);
}

// The loader wants them all before it runs any constructor.
#define DEFINE(name) void name(void) __attribute__((alias("too_late")));
FUNCTIONS(DEFINE)

__attribute__((constructor)) static void become_warpsim(int count, char **arguments) {
  // A library that is being opened is not yet among the program's own.
  if (getenv("WARPSIM_CHANNEL") || count < 1 || !dlsym(dlopen(NULL, RTLD_LAZY), "warpsim_build")) return;
  char *program = (char *)getauxval(AT_EXECFN), **line = calloc(count + 4, sizeof *line);
  if (line && (strchr(program, '/') || asprintf(&program, "./%s", program) > 0)) {
    memcpy(line, (char *[]){WARPSIM, "gpgpusim", "--", program}, 4 * sizeof *line);
    memcpy(line + 4, arguments + 1, (count - 1) * sizeof *line);
    execv(WARPSIM, line);
  }
  fprintf(stderr, "warpsim: cannot start %s: %m; if it has moved, run `warpsim dropin` again\n", WARPSIM);
  _exit(1);
}
