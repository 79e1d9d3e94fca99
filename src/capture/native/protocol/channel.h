#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"
#include "base/packing.h"
#include "capture/native/protocol/messages.h"

namespace footfall::native {

// One end of the stream socket between footfall and the supervisor.
class Channel {
 public:
  struct Received {
    MessageType type;
    std::string body;

    template <class Message>
    Message as() const {
      Message message;
      ByteReader in(body);
      unpack(in, message);
      return message;
    }
  };

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  // Whether the other end has gone, and all that it sent has been received.
  bool is_closed() const { return is_closed_; }

  // The message waits in a buffer until flush().
  template <class Message>
  void send(const Message& message) {
    ByteWriter body;
    pack(body, message);
    queue(Message::kType, body.take());
  }

  // Only one end may wait here, or both could wait for each other.
  void flush(bool waits);
  bool has_unsent() const { return !unsent_.empty(); }
  // Whether receive() has read bytes ahead, which a poll of the socket would not show.
  bool has_buffered() const { return taken_ < received_.size(); }

  // Nothing if the channel is closed, or if no message has come and `waits` is false.
  std::optional<Received> receive(bool waits);

 private:
  void queue(MessageType type, const std::string& body);

  Descriptor socket_;
  std::string unsent_;
  std::string received_;
  size_t taken_ = 0;  // of received_
  bool is_closed_ = false;
};

}  // namespace footfall::native
