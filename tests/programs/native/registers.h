// Runs a piece of code from a chosen state of every general register, and keeps the state that it
// leaves. The piece ends with a jump to `leave_piece`.
#pragma once

#include <stdint.h>

// The registers are in the order of a signal's context, so REG_RAX and its kin index them.
struct State {
  uint64_t registers[16];
  uint64_t flags;
  uint64_t vectors[32];
};

enum { kArithmeticFlags = 0x8d5 };

struct State state_before, state_after;
const void* piece;
void run_piece(void);
extern const char leave_piece[];

__asm__(
    ".macro move_state name, loads\n"
    ".set place, 0\n"
    ".irp r, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp\n"
    ".if \\loads; mov \\name+place(%rip), %\\r; .else; mov %\\r, \\name+place(%rip); .endif\n"
    ".set place, place+8\n"
    ".endr\n"
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
    ".if \\loads; movups \\name+136+16*\\n(%rip), %xmm\\n\n"
    ".else; movups %xmm\\n, \\name+136+16*\\n(%rip); .endif\n"
    ".endr\n"
    ".endm\n"
    ".lcomm held_stack, 8\n"
    ".pushsection .text\n"
    "run_piece: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, held_stack(%rip); push state_before+128(%rip); popf\n"
    "move_state state_before, 1\n"
    "jmp *piece(%rip)\n"
    "leave_piece: move_state state_after, 0\n"
    "mov held_stack(%rip), %rsp; pushf; pop state_after+128(%rip); push $0; popf\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n"
    ".popsection");
