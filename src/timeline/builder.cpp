#include "timeline/builder.h"

namespace footfall {

namespace {

constexpr uint64_t kMostBuckets = 256;

}  // namespace

uint32_t TimelineBuilder::text(std::string_view words) {
  if (const auto found = texts_.find(words); found != texts_.end()) return found->second;
  report.texts.emplace_back(words);
  return texts_.emplace(words, report.texts.size() - 1).first->second;
}

void TimelineBuilder::add_slice(Slice::Kind kind, uint32_t owner, int64_t start, int64_t end,
                                uint32_t what, uint32_t more) {
  if (keeps_slices_ && end >= since && start <= until)
    report.slices.push_back({clipped(start), length(start, end), kind, owner, what, more});
}

// A gap that ends before the first event is not drawn.
void TimelineBuilder::add_gap(uint32_t cpu, int64_t start, int64_t end) {
  if (since != INT64_MIN && start < end)
    add_slice(Slice::Kind::kGap, cpu, start, end, cpu == kNoRow ? 1 : 0);
}

void TimelineBuilder::add_busy_time(TimelineCpu& cpu, int64_t start, int64_t end) {
  if (length(start, end) == 0) return;
  cpu.busy_ns += length(start, end);
  const uint64_t last = clipped(end) - since;
  for (; (last - 1) / report.bucket_ns >= kMostBuckets; report.bucket_ns *= 2) {
    for (TimelineCpu& each : report.cpus) {
      std::vector<uint64_t> halved((each.busy_over_time.size() + 1) / 2);
      for (size_t i = 0; i < each.busy_over_time.size(); ++i)
        halved[i / 2] += each.busy_over_time[i];
      each.busy_over_time = std::move(halved);
    }
  }
  const uint64_t width = report.bucket_ns;
  cpu.busy_over_time.resize((last - 1) / width + 1);
  for (uint64_t at = clipped(start) - since; at < last; at = (at / width + 1) * width)
    cpu.busy_over_time[at / width] += std::min(last, (at / width + 1) * width) - at;
}

}  // namespace footfall
