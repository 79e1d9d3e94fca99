#include "formats/ctf/receiver.h"

#include <algorithm>
#include <functional>

#include "formats/ctf/decoder_process.h"

namespace footfall::ctf {

namespace {

int64_t change_in_gaps(const TimelineEvent& event) {
  using enum TimelineEvent::Kind;
  return event.kind == kGapStart ? 1 : event.kind == kGapEnd ? -1 : 0;
}

}  // namespace

std::string Receiver::merge(std::vector<Source>& sources) {
  request_.sources = sources;
  request_.wants_fields = sink_.wants_fields();
  hosts_.resize(sources.size());
  is_skipping_ = given_until_.has_value();
  discarded_ = 0;
  const Outcome outcome = run_decoder(request_, std::bind_front(&Receiver::take, this));
  if (is_skipping_ && outcome.problem.empty()) resume();
  sources = request_.sources;
  request_.is_repaired = true;
  return outcome.problem;
}

void Receiver::take(Record record, ByteReader& in) {
  if (record == Record::kEvent) {
    take_event(read_event(in));
  } else if (record == Record::kOrigin) {
    const size_t index = in.varint(hosts_.size() - 1);
    Origin& origin = request_.sources[index].origin.emplace();
    unpack(in, origin);
    hosts_[index] = sink_.host(origin.host);
  } else if (record == Record::kClock) {
    ClockStarts::key_type key;
    unpack(in, key);
    unpack(in, request_.clock_starts[key]);
  } else if (record == Record::kDiscarded) {
    discarded_ += in.varint();
    if (discarded_ > given_discarded_)
      sink_.add_discarded(discarded_ - std::exchange(given_discarded_, discarded_));
  } else {
    Loss loss;
    unpack(in, loss.kind, loss.count, loss.detail);
    losses_.add(loss);
  }
}

void Receiver::take_event(const TimelineEvent& event) {
  if (is_skipping_ && event.time_ns <= given_until_) {
    if (const int64_t change = change_in_gaps(event); change != 0)
      skipped_gaps_[{event.host, event.cpu}] += change;
    return;
  }
  if (is_skipping_) resume();
  give(event);
}

void Receiver::give(TimelineEvent event) {
  const std::optional<uint32_t> host =
      event.host < hosts_.size() ? hosts_[event.host] : std::nullopt;
  if (!host) throw BadData("the CTF decoder sent an event of no known trace");
  if (const int64_t change = change_in_gaps(event); change != 0) {
    given_gaps_[{event.host, event.cpu}] += change;
  } else {
    has_events_ = true;
  }
  given_until_ = std::max(given_until_.value_or(INT64_MIN), event.time_ns);
  event.host = *host;
  sink_.add(event);
}

// Opens and closes gaps until the sink has those that the repaired traces have at this instant.
void Receiver::resume() {
  using enum TimelineEvent::Kind;
  is_skipping_ = false;
  OpenGaps changes = std::exchange(skipped_gaps_, {});
  for (const auto& [place, count] : given_gaps_) changes[place] -= count;
  for (auto& [place, change] : changes) {
    const auto& [source, cpu] = place;
    const bool is_user = request_.sources.at(source).origin.value_or(Origin{}).is_user;
    for (; change != 0; change += change > 0 ? -1 : 1)
      give({change > 0 ? kGapStart : kGapEnd, is_user, source, cpu, given_until_.value_or(0)});
  }
}

}  // namespace footfall::ctf
