// libbabeltrace2's graph, arranged so that each stream's messages can be asked for by themselves.
// The library's own muxer gives up on real traces whose packets start before their predecessors
// end.
#pragma once

#include <babeltrace2/babeltrace.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/ctf/protocol.h"

namespace footfall::ctf {

#ifdef FOOTFALL_READS_CTF2
constexpr bool kReadsCtf2 = true;
#else
constexpr bool kReadsCtf2 = false;
#endif

// Times are kept within this of their origin, so that they can be shifted and subtracted.
constexpr int64_t kFarthestNs = INT64_MAX / 2;

// The library often misreads a few events before it notices damage. So a Stream decodes one batch
// of messages ahead, and fails before it has given out the messages just before the damage.
class Stream {
 public:
  Stream(bt_message_iterator* iterator, size_t source, bool checks_order)
      : iterator_(iterator), source_(source), checks_order_(checks_order) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  size_t source() const { return source_; }
  // These three are known from the first packet on.
  uint64_t class_id() const { return bt_stream_class_get_id(class_); }
  const bt_clock_class* clock() const { return clock_; }
  uint32_t cpu() const { return cpu_; }

  // The message is valid until the next call, and null at the end. Throws BadData.
  const bt_message* next();

  // The time of an event, or of a packet's start or end, if the stream gives it.
  std::optional<int64_t> time_of(const bt_message* message) const;

 private:
  void decode_ahead();

  bt_message_iterator* iterator_;
  size_t source_;
  bool checks_order_;
  const bt_stream_class* class_ = nullptr;
  const bt_clock_class* clock_ = nullptr;
  uint32_t cpu_ = kNoCpu;

  std::vector<const bt_message*> batch_;
  size_t given_ = 0;  // of that batch
  std::vector<const bt_message*> ahead_;
  bool is_open_ = false;  // it has had messages, but not the one that ends a stream
  bool has_ended_ = false;
  uint64_t batches_ = 0;
  int64_t last_event_ns_ = INT64_MIN;
};

using Streams = std::vector<std::unique_ptr<Stream>>;

// Calls `use` once, with the streams of all the request's sources. Throws BadData instead if one
// cannot be opened.
void with_streams(const Request& request, const std::function<void(Streams&)>& use);

// What the pieces of a rotated trace share; or "".
std::string identity_of(const std::string& folder);
// What the clocks of one boot share; or "".
std::string identity_of(const bt_clock_class* clock);

// Nanoseconds from the clock's origin, unless they overflow.
std::optional<int64_t> nanoseconds_of(const bt_clock_snapshot* snapshot);

}  // namespace footfall::ctf
