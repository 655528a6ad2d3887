// Redirects functions that no preloaded library can replace, because their callers do not find them through the
// dynamic loader's search: those of the static runtime, and those of NVRTC and nvJitLink, which programs open by hand.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tables.h"

// A function's first instructions are overwritten with a jump. Compilers align functions so that the shortest has room.
enum { JUMP_BYTES = 16 };

struct symbols {
  const ElfW(Sym) *list;
  size_t count;
  const char *names;
  size_t names_size;
  uintptr_t load_address;
};

static void write_code(char *start, const void *code, size_t code_size) {
  char *page = (char *)((uintptr_t)start & -(uintptr_t)getpagesize());
  size_t size = start + code_size - page;
  if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC)) return;
  memcpy(start, code, code_size);
  mprotect(page, size, PROT_READ | PROT_EXEC);
  __builtin___clear_cache(start, start + code_size);
}

static void write_jump(const struct symbols *symbols, const ElfW(Sym) *from, void *to) {
  if (from->st_size < JUMP_BYTES && from->st_value % JUMP_BYTES != 0) return;
#if defined(__x86_64__)
  struct __attribute__((packed)) { uint8_t code[6]; void *target; } jump = {{0xff, 0x25}, to}; // jmp *0(%rip)
#else
  struct { uint32_t code[2]; void *target; } jump = {{0x58000050, 0xd61f0200}, to}; // ldr x16, 8; br x16
#endif
  write_code((char *)(symbols->load_address + from->st_value), &jump, sizeof jump);
}

// Returns the name of a function that the object defines, and for any other symbol an empty string.
static const char *function_name(const struct symbols *symbols, const ElfW(Sym) *symbol) {
  int is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
  return is_function && symbol->st_name < symbols->names_size ? symbols->names + symbol->st_name : "";
}

static const ElfW(Sym) *find(const struct symbols *symbols, const char *name) {
  for (size_t i = 0; i < symbols->count; i++)
    if (!strcmp(function_name(symbols, &symbols->list[i]), name)) return &symbols->list[i];
  return NULL;
}

// Opens one of warpsim's libraries, which lie beside this one.
static void *open_own(const char *name) {
  Dl_info own;
  char path[4096];
  if (!dladdr(open_own, &own) || !strrchr(own.dli_fname, '/')) return NULL;
  snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(own.dli_fname, '/') - own.dli_fname), own.dli_fname, name);
  return dlopen(path, RTLD_LAZY);
}

// Sends each function of a static runtime, and of the static libraries that have stand-ins, to warpsim's of the same
// name. One of CUDA 11 or older is left alone, and is refused when it asks for the driver's private functions.
static void redirect_static_runtime(const struct symbols *symbols) {
  if (!find(symbols, "cudaGetExportTable") || find(symbols, "warpsim_runtime")) return;
  void *runtime = NULL;
  if (find(symbols, "cudaGetDeviceProperties_v2")) runtime = open_own("libcudart.so.12");
  else if (find(symbols, "__cudaGetKernel")) runtime = open_own("libcudart.so.13");
  if (!runtime) return;
  void *stand_ins = open_own(STAND_INS);
  for (size_t i = 0; i < symbols->count; i++) {
    const char *name = function_name(symbols, &symbols->list[i]);
    void *ours = NULL;
    if (!strncmp(name, "cuda", 4) || !strncmp(name, "__cuda", 6)) ours = dlsym(runtime, name);
    else if (stand_ins && (!strncmp(name, "cublas", 6) || !strncmp(name, "cufft", 5) || !strncmp(name, "curand", 6))) ours = dlsym(stand_ins, name);
    if (ours) write_jump(symbols, &symbols->list[i], ours);
  }
  dlerror(); // The program must not find an error of ours.
}

// Gives PTX to a caller of NVRTC that asks for machine code. The driver's loading functions take either.
static void redirect_compiler(const struct symbols *symbols) {
  static const char *const pairs[][2] = {{"nvrtcGetCUBIN", "nvrtcGetPTX"}, {"nvrtcGetCUBINSize", "nvrtcGetPTXSize"}};
  for (int i = 0; i < 2; i++) {
    const ElfW(Sym) *from = find(symbols, pairs[i][0]);
    const ElfW(Sym) *to = from ? find(symbols, pairs[i][1]) : NULL;
    if (to) write_jump(symbols, from, (void *)(symbols->load_address + to->st_value));
  }
}

// nvJitLinkCreate, and the instructions that the jump has replaced.
static struct { char *start, code[JUMP_BYTES]; pthread_mutex_t lock; } linker = {.lock = PTHREAD_MUTEX_INITIALIZER};

// With line information, the cubin that nvJitLink makes carries its PTX. The jump is taken out for the time of the real call.
static int create_linker(void *handle, uint32_t count, const char **options) {
  const char *more[count + 1];
  char jump[JUMP_BYTES];
  memcpy(more, options, count * sizeof *options);
  more[count] = "-lineinfo";
  pthread_mutex_lock(&linker.lock);
  memcpy(jump, linker.start, JUMP_BYTES);
  write_code(linker.start, linker.code, JUMP_BYTES);
  int result = ((int (*)(void *, uint32_t, const char **))linker.start)(handle, count + 1, more);
  write_code(linker.start, jump, JUMP_BYTES);
  pthread_mutex_unlock(&linker.lock);
  return result;
}

// The function has a name for each version of the toolkit. Only a process's first copy of the library is redirected.
static void redirect_linker(const struct symbols *symbols) {
  static const char prefix[] = "__nvJitLinkCreate_";
  if (linker.start) return;
  for (size_t i = 0; i < symbols->count; i++) {
    const char *name = function_name(symbols, &symbols->list[i]);
    if (strncmp(name, prefix, sizeof prefix - 1) && strcmp(name, "nvJitLinkCreate")) continue;
    if (!linker.start) {
      linker.start = (char *)(symbols->load_address + symbols->list[i].st_value);
      memcpy(linker.code, linker.start, JUMP_BYTES);
    }
    write_jump(symbols, &symbols->list[i], create_linker);
  }
}

static int is_inside(const ElfW(Shdr) *section, size_t file_size) {
  return section->sh_offset <= file_size && section->sh_size <= file_size - section->sh_offset;
}

static void redirect_file(const char *file, size_t size, uintptr_t load_address, int is_compiler) {
  const ElfW(Ehdr) *header = (const void *)file;
  if (size < sizeof *header || header->e_shoff > size || header->e_shnum * sizeof(ElfW(Shdr)) > size - header->e_shoff) return;
  const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
  for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != (is_compiler ? SHT_DYNSYM : SHT_SYMTAB) || table->sh_link >= header->e_shnum) continue;
    const ElfW(Shdr) *names = &sections[table->sh_link];
    if (!is_inside(table, size) || !is_inside(names, size)) continue;
    struct symbols symbols = {(const void *)(file + table->sh_offset), table->sh_size / sizeof(ElfW(Sym)), file + names->sh_offset, names->sh_size, load_address};
    if (!is_compiler) redirect_static_runtime(&symbols);
    redirect_compiler(&symbols);
    redirect_linker(&symbols);
  }
}

static void redirect_object(const struct link_map *object) {
  struct stat status;
  int descriptor = open(*object->l_name ? object->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  char *file = fstat(descriptor, &status) ? MAP_FAILED : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (file == MAP_FAILED) return;
  redirect_file(file, status.st_size, object->l_addr, strstr(object->l_name, "libnvrtc") || strstr(object->l_name, "libnvJitLink"));
  munmap(file, status.st_size);
}

// The start-up code of every executable and library calls this, if it exists, before that object's constructors run.
// It is meant for profilers. It is the one moment at which a library that dlopen loads has not yet registered its kernels.
void __gmon_start__(void) {
  Dl_info caller;
  struct link_map *object;
  if (dladdr1(__builtin_return_address(0), &caller, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name) redirect_object(object);
}

// The executable may have a __gmon_start__ of its own, as with -pg, so it is dealt with here.
__attribute__((constructor)) static void redirect_executable(void) { redirect_object(_r_debug.r_map); }
