// step PROGRAM TRACE COMPRESSES_RETURNS SYNC_BYTES
// Single-steps a program, prints each instruction's address, and writes Intel PT of them with
// libipt's encoder. It shares nothing with footfall's own encoder.
#include <Zydis/Zydis.h>
#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static uint8_t trace[1 << 20];
static struct pt_encoder* encoder;
static struct pt_packet_tnt outcomes;
static uint64_t returns[64];
static int return_count;

static void put(struct pt_packet packet) {
  const struct pt_packet waiting = {
      outcomes.bit_size > 6 ? ppt_tnt_64 : ppt_tnt_8, 0, {.tnt = outcomes}};
  if (outcomes.bit_size > 0) pt_enc_next(encoder, &waiting);
  outcomes = (struct pt_packet_tnt){0, 0};
  if (pt_enc_next(encoder, &packet) < 0) abort();
}

static void put_kind(enum pt_packet_type type, uint64_t address) {
  put((struct pt_packet){
      type, 0, {.ip = {address != 0 ? pt_ipc_sext_48 : pt_ipc_suppressed, address}}});
}

static void put_outcome(int is_taken) {
  if (outcomes.bit_size == 20) put_kind(ppt_pad, 0);
  outcomes = (struct pt_packet_tnt){outcomes.bit_size + 1, outcomes.payload << 1 | is_taken};
}

static uint64_t written(void) {
  uint64_t offset = 0;
  pt_enc_get_offset(encoder, &offset);
  return offset;
}

static void synchronise(uint64_t address, uint64_t ticks) {
  put_kind(ppt_psb, 0);
  put((struct pt_packet){ppt_tsc, 0, {.tsc = {ticks}}});
  if (address == 0) put_kind(ppt_psbend, 0);
  put((struct pt_packet){
      ppt_mode, 0, {.mode = {pt_mol_exec, {.exec = pt_set_exec_mode(ptem_64bit)}}}});
  if (address != 0) put_kind(ppt_fup, address);
  if (address != 0) put_kind(ppt_psbend, 0);
  return_count = 0;
}

static void encode(const ZydisDecodedInstruction* last, uint64_t end, uint64_t next,
                   int compresses) {
  const ZydisInstructionCategory kind = last->meta.category;
  if (kind == ZYDIS_CATEGORY_CALL && compresses) {
    return_count %= 64;
    returns[return_count++] = end;
  }
  if (kind == ZYDIS_CATEGORY_COND_BR) {
    put_outcome(next != end);
  } else if (kind == ZYDIS_CATEGORY_RET && return_count > 0 && returns[--return_count] == next) {
    put_outcome(1);
  } else if (kind == ZYDIS_CATEGORY_SYSCALL) {
    put_kind(ppt_tip_pgd, 0);
    if (next != 0) put_kind(ppt_tip_pge, next);
  } else if (kind == ZYDIS_CATEGORY_RET ||
             (last->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && !last->raw.imm[0].is_relative)) {
    put_kind(ppt_tip, next);
  }
}

// 0 once it has ended.
static uint64_t next_address(pid_t child) {
  int status = 0;
  struct user_regs_struct registers = {0};
  if (waitpid(child, &status, 0) == child && WIFSTOPPED(status))
    ptrace(PTRACE_GETREGS, child, NULL, &registers);
  return registers.rip;
}

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) execl(argv[1], argv[1], NULL);
    _exit(1);
  }
  struct pt_config config;
  pt_config_init(&config);
  config.begin = trace;
  config.end = trace + sizeof trace;
  encoder = pt_alloc_encoder(&config);
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);

  uint64_t address = next_address(child);
  uint64_t synchronised_at = 0;
  synchronise(0, 1000);
  put_kind(ppt_tip_pge, address);
  for (uint64_t ticks = 1000; address != 0; ticks++) {
    if (written() - synchronised_at >= strtoull(argv[4], NULL, 10)) {
      synchronise(address, ticks);
      synchronised_at = written();
    }
    printf("%lx\n", address);
    const long code[] = {ptrace(PTRACE_PEEKTEXT, child, address, NULL),
                         ptrace(PTRACE_PEEKTEXT, child, address + 8, NULL)};
    ZydisDecodedInstruction instruction;
    ZydisDecoderDecodeInstruction(&decoder, NULL, code, sizeof code, &instruction);
    uint64_t next = address;
    while (next == address) {  // a repeated instruction stops after each step
      ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
      next = next_address(child);
    }
    encode(&instruction, address + instruction.length, next, argv[3][0] == '1');
    address = next;
  }
  FILE* file = fopen(argv[2], "wb");
  if (file == NULL) return 1;
  fwrite(trace, 1, written(), file);
  return fclose(file);
}
