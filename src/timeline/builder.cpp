#include "timeline/builder.h"

#include "model/stack_text.h"

namespace footfall {

namespace {

constexpr uint64_t kMostBuckets = 256;

}  // namespace

uint32_t TimelineBuilder::text(std::string_view words) {
  if (const auto found = texts_.find(words); found != texts_.end()) return found->second;
  report.texts.emplace_back(words);
  return texts_.emplace(words, report.texts.size() - 1).first->second;
}

uint32_t TimelineBuilder::stack(std::string_view written) {
  if (const auto found = stacks_.find(written); found != stacks_.end()) return found->second;
  const ParsedStack parsed = parse_stack_text(written);
  TimelineStack row{{}, text(parsed.own_function), text(parsed.file), parsed.line};
  for (const std::string_view frame : parsed.frames) row.frames.push_back(text(frame));
  report.stacks.push_back(std::move(row));
  return stacks_.emplace(written, report.stacks.size() - 1).first->second;
}

uint32_t TimelineBuilder::stack(const std::vector<uint32_t>& frames) {
  const auto [found, is_new] = call_stacks_.try_emplace(frames, report.stacks.size());
  if (is_new) report.stacks.push_back({frames, frames.back()});
  return found->second;
}

uint32_t TimelineBuilder::name_of(uint32_t thread) {
  if (thread >= names_.size()) names_.resize(thread + size_t{1});
  const std::string& name = report.threads[thread].name;
  if (report.texts[names_[thread]] != name) names_[thread] = text(name);
  return names_[thread];
}

// Where a trace does not give a thread's process, only the first thread is known to be of it.
bool TimelineBuilder::is_named(uint32_t thread) const {
  if (thread == kNoRow) return false;
  const TimelineThread& row = report.threads[thread];
  return (!choice_.tid || row.tid == choice_.tid) &&
         (!choice_.pid || (row.pid ? row.pid : row.tid) == choice_.pid);
}

void TimelineBuilder::add_slice(Slice::Kind kind, uint32_t owner, int64_t start, int64_t end,
                                uint32_t what, uint32_t more) {
  if (!keeps_slices_ || end < since || start > until) return;
  if (kind == Slice::Kind::kGap || chooses(kind == Slice::Kind::kOnCore      ? what
                                           : kind == Slice::Kind::kInterrupt ? kNoRow
                                                                             : owner))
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
