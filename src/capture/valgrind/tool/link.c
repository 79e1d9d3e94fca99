// SPDX-License-Identifier: GPL-2.0-or-later
#include "link.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcprint.h"

enum { kSeqPacket = 5, kDontWait = 0x40, kNoSignal = 0x4000 };

typedef struct {
  struct vki_cmsghdr header;
  Int fd;
} Rights;

static Int inherited = -1;
static Int own = -1;
static UInt image;

static SysRes retry(UWord number, Int fd, struct vki_msghdr* message, UWord flags) {
  SysRes result;
  do {
    result = ff_syscall(number, fd, (RegWord)message, flags, 0);
  } while (sr_isError(result) && sr_Err(result) == VKI_EINTR);
  return result;
}

// `fd` goes along unless it is -1.
static SysRes send_message(Int socket, void* data, SizeT bytes, Int fd, UWord flags) {
  struct vki_iovec part = {data, bytes};
  Rights rights = {{sizeof rights.header + sizeof fd, VKI_SOL_SOCKET, VKI_SCM_RIGHTS}, fd};
  struct vki_msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
  if (fd >= 0) {
    message.msg_control = &rights;
    message.msg_controllen = sizeof rights;
  }
  return retry(__NR_sendmsg, socket, &message, flags | kNoSignal);
}

static Bool receive_message(void* data, SizeT bytes, Int* fd) {
  struct vki_iovec part = {data, bytes};
  Rights rights = {.fd = -1};
  struct vki_msghdr message = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
  const SysRes result = retry(__NR_recvmsg, own, &message, 0);
  *fd = rights.fd;
  return !sr_isError(result) && sr_Res(result) == bytes;
}

static void hang_up(void) {
  if (own >= 0) VG_(close)(own);
  own = -1;
  VG_(log_output_sink).fd = -1;
  VG_(log_output_sink).type = kCoreLogToFd;
}

// Valgrind's own argument that starts so, or null.
static HChar** find_option(const HChar* start) {
  for (Word i = 0; VG_(args_for_valgrind) != NULL && i < VG_(sizeXA)(VG_(args_for_valgrind)); i++) {
    HChar** argument = VG_(indexXA)(VG_(args_for_valgrind), i);
    if (VG_(strncmp)(*argument, start, VG_(strlen)(start)) == 0) return argument;
  }
  return NULL;
}

void link_adopt(Int inherited_fd) {
  inherited = VG_(safe_fd)(inherited_fd);
  if (VG_(log_output_sink).fd > 2) VG_(close)(VG_(log_output_sink).fd);

  // Valgrind hands its own arguments on at exec, so they must name the socket's new place.
  static HChar option[sizeof FF_CHILD_SOCKET_OPTION + 16];
  VG_(sprintf)(option, FF_CHILD_SOCKET_OPTION "=%d", inherited);
  HChar** argument = find_option(FF_CHILD_SOCKET_OPTION "=");
  *(argument != NULL ? argument : find_option(FF_SOCKET_OPTION "=")) = option;
}

// Returns the new length of `text`, which is cut at kFfMaxCommandBytes.
static SizeT append_argument(HChar* text, SizeT used, const HChar* argument) {
  SizeT bytes = VG_(strlen)(argument) + 1;
  if (bytes > kFfMaxCommandBytes - used) bytes = kFfMaxCommandBytes - used;
  VG_(memcpy)(text + used, argument, bytes);
  return used + bytes;
}

static Bool say_hello(Bool forked, Int far_end) {
  static struct {
    struct FfHello head;
    HChar command[kFfMaxCommandBytes];
  } hello;
  hello.head = (struct FfHello){kFfProtocolVersion, forked ? image : 0};
  SizeT used = append_argument(hello.command, 0, VG_(args_the_exename));
  for (Word i = 0; i < VG_(sizeXA)(VG_(args_for_client)); i++) {
    used = append_argument(hello.command, used, *(HChar**)VG_(indexXA)(VG_(args_for_client), i));
  }
  return !sr_isError(send_message(inherited, &hello, sizeof hello.head + used, far_end, 0));
}

Int link_connect(Bool forked, UInt* ring_bytes) {
  hang_up();
  Int pair[2];
  if (sr_isError(ff_syscall(__NR_socketpair, VKI_AF_UNIX, kSeqPacket, 0, (RegWord)pair))) return -1;
  const Bool sent = say_hello(forked, pair[1]);
  VG_(close)(pair[1]);
  own = VG_(safe_fd)(pair[0]);

  struct FfWelcome welcome;
  Int memory = -1;
  if (!sent || !receive_message(&welcome, sizeof welcome, &memory) || memory < 0) {
    hang_up();
    return -1;
  }
  image = welcome.image;
  *ring_bytes = welcome.ring_bytes;
  VG_(log_output_sink).fd = own;
  VG_(log_output_sink).type = kCoreLogToSocket;
  return memory;
}

// Valgrind's checks of descriptors and its log may not be set up yet, so this uses neither.
void link_report_failed_start(const HChar* line) {
  HChar** option = find_option(FF_CHILD_SOCKET_OPTION "=");
  if (inherited >= 0 || option == NULL || VG_(args_the_exename) == NULL) return;
  inherited = (Int)VG_(strtoll10)(*option + sizeof FF_CHILD_SOCKET_OPTION, NULL);
  Int pair[2];
  if (sr_isError(ff_syscall(__NR_socketpair, VKI_AF_UNIX, kSeqPacket, 0, (RegWord)pair))) return;
  own = pair[0];
  const Bool sent = say_hello(False, pair[1]);
  VG_(close)(pair[1]);
  struct FfWelcome welcome;
  Int memory;
  if (sent && receive_message(&welcome, sizeof welcome, &memory))
    send_message(own, (void*)line, VG_(strlen)(line), -1, 0);
}

Bool link_is_up(void) { return own >= 0; }

void link_ring_doorbell(void) {
  if (own < 0) return;
  UChar byte = kFfDoorbell;
  const SysRes result = send_message(own, &byte, 1, -1, kDontWait);
  // A full socket already holds doorbells enough.
  if (sr_isError(result) && sr_Err(result) != VKI_EAGAIN) hang_up();
}

void link_wait_for_doorbell(void) {
  UChar byte;
  Int no_file;
  if (own >= 0 && !receive_message(&byte, 1, &no_file)) hang_up();
}

Bool link_send_module_file(Int fd) {
  UChar byte = kFfModuleFile;
  return own >= 0 && !sr_isError(send_message(own, &byte, 1, fd, 0));
}

void link_pass_to_exec(Bool pass) { VG_(fcntl)(inherited, VKI_F_SETFD, pass ? 0 : VKI_FD_CLOEXEC); }
