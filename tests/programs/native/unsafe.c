// A process that must not be attached to, for the reason that a macro gives. It answers each line.
#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SEQUENCES
__attribute__((section("__rseq_cs"), used)) static const long kSequence[4] = {1};
#endif

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
#ifdef FILTER
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
#endif
#ifdef GS
  syscall(SYS_arch_prctl, ARCH_SET_GS, 4096);
#endif
#ifdef UNDUMPABLE
  prctl(PR_SET_DUMPABLE, 0);
#endif
  for (char line[8]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) puts("alive");
  return 0;
}
