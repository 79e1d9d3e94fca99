// The textbook way to exact reuse distances, as a twin for tests and a peer for the benchmark.
#pragma once

#include <cstdint>
#include <ext/pb_ds/assoc_container.hpp>
#include <ext/pb_ds/tree_policy.hpp>
#include <unordered_map>

namespace footfall::test {

// An order-statistic tree of the time of each line's last touch.
class TreeReuse {
 public:
  static constexpr uint32_t kCold = UINT32_MAX;

  uint32_t touch(uint64_t line) {
    const auto [last, is_new] = last_times_.try_emplace(line, now_);
    uint32_t distance = kCold;
    if (!is_new) {
      distance = times_.size() - 1 - times_.order_of_key(last->second);
      times_.erase(last->second);
    }
    times_.insert(last->second = now_++);
    return distance;
  }

 private:
  __gnu_pbds::tree<uint64_t, __gnu_pbds::null_type, std::less<>, __gnu_pbds::rb_tree_tag,
                   __gnu_pbds::tree_order_statistics_node_update>
      times_;
  std::unordered_map<uint64_t, uint64_t> last_times_;
  uint64_t now_ = 0;
};

}  // namespace footfall::test
