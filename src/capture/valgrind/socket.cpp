#include "capture/valgrind/socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "capture/valgrind/protocol.h"

namespace footfall {

namespace {

struct Envelope {
  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> rights{};
  msghdr header{};

  Envelope(void* data, size_t bytes, bool with_file) : part{data, bytes} {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    if (!with_file) return;
    header.msg_control = rights.data();
    header.msg_controllen = rights.size();
  }
};

}  // namespace

std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot make a socket");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<Message> receive_message(int socket) {
  std::array<char, sizeof(FfHello) + kFfMaxCommandBytes> buffer;
  Envelope envelope(buffer.data(), buffer.size(), true);
  ssize_t bytes = 0;
  // A peer that closes with our doorbells unread resets the connection. That is said once, and
  // its last messages are still there afterwards.
  do {
    bytes = ::recvmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  } while (bytes < 0 && (errno == EINTR || errno == ECONNRESET));
  if (bytes <= 0) return std::nullopt;

  Message message{std::string(buffer.data(), bytes), {}};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    message.file = Descriptor(fd);
  }
  return message;
}

void send_message(int socket, std::string_view bytes, int file) {
  Envelope envelope(const_cast<char*>(bytes.data()), bytes.size(), file >= 0);
  if (cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    rights->cmsg_len = CMSG_LEN(sizeof file);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &file, sizeof file);
  }
  ::sendmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

uint32_t creator_of(int socket) {
  ucred creator{};
  socklen_t bytes = sizeof creator;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &creator, &bytes) != 0 || creator.pid <= 0) {
    throw Error("cannot tell which process a recorder is in");
  }
  return creator.pid;
}

bool has_hung_up(int socket) {
  pollfd state{socket, 0, 0};
  return ::poll(&state, 1, 0) > 0 && (state.revents & POLLHUP) != 0;
}

}  // namespace footfall
