// Sums waits by stack. Stacks are only a sample where waits are brief or very frequent, so waits
// are first kept apart in cells, by all that is known of them and by their length. At the end a
// cell with no stack is shared out among the cells that are like it and have one. The total stays
// exact.
#pragma once

#include <compare>

#include "timeline/builder.h"

namespace footfall {

// Something that a thread spent time on, while waits are still known only by their cells.
struct Step {
  ThreadState state{};
  uint32_t name = 0;
  uint32_t what = 0;  // a cell if it was blocked, and otherwise a sampled stack or 0
  auto operator<=>(const Step&) const = default;
};
using StepTimes = std::map<Step, uint64_t>;

class WaitTable {
 public:
  // The members that a cell without a stack shares with those that it is like come first.
  struct Key {
    uint32_t name = 0;
    uint8_t length_class = 0;
    uint32_t calls = 0;  // the stack of the thread's traced calls
    uint32_t stack = 0;
    uint32_t system_call = 0;
    bool is_for_mutex = false;
    auto operator<=>(const Key&) const = default;
  };

  struct Cell {
    Key key;
    WaitReason reason{};
    uint64_t blocked_ns = 0;
    uint64_t count = 0;
    uint64_t stalled_ns = 0;
    uint64_t critical_ns = 0;
    Stretch longest{};
    uint64_t mutex = 0;
    std::set<uint32_t> threads{};
    std::map<std::pair<uint32_t, uint32_t>, uint64_t> wakers{};  // by name and stack
    StepTimes holder{};
  };

  explicit WaitTable(TimelineBuilder& builder) : builder_(builder) {}

  static uint8_t length_class(uint64_t nanoseconds);
  uint32_t cell_of(const Key& key);
  Cell& cell(uint32_t number) { return cells_[number]; }

  // Fills the report's waits. Afterwards activities_of() can be called.
  void finish();
  std::vector<Activity> activities_of(const StepTimes& steps) const;

 private:
  // A row of the report, and its weight in a cell.
  using Shares = std::vector<std::pair<uint32_t, uint64_t>>;

  std::vector<uint32_t> cells_like(uint32_t number) const;
  void share_out();
  void sum_rows();
  void sort_rows();

  TimelineBuilder& builder_;
  std::map<Key, uint32_t> numbers_;
  std::vector<Cell> cells_;
  std::map<std::tuple<uint32_t, uint32_t, bool>, WaitReason> reasons_;
  std::vector<Shares> shares_;  // by cell
  std::vector<bool> is_shared_out_;
};

}  // namespace footfall
