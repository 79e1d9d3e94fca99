// Makes one large transfer through the descriptor that its second argument names, by the call that
// its first one names, and prints what that has returned. It ignores SIGUSR1 and handles SIGUSR2.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { kBytes = 4000000 };

static unsigned char bytes[kBytes];

static void do_nothing(int signal) { (void)signal; }

// These never block, so they are made until there is more input.
static ssize_t shortest_of_many(int from_file) {
  const int zeros = open("/dev/zero", O_RDONLY);
  fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
  ssize_t moved = kBytes;
  for (char letter = 0; moved == kBytes && read(STDIN_FILENO, &letter, 1) < 0;)
    moved = from_file ? read(zeros, bytes, kBytes) : getrandom(bytes, kBytes, 0);
  return moved;
}

static ssize_t transfer(const char* call, int fd) {
  struct iovec parts[] = {
      {bytes, 1000}, {bytes + 1000, 999000}, {NULL, 0}, {bytes + 1000000, kBytes - 1000000}};
  if (strcmp(call, "write") == 0) return write(fd, bytes, kBytes);
  if (strcmp(call, "writev") == 0) return writev(fd, parts, 4);
  if (strcmp(call, "send") == 0) return send(fd, bytes, kBytes, 0);
  if (strcmp(call, "sendmsg") == 0)
    return sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 4}, 0);
  if (strcmp(call, "recv") == 0) return recv(fd, bytes, kBytes, MSG_WAITALL);
  return shortest_of_many(strcmp(call, "read") == 0);
}

int main(int count, char** words) {
  if (count != 3) return 2;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
#ifdef GS
  syscall(SYS_arch_prctl, ARCH_SET_GS, 4096);
#endif
  signal(SIGUSR1, SIG_IGN);
  signal(SIGUSR2, do_nothing);
  for (size_t i = 0; i < kBytes; ++i) bytes[i] = i % 250;
  puts("ready");
  fflush(stdout);
  printf("%zd\n", transfer(words[1], atoi(words[2])));
  return 0;
}
