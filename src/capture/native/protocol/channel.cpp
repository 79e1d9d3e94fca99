#include "capture/native/protocol/channel.h"

#include <sys/socket.h>

#include <cerrno>

namespace footfall::native {

void Channel::queue(MessageType type, const std::string& body) {
  ByteWriter head;
  head.fixed(static_cast<uint32_t>(body.size()));
  head.fixed(type);
  unsent_.append(head.take()).append(body);
}

void Channel::flush(bool waits) {
  while (!unsent_.empty()) {
    const ssize_t sent =
        ::send(fd(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | (waits ? 0 : MSG_DONTWAIT));
    if (sent < 0 && errno == EAGAIN) return;
    if (sent < 0 && errno == EINTR) continue;
    unsent_.erase(0, sent < 0 ? unsent_.size() : sent);
  }
}

std::optional<Channel::Received> Channel::receive(bool waits) {
  constexpr size_t kHeadBytes = sizeof(uint32_t) + sizeof(MessageType);
  while (!is_closed_) {
    if (ByteReader in(std::string_view(received_).substr(taken_)); in.rest().size() >= kHeadBytes) {
      const auto bytes = in.fixed<uint32_t>();
      const auto type = in.fixed<MessageType>();
      if (in.rest().size() >= bytes) {
        taken_ += kHeadBytes + bytes;
        return Received{type, std::string(in.bytes(bytes))};
      }
    }
    received_.erase(0, std::exchange(taken_, 0));
    // The supervisor has the program's `ulimit -s`, so the buffer stays off the stack.
    thread_local std::array<char, 1 << 16> buffer;
    const ssize_t bytes = ::recv(fd(), buffer.data(), buffer.size(), waits ? 0 : MSG_DONTWAIT);
    if (bytes > 0) received_.append(buffer.data(), bytes);
    if (bytes < 0 && errno == EAGAIN) break;
    // A peer that closes with our messages unread resets the connection, which is reported once.
    is_closed_ = bytes == 0 || (bytes < 0 && errno != EINTR && errno != ECONNRESET);
  }
  return std::nullopt;
}

}  // namespace footfall::native
