#include "timeline/sampled_stacks.h"

#include "model/function_name.h"

namespace footfall {

void SampledStacks::close(uint32_t thread, Open& open, size_t depth) {
  for (; open.frames.size() > depth; open.frames.pop_back()) {
    const auto [text, start] = open.frames.back();
    builder_.add_slice(Slice::Kind::kSampled, thread, start, open.end, text,
                       open.frames.size() - 1);
  }
}

void SampledStacks::add(uint32_t thread, uint32_t stack, const TimelineEvent& sample,
                        int64_t running_since) {
  constexpr size_t kMostFrames = 64;  // the outermost; the profile has the rest
  Open& open = threads_[thread];
  int64_t start = std::max(open.end, running_since);
  // Time in the kernel may have had no samples.
  const auto period = static_cast<int64_t>(std::min<uint64_t>(sample.bytes, INT32_MAX));
  if (period > 0 && sample.time_ns - start > 2 * period) start = sample.time_ns - period;
  if (start != open.end) close(thread, open, 0);
  size_t depth = 0;
  for (const uint32_t frame : builder_.report.stacks[stack].frames) {
    if (depth == kMostFrames) break;
    uint32_t& text = brief_names_[frame];
    if (text == 0) text = builder_.text(brief_name(builder_.report.texts[frame]));
    if (depth < open.frames.size() && open.frames[depth].first != text) close(thread, open, depth);
    if (depth++ == open.frames.size()) open.frames.emplace_back(text, start);
  }
  close(thread, open, depth);
  open.end = sample.time_ns;
}

void SampledStacks::finish() {
  for (auto& [thread, open] : threads_) close(thread, open, 0);
}

}  // namespace footfall
