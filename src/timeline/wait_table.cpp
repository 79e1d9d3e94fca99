#include "timeline/wait_table.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "timeline/wait_reasons.h"

namespace footfall {

namespace {

// Waits of 2^23 ns, which is 8 ms, are long enough that each should have a stack of its own.
constexpr uint8_t kLongWaits = 24;

// Gives each row its part of `amount`. The parts add up to it exactly.
template <class Shares, class Give>
void divide(uint64_t amount, const Shares& shares, Give give) {
  uint64_t weights = 0;
  for (const auto& [row, weight] : shares) weights += weight;
  for (const auto& [row, weight] : shares) {
    const double fraction = static_cast<double>(weight) / static_cast<double>(weights);
    const uint64_t part =
        weight == weights
            ? amount
            : std::min(amount,
                       static_cast<uint64_t>(std::round(static_cast<double>(amount) * fraction)));
    give(row, part);
    amount -= part;
    weights -= weight;
  }
}

}  // namespace

uint8_t WaitTable::length_class(uint64_t nanoseconds) {
  return std::min<uint8_t>(std::bit_width(nanoseconds), kLongWaits);
}

uint32_t WaitTable::cell_of(const Key& key) {
  const auto [found, is_new] = numbers_.try_emplace(key, cells_.size());
  if (!is_new) return found->second;
  const auto [reason, is_first] =
      reasons_.try_emplace({key.stack, key.system_call, key.is_for_mutex});
  if (is_first)
    reason->second = reason_for(builder_.report, key.stack, key.system_call, key.is_for_mutex);
  cells_.push_back({key, reason->second});
  return found->second;
}

std::vector<uint32_t> WaitTable::cells_like(uint32_t number) const {
  const Key& key = cells_[number].key;
  std::vector<uint32_t> like;
  if (key.stack != 0 || key.length_class == kLongWaits) return like;
  for (auto other = numbers_.lower_bound({key.name, key.length_class, key.calls, 1});
       other != numbers_.end() && other->first.name == key.name &&
       other->first.length_class == key.length_class && other->first.calls == key.calls;
       ++other) {
    if (key.system_call == 0 || (other->first.system_call == key.system_call &&
                                 other->first.is_for_mutex == key.is_for_mutex))
      like.push_back(other->second);
  }
  return like;
}

void WaitTable::share_out() {
  std::vector<Wait>& waits = builder_.report.waits;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t, WaitReason>, uint32_t> rows;
  const auto row_of = [&](const Cell& cell) {
    const uint32_t stack = cell.key.stack != 0 ? cell.key.stack : cell.key.calls;
    // Only an unwound stack says by itself whether a futex is a lock.
    const auto [found, is_new] =
        rows.try_emplace({stack, cell.key.system_call, stack == 0 ? cell.key.name : 0,
                          cell.key.stack == 0 ? cell.reason : WaitReason{}},
                         waits.size());
    if (is_new) {
      Wait& wait = waits.emplace_back();
      wait.stack = stack;
      wait.system_call = cell.key.system_call;
    }
    return found->second;
  };
  for (uint32_t number = 0; number < cells_.size(); ++number) {
    Shares& shares = shares_.emplace_back();
    for (const uint32_t other : cells_like(number))
      shares.emplace_back(row_of(cells_[other]), cells_[other].blocked_ns);
    is_shared_out_.push_back(!shares.empty());
    if (shares.empty()) shares.emplace_back(row_of(cells_[number]), 1);
  }
}

void WaitTable::sum_rows() {
  struct Sums {
    std::map<uint32_t, uint64_t> names;
    std::map<WaitReason, uint64_t> reasons;
    std::map<std::pair<uint32_t, uint32_t>, uint64_t> wakers;
    StepTimes holder;
  };
  std::vector<Wait>& waits = builder_.report.waits;
  std::vector<Sums> sums(waits.size());
  for (uint32_t number = 0; number < cells_.size(); ++number) {
    const Cell& cell = cells_[number];
    const auto add = [&](uint64_t amount, uint64_t Wait::*member) {
      divide(amount, shares_[number],
             [&](uint32_t row, uint64_t part) { waits[row].*member += part; });
    };
    add(cell.blocked_ns, &Wait::blocked_ns);
    add(cell.count, &Wait::count);
    add(cell.stalled_ns, &Wait::stalled_ns);
    add(cell.critical_ns, &Wait::critical_ns);
    if (is_shared_out_[number]) {
      add(cell.blocked_ns, &Wait::estimated_ns);
      continue;
    }
    const uint32_t row = shares_[number][0].first;
    Wait& wait = waits[row];
    wait.threads.insert(cell.threads.begin(), cell.threads.end());
    if (cell.longest.length_ns > wait.longest.length_ns) {
      wait.longest = cell.longest;
      wait.mutex = cell.mutex;
    }
    sums[row].names[cell.key.name] += cell.blocked_ns;
    sums[row].reasons[cell.reason] += cell.blocked_ns;
    for (const auto& [waker, time] : cell.wakers) sums[row].wakers[waker] += time;
    for (const auto& [step, time] : cell.holder) sums[row].holder[step] += time;
  }
  const auto commonest = [](const auto& times) {
    return std::ranges::max_element(times, {}, [](const auto& one) { return one.second; })->first;
  };
  for (size_t row = 0; row < waits.size(); ++row) {
    Wait& wait = waits[row];
    wait.thread_name = commonest(sums[row].names);
    wait.reason = commonest(sums[row].reasons);
    for (const auto& [waker, time] : sums[row].wakers)
      wait.wakers.push_back({waker.first, waker.second, time});
    std::ranges::stable_sort(wait.wakers, std::greater<>(), &WaitWaker::blocked_ns);
    wait.holder = activities_of(sums[row].holder);
  }
}

void WaitTable::sort_rows() {
  std::vector<Wait>& waits = builder_.report.waits;
  std::vector<uint32_t> order(waits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(),
                           [&](uint32_t row) { return waits[row].blocked_ns; });
  std::vector<uint32_t> places(waits.size());
  std::vector<Wait> sorted;
  for (const uint32_t row : order) {
    places[row] = sorted.size();
    sorted.push_back(std::move(waits[row]));
  }
  waits = std::move(sorted);
  for (Shares& shares : shares_) {
    for (auto& [row, weight] : shares) row = places[row];
  }
  for (Wait& wait : waits) {
    for (Activity& activity : wait.holder) {
      if (activity.wait != kNoRow) activity.wait = places[activity.wait];
    }
  }
}

void WaitTable::finish() {
  share_out();
  sum_rows();
  sort_rows();
}

std::vector<Activity> WaitTable::activities_of(const StepTimes& steps) const {
  std::vector<Activity> all;
  std::map<uint32_t, uint64_t> blocked;  // by row
  for (const auto& [step, time] : steps) {
    if (step.state == ThreadState::kBlocked) {
      divide(time, shares_[step.what], [&](uint32_t row, uint64_t part) { blocked[row] += part; });
    } else {
      all.push_back({step.state, step.name, step.what, kNoRow, time});
    }
  }
  for (const auto& [row, time] : blocked) all.push_back({ThreadState::kBlocked, 0, 0, row, time});
  std::erase_if(all, [](const Activity& activity) { return activity.ns == 0; });
  std::ranges::stable_sort(all, std::greater<>(), &Activity::ns);
  return all;
}

}  // namespace footfall
