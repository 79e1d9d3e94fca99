// Messages, each with at most one open file, over Unix sockets that keep message boundaries.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/descriptor.h"

namespace footfall {

struct Message {
  std::string bytes;
  Descriptor file;
};

std::pair<Descriptor, Descriptor> make_socket_pair();

// Never blocks. Nothing, when no message is waiting or the other end has closed.
std::optional<Message> receive_message(int socket);

// Never blocks, and ignores a peer that has gone: its socket will say so.
void send_message(int socket, std::string_view bytes, int file = -1);

// The process that made the socket pair, by its id in our own namespace.
uint32_t creator_of(int socket);

bool has_hung_up(int socket);

}  // namespace footfall
