// What warpsim can have done in the middle of a call.
#include "shim.h"
#include <sys/mman.h>

struct layout gathered;

// The table has the offset and the size of each argument.
void pack(char *into, void **arguments, const uint32_t *table, word count) {
  for (word i = 0; i < count; i++) memcpy(into + table[2 * i], arguments[i], table[2 * i + 1]);
}

// The staging buffer has a table, and the arguments go after it. The table is kept, for later launches of the kernel.
static void gather(const struct order *o) {
  word table_bytes = 2 * sizeof *gathered.table * o->rows;
  gathered = (struct layout){o->rows, o->size, realloc(gathered.table, table_bytes + 1)};
  if (!gathered.table) fail("this process is out of memory");
  memcpy(gathered.table, shared->staging, table_bytes);
  pack(shared->staging + table_bytes, (void **)o->address, gathered.table, gathered.count);
}

// The staging buffer has a call's results: for each an address, a size and the bytes.
static void deliver(word size) {
  for (char *at = shared->staging; at < shared->staging + size;) {
    word place[2];
    memcpy(place, at, sizeof place);
    memcpy((void *)place[0], at + sizeof place, place[1]);
    at += sizeof place + place[1];
  }
}

word obey(void) {
  for (struct order *o = &shared->order;; ring()) {
    await_order();
    char *address = (char *)o->address, *staging = shared->staging;
    switch (o->action) {
    case READ: for (word i = 0; i < o->rows; i++) memcpy(staging + i * o->size, address + i * o->pitch, o->size); break;
    case WRITE: for (word i = 0; i < o->rows; i++) memcpy(address + i * o->pitch, staging + i * o->size, o->size); break;
    case READ_STRING: memcpy(staging, address, o->result = strnlen(address, STAGING_BYTES)); break;
    case GATHER: gather(o); break;
    case PRINT: fwrite(staging, 1, o->size, stdout), fflush(stdout); break;
    case ALLOCATE: if (posix_memalign((void **)&o->result, 512, o->size)) o->result = 0; break;
    case FREE: free(address); break;
    case MAP: o->result = mmap(address, o->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, host_memory, o->pitch) == address; break;
    case FIND_FUNCTION: o->result = (word)driver_functions[o->size]; break;
    case START_CALLBACKS: start_callbacks(); break;
    case NEW_FILE: o->result = memfd_create(staging, 0); break;
    default: deliver(o->size); return o->result;
    }
  }
}
