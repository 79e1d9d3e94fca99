#include "memory/time/pace_meter.h"

#include <algorithm>
#include <cmath>

namespace footfall {

void PaceMeter::FadingMean::add(double more) {
  constexpr double kFading = 0.9;
  weight = kFading * weight + 1;
  value = std::lerp(value, more, 1 / weight);
}

void PaceMeter::restart() {
  per_touch_.weight = per_work_.weight = early_fault_ns_ = 0;
  early_probes_ = early_touches_ = 0;
  early_blocks_.clear();
  has_left_early_code_ = false;
}

void PaceMeter::add_probe(const CodeSample& probe, const std::vector<double>& times,
                          double stall_ns) {
  constexpr uint32_t kEarlyProbes = 2;
  const auto touches_before = [&](size_t operation) {
    return operation > 0 ? probe.operations[operation - 1].end_touch : 0;
  };
  double ns = stall_ns;
  uint32_t touches = 0;
  uint32_t work = 0;
  for (size_t i = 0; i < probe.blocks.size(); ++i) {
    if (!probe.blocks[i].is_measured) continue;
    ns += times[i];
    work += probe.blocks[i].work;
    touches += touches_before(probe.blocks[i].end_operation) -
               touches_before(i > 0 ? probe.blocks[i - 1].end_operation : 0);
  }
  if (work == 0) return;
  per_work_.add(std::max(ns, 0.0) / work);
  if (touches == 0) return;
  per_touch_.add(std::max(ns, 0.0) / touches);

  if (early_probes_ == kEarlyProbes) {
    has_left_early_code_ = std::ranges::none_of(probe.blocks, [this](const SampledBlock& block) {
      return std::ranges::binary_search(early_blocks_, block.address);
    });
    return;
  }
  ++early_probes_;
  early_ns_per_touch_ = per_touch_.value;
  for (const SampledBlock& block : probe.blocks) early_blocks_.push_back(block.address);
  std::ranges::sort(early_blocks_);
}

// The first probes are few, and meet cold caches. So they decide alone only if the warm-up has gone
// on into other code, and one of the two phases is slow.
double PaceMeter::ns_per_touch() const {
  constexpr double kLeastSlowNs = 1.5;
  const bool is_other_phase =
      has_left_early_code_ && std::max(early_ns_per_touch_, per_touch_.value) > kLeastSlowNs;
  return (is_other_phase ? early_ns_per_touch_ : per_touch_.value) +
         early_fault_ns_ / static_cast<double>(std::max<uint64_t>(early_touches_, 1));
}

}  // namespace footfall
