// The host's share of each step is an OpenMP loop.
#include "field.h"

int main(int argc, char **argv) {
  enum { TERMS = 20000000 };
  start_field(1);
  for (int step = 0; step < atoi(argv[1]); step++) {
    word sum = 0;
#pragma omp parallel for num_threads(3) reduction(+ : sum) schedule(dynamic, 100000)
    for (word i = 0; i < TERMS; i++) sum += *(volatile word *)&i;
    CHECK(sum == (word)TERMS * (TERMS - 1) / 2);
    append("energy.log", step, step_field(step));
    printf("step %d\n", step), fflush(stdout);
  }
  puts("PASS");
}
