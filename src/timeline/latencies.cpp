#include "timeline/latencies.h"

#include <algorithm>
#include <bit>

namespace footfall {

namespace {

constexpr size_t kWorstKept = 10;
constexpr unsigned kFineBits = 7;  // 128 buckets for each power of two

size_t bucket_of(uint64_t value) {
  const unsigned shift = std::max<unsigned>(std::bit_width(value), kFineBits + 1) - kFineBits - 1;
  return (size_t{shift} << kFineBits) + (value >> shift);
}

uint64_t highest_in(size_t bucket) {
  const unsigned shift = std::max<size_t>(bucket >> kFineBits, 1) - 1;
  return ((bucket - (size_t{shift} << kFineBits) + 1) << shift) - 1;
}

}  // namespace

void Latencies::add(const Wakeup& wakeup) {
  const size_t bucket = bucket_of(wakeup.latency_ns);
  if (bucket >= counts_.size()) counts_.resize(bucket + 1);
  ++counts_[bucket];
  ++all_.count;
  std::vector<Wakeup>& worst = all_.worst;
  worst.insert(
      std::ranges::upper_bound(worst, wakeup.latency_ns, std::greater<>(), &Wakeup::latency_ns),
      wakeup);
  if (worst.size() > kWorstKept) worst.pop_back();
}

WakeupLatency Latencies::summary() const {
  WakeupLatency out = all_;
  if (out.count == 0) return out;
  for (const uint64_t in_thousand : {500, 900, 990, 999}) {
    size_t bucket = 0;
    for (uint64_t seen = counts_[0]; seen * 1000 < out.count * in_thousand;)
      seen += counts_[++bucket];
    out.percentiles.emplace_back(static_cast<double>(in_thousand) / 10,
                                 std::min(highest_in(bucket), out.worst[0].latency_ns));
  }
  return out;
}

}  // namespace footfall
