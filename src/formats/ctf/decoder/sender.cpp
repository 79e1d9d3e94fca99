#include "formats/ctf/decoder/sender.h"

#include <unistd.h>

#include <utility>

#include "base/descriptor.h"

namespace footfall::ctf {

namespace {

constexpr size_t kUsualBlockBytes = 64 << 10;
// Only a broken clock puts so many events in one instant, and they must not take all memory.
constexpr size_t kMostBlockBytes = 16 << 20;

}  // namespace

void Sender::send_event(const TimelineEvent& event) {
  const bool is_later = event.time_ns > instant_;
  if (records_.size() >= (is_later ? kUsualBlockBytes : kMostBlockBytes)) flush();
  if (is_later) {
    instant_ = event.time_ns;
    instant_start_ = records_.size();
  }
  records_.fixed(Record::kEvent);
  write_event(event, records_);
}

void Sender::flush() {
  ByteWriter block;
  block.fixed(static_cast<uint32_t>(records_.size()));
  block.bytes(std::exchange(records_, {}).take());
  instant_start_ = 0;
  write_all(kReplyDescriptor, block.take(), "to footfall");
}

void Sender::finish() {
  send(Record::kFinished);
  flush();
  ::_exit(0);
}

// The last instant may lack some of its events, so it is held back.
void Sender::give_up(Record record, const std::string& problem) {
  const std::string records = std::exchange(records_, {}).take();
  records_.bytes(std::string_view(records).substr(0, instant_start_));
  send(record, problem);
  flush();
  ::_exit(1);
}

}  // namespace footfall::ctf
