#include "memory/locality/own_history.h"

#include <numeric>

#include "memory/locality/run_distances.h"

namespace footfall {

namespace {

constexpr size_t kMostLinesByImageNumbers = 1 << 17;

}  // namespace

ThreadReuseHistory::ThreadReuseHistory(uint32_t reach, const ReuseStack& shared,
                                       size_t cache_line_count)
    : reach_(reach), seen_(cache_line_count / 64 + 1), cache_line_count_(cache_line_count) {
  std::ranges::fill(seen_.span(), UINT64_MAX);
  seen_[cache_line_count / 64] = (uint64_t{1} << cache_line_count % 64) - 1;
  start_afresh(shared.newest(reach));
}

std::span<const uint32_t> ThreadReuseHistory::own_numbers(std::span<const uint32_t> numbers) {
  if (!has_own_numbers_) return numbers;
  run_numbers_.resize(numbers.size());
  own_numbers_.update(numbers, cache_line_count_, [&](size_t k, uint32_t own) {
    if (own == 0) {
      numbers_.push_back(numbers[k]);
      own = numbers_.size();
    }
    run_numbers_[k] = own - 1;
    return own;
  });
  return run_numbers_;
}

void ThreadReuseHistory::start_afresh(std::span<const uint32_t> numbers) {
  has_own_numbers_ = cache_line_count_ > kMostLinesByImageNumbers;
  stack_ = {};
  own_numbers_ = {};
  numbers_.clear();
  std::vector<uint16_t> each(kMaxRunTouches);
  std::iota(each.begin(), each.end(), 0);
  std::vector<uint32_t> ignored(kMaxRunTouches);
  for (size_t count = 0; (count = std::min(numbers.size(), kMaxRunTouches)) > 0;
       numbers = numbers.subspan(count)) {
    const std::span<const uint32_t> own = own_numbers(numbers.first(count));
    stack_.measure({own, each.data(), count, number_count()}, ignored.data());
  }
}

void ThreadReuseHistory::measure(const DistinctLines& lines, uint32_t* distances) {
  const std::span<const uint32_t> numbers = lines.numbers;
  cache_line_count_ = lines.cache_line_count;
  if (!has_own_numbers_ && cache_line_count_ > kMostLinesByImageNumbers)
    start_afresh(stack_.newest(reach_));
  if (numbers_.size() > 4 * uint64_t{reach_} + 4 * kMaxRunTouches) {
    std::vector<uint32_t> kept = stack_.newest(reach_);
    for (uint32_t& number : kept) number = numbers_[number];
    start_afresh(kept);
  }
  const std::span<const uint32_t> own = own_numbers(numbers);
  stack_.measure({own, lines.lasts, lines.touches, number_count()}, distances);

  seen_.grow(lines.cache_line_count / 64 + 1);
  for (size_t k = 0; k < numbers.size(); ++k) {
    uint64_t& word = seen_[numbers[k] / 64];
    const uint64_t bit = uint64_t{1} << numbers[k] % 64;
    if ((word & bit) != 0) distances[k] = std::min(distances[k], reach_);
    word |= bit;
  }
}

}  // namespace footfall
