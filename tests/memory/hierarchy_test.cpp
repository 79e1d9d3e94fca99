#include "memory/cache/hierarchy.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/dice.h"
#include "support/each_isa.h"

namespace footfall::test {
namespace {

class EventLog final : public HierarchyListener {
 public:
  explicit EventLog(const std::string& caches) : config_{64, parse_caches(caches), {}} {}

  // Returns the events of the caches, as "level kind line".
  std::string touch(uint32_t thread, uint32_t line, bool writes) {
    EpochBatch batch;
    batch.visits.grow(padded(1));
    batch.visits.lines[0] = line;
    batch.visits.page_shifts[0] = 6;
    batch.visits.writes[0] = writes ? 1 : 0;
    const Epoch epoch{.thread = thread, .touches = kMaxEpochTouches, .visits = 1};
    const std::array<uint32_t, padded(1)> numbers = {line};
    std::array<uint32_t, padded(1)> places{};
    hierarchy_.serve(epoch, batch.visits_of(epoch), numbers.data(), places.data());
    return std::exchange(text_, "");
  }

 private:
  void hear(const Epoch& /*epoch*/, const Visits& /*visits*/,
            std::span<const CacheEvent> events) override {
    constexpr std::array kNames = {"miss",       "coherence",  "evict",
                                   "write-back", "invalidate", "fault"};
    for (const CacheEvent& event : events) {
      if (event.level < config_.caches.size())
        text_ += fmt::format("L{} {} {}; ", event.level + 1,
                             kNames[static_cast<size_t>(event.kind)], event.line);
    }
  }
  bool wants_clean_evictions() const override { return true; }

  MemoryConfig config_;
  std::array<HierarchyListener*, 1> listeners_{this};
  Hierarchy hierarchy_{config_, listeners_};
  std::string text_;
};

TEST(Hierarchy, TellsOfWhatLeavesEachLevel) {
  with_each_isa([] {
    EventLog log("L1=64:1,L2=128:2");
    EXPECT_EQ(log.touch(0, 1, true), "L1 miss 1; L2 miss 1; ");
    EXPECT_EQ(log.touch(0, 1, false), "");
    EXPECT_EQ(log.touch(0, 2, false), "L1 miss 2; L1 write-back 1; L2 miss 2; ");
    EXPECT_EQ(log.touch(0, 3, false), "L1 miss 3; L1 evict 2; L2 miss 3; L2 write-back 1; ");
    EXPECT_EQ(log.touch(0, 4, false), "L1 miss 4; L1 evict 3; L2 miss 4; L2 evict 2; ");
  });
}

TEST(Hierarchy, TellsOfInvalidationsAndTheMissesThatFollow) {
  for (const char* caches : {"L1=1K:2,L2=4K:4,L3=8K:4", "L1=2K:32,L2=4K:64,L3=8K:128"}) {
    EventLog log(caches);
    log.touch(0, 5, false);
    EXPECT_EQ(log.touch(1, 5, false), "L1 miss 5; L2 miss 5; ");
    EXPECT_EQ(log.touch(1, 5, true), "L1 invalidate 5; L2 invalidate 5; ");
    EXPECT_EQ(log.touch(1, 5, true), "");
    EXPECT_EQ(log.touch(0, 5, false), "L1 coherence 5; L2 coherence 5; ");
    EXPECT_EQ(log.touch(1, 5, false), "");
  }
}

// The caches' stamps have 32 bits, and are renumbered every thousand of the longest epochs.
TEST(Hierarchy, KeepsTheOrderOfUseThroughManyEpochs) {
  constexpr size_t kWays = 12;
  EventLog log("L1=768:12");
  Dice dice(5);
  std::vector<uint32_t> by_age;
  for (int epoch = 0; epoch < 100'000; ++epoch) {
    const uint32_t line = dice.below(kWays + 3);
    const bool hits = std::erase(by_age, line) > 0;
    by_age.push_back(line);
    if (by_age.size() > kWays) by_age.erase(by_age.begin());
    ASSERT_EQ(log.touch(0, line, false).empty(), hits) << epoch;
  }
}

TEST(Mappings, KeepTheirKindWhenTheyMoveOrGrow) {
  Mappings mappings;
  mappings.follow({EventKind::kMap, {0x10000, 0x4000, 0x2000, kMapShared}, "/table"}, 1);
  const uint64_t first_byte = mappings.at(0x10000).kind.shared_origin + 0x10000;
  mappings.follow({EventKind::kUnmap, {0x10000, 0x4000}}, 1);
  mappings.follow({EventKind::kMap, {0x50000, 0x8000, 0, kMapMoved}}, 1);
  mappings.follow({EventKind::kMap, {0x58000, 0x1000, 0, kMapExtended}}, 1);
  EXPECT_EQ(mappings.at(0x50000).end, 0x59000U);
  EXPECT_EQ(mappings.at(0x50000).kind.shared_origin + 0x50000, first_byte);

  Mappings other;
  other.follow({EventKind::kMap, {0x90000, 0x8000, 0, kMapShared}, "/table"}, 2);
  EXPECT_EQ(other.at(0x92000).kind.shared_origin + 0x92000, first_byte);
}

}  // namespace
}  // namespace footfall::test
