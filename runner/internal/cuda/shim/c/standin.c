// The functions of cuBLAS, cuBLASLt, cuFFT, cuRAND and NVML. Each passes on its name and its arguments.
#include "shim.h"

static const int version = 0;

// This mirrors standin.Record.
struct record { char name[64]; word reals[2], integers[24]; };

// There are over a thousand functions, with up to 23 arguments. In C they would take a second to compile.
// Each puts the address of its name in a scratch register, and `enter` saves the registers that carry arguments.
#if defined(__x86_64__)
enum { INTEGER_REGISTERS = 6 };
#define LOAD_NAME_AND_ENTER "lea 1f(%rip), %r11; jmp enter"
__asm__(".text; enter: .cfi_startproc; sub $72, %rsp; .cfi_adjust_cfa_offset 72; movsd %xmm0, (%rsp); movsd %xmm1, 8(%rsp);"
        "mov %rdi, 16(%rsp); mov %rsi, 24(%rsp); mov %rdx, 32(%rsp); mov %rcx, 40(%rsp); mov %r8, 48(%rsp); mov %r9, 56(%rsp);"
        "mov %r11, %rdi; mov %rsp, %rsi; lea 80(%rsp), %rdx; call pass_on; add $72, %rsp; ret; .cfi_endproc");
#else
enum { INTEGER_REGISTERS = 8 };
#define LOAD_NAME_AND_ENTER "adr x9, 1f; b enter"
__asm__(".text; .p2align 2; enter: stp x29, x30, [sp, #-96]!; mov x29, sp; stp d0, d1, [sp, #16];"
        "stp x0, x1, [sp, #32]; stp x2, x3, [sp, #48]; stp x4, x5, [sp, #64]; stp x6, x7, [sp, #80];"
        "mov x0, x9; add x1, sp, #16; add x2, sp, #96; bl pass_on; ldp x29, x30, [sp], #96; ret");
#endif

#define DEFINE(name) \
  __asm__(".text; .p2align 4; .globl " #name "; .type " #name ", %function; " #name ": " LOAD_NAME_AND_ENTER "; 1: .asciz \"" #name "\"; .p2align 4");
STAND_IN_FUNCTIONS(DEFINE)

HIDDEN word pass_on(const char *name, const word *registers, const word *stack) {
  struct record record = {.reals = {registers[0], registers[1]}};
  strncpy(record.name, name, sizeof record.name - 1);
  memcpy(record.integers, registers + 2, INTEGER_REGISTERS * sizeof(word));
  memcpy(record.integers + INTEGER_REGISTERS, stack, sizeof record.integers - INTEGER_REGISTERS * sizeof(word));
  warpsim_join();
  return warpsim_forward(CALL(id_standIn, (word)&record));
}
