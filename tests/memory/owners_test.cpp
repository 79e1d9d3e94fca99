// The condenser remembers the owners of cache lines and the guesses of sites. Its twin is given
// each access's refined site, from a lookup of its own.
#include <gtest/gtest.h>

#include <set>

#include "base/thread_pool.h"
#include "memory/objects/site_refiner.h"
#include "memory/pipeline.h"
#include "memory/run_counts.h"
#include "support/each_isa.h"
#include "support/made_up_label.h"

namespace footfall::test {
namespace {

// Events, and then the accesses up to the next ones.
struct OwnedStretch {
  std::vector<OwnerEvent> events{};
  std::vector<uint64_t> addresses{};
  std::vector<SiteId> sites{};
  bool counted = true;
};

// A program with variables, small and large blocks and types, which come and go.
class MadeUpHeap {
 public:
  MadeUpHeap(Dice& dice, Catalog& catalog) : dice_(dice) {
    for (uint64_t i = 0; i < 24; ++i)
      sites_.push_back(catalog.intern({i, {}, dice.pick({1U, 4U, 8U, 8U, 32U, 300U})}, i % 3 == 0));
    for (int i = 0; i < 4; ++i)
      labels_.push_back(catalog.intern(made_up_label(dice, std::to_string(i))));
    for (const LabelId id : labels_) known_labels_.push_back(catalog.label(id));
    // Small blocks lie side by side, and the others far apart.
    for (uint64_t i = 0; i < 40; ++i) places_.push_back({kHeap + i * 96, 96});
    for (uint64_t i = 1; i < 5; ++i) places_.push_back({kHeap + (i << 21) + 16, 1 << 20});
    live_.resize(places_.size());
  }

  OwnedStretch next() {
    OwnedStretch stretch{.counted = !dice_.one_in(8)};
    change(stretch.events);
    const bool is_scattered = dice_.one_in(4);
    for (uint32_t loops = dice_.below(5); loops > 0; --loops) {
      const auto [start, bytes] = dice_.one_in(5)   ? Place{kVariables, 256}
                                  : dice_.one_in(2) ? places_[40 + dice_.below(4)]
                                                    : places_[dice_.below(40)];
      const uint32_t step = dice_.pick({4U, 24U, 64U, known_labels_[dice_.below(4)].type.size});
      const SiteId site = sites_[dice_.below(sites_.size())];
      uint64_t at = dice_.below(64);
      for (uint32_t i = dice_.below(dice_.pick({10, 400})); i > 0; --i, at += step) {
        stretch.addresses.push_back(start + (is_scattered ? dice_.below(bytes) : at % bytes));
        stretch.sites.push_back(dice_.one_in(9) ? sites_[dice_.below(sites_.size())] : site);
      }
    }
    return stretch;
  }

 private:
  struct Place {
    uint64_t start;
    uint32_t bytes;
  };
  static constexpr uint64_t kVariables = 0x400000;
  static constexpr uint64_t kHeap = 0x7f0000000000;

  void change(std::vector<OwnerEvent>& events) {
    using enum EventKind;
    if (dice_.one_in(20)) {
      events.push_back({kVariable,
                        {kVariables + dice_.below(240), 1 + dice_.below(20)},
                        std::string_view("abc").substr(dice_.below(3))});
      return;
    }
    const size_t number = dice_.one_in(15) ? 40 + dice_.below(4) : dice_.below(40);
    const auto [start, room] = places_[number];
    if (live_[number]) events.push_back({kFree, {start}});
    live_[number] = !dice_.one_in(4);
    if (!live_[number]) return;
    const uint32_t kind = dice_.below(6);
    uint64_t bytes = dice_.one_in(2) ? room : 1 + dice_.below(room);
    if (kind < labels_.size()) {
      const DataLabel& label = known_labels_[kind];
      const uint64_t before = label.start.before;
      if (room > before + label.type.size)
        bytes = before + (room - before) / label.type.size * label.type.size;
    }
    events.push_back({.kind = kAllocatorCall,
                      .caller = {kind + 1},
                      .label = kind < labels_.size() ? labels_[kind] : LabelId{}});
    events.push_back({kAllocate, {start, bytes}});
  }

  Dice& dice_;
  std::vector<SiteId> sites_;
  std::vector<LabelId> labels_;
  std::vector<DataLabel> known_labels_;
  std::vector<Place> places_;
  std::vector<bool> live_;
};

// Returns each site's counts, and then each object's footprint.
std::vector<std::vector<uint64_t>> counts_on_owners(const std::vector<OwnedStretch>& stretches,
                                                    const MemoryConfig& config, Catalog& catalog,
                                                    bool is_twin) {
  Objects objects;
  const auto refiner = std::make_shared<SiteRefiner>(catalog, ObjectTracker(catalog, objects));
  ThreadPool pool(1);
  MemoryPipeline pipeline(config, catalog, pool);
  const auto sink = pipeline.accesses().begin_image({1, {"test"}});
  if (!is_twin) sink->refine_with(refiner);
  for (OwnedStretch stretch : stretches) {
    AccessBatch batch{1, stretch.counted, 0, 0, stretch.addresses, stretch.sites};
    if (is_twin) {
      for (const OwnerEvent& event : stretch.events) refiner->follow(event);
      for (size_t i = 0; i < batch.size(); ++i)
        stretch.sites[i] = refiner->site_at(stretch.sites[i], stretch.addresses[i]);
    } else if (!stretch.events.empty() && stretch.events[0].kind == EventKind::kVariable) {
      sink->change_owners(stretch.events[0]);
    } else {
      batch.allocations = stretch.events;
    }
    sink->accept(batch);
  }
  sink->finish();
  const RunCounts& counts = pipeline.finish();
  std::vector<std::vector<uint64_t>> rows;
  for (const SiteId site : counts.memory.sites.busy_rows()) {
    const CountRow row = counts.memory.sites.row(site);
    rows.push_back({site, row.accesses(), row.misses(0), row.misses(1), row.at("used_parts")});
  }
  for (const ObjectCounts& object : counts.causes.objects) {
    if (object.footprint_lines > 0) rows.push_back({object.footprint_lines});
  }
  return rows;
}

class Owners : public testing::TestWithParam<uint64_t> {};

TEST_P(Owners, AreThoseOfALookupForEachAccess) {
  Dice dice(GetParam());
  Catalog catalog;
  MadeUpHeap heap(dice, catalog);
  std::vector<OwnedStretch> stretches(1500);
  for (OwnedStretch& stretch : stretches) stretch = heap.next();
  const MemoryConfig config{std::array<uint32_t, 4>{64, 64, 16, 256}[GetParam() % 4],
                            parse_caches("L1=32K:8,L2=256K:8"),
                            {}};
  const auto expected = counts_on_owners(stretches, config, catalog, true);
  ASSERT_GT(expected.size(), 200U);
  with_each_isa([&] { EXPECT_EQ(counts_on_owners(stretches, config, catalog, false), expected); });
}

INSTANTIATE_TEST_SUITE_P(Seeds, Owners, testing::Range<uint64_t>(0, 8));

TEST(OwnersOfAChild, AreThoseThatItsParentHadAsItForked) {
  using enum EventKind;
  constexpr uint64_t kFreed = 0x10000;
  constexpr uint64_t kLive = 0x20000;
  Catalog catalog;
  ThreadPool pool(1);
  const MemoryConfig config{64, parse_caches("L1=32K:8"), {}};
  MemoryPipeline pipeline(config, catalog, pool);
  const auto parent = pipeline.executions().begin_image({1, {"test"}}, nullptr);
  const auto allocate = [&](uint64_t address) {
    parent->event({kAllocatorCall, {}});
    parent->event({kAllocate, {address, 64}});
  };
  parent->event({kThreadSwitch, {1}});
  allocate(kFreed);
  parent->event({kTime, {1}});
  parent->event({kFree, {kFreed}});
  allocate(kLive);

  const auto child = pipeline.executions().begin_image({2, {"test"}}, parent.get());
  Block block;
  block.accesses = {{{kFreed}, catalog.intern({1, {}, 8}, false)},
                    {{kLive}, catalog.intern({2, {}, 8}, false)}};
  child->event({kThreadSwitch, {2}});
  child->define(1, block);
  child->execute(std::array{record_header(1, 1)});
  child->finish();
  parent->finish();

  std::map<uint64_t, bool> has_object;  // by instruction
  for (const SiteId id : pipeline.finish().memory.sites.busy_rows())
    has_object[catalog.site(id).instruction_address] = catalog.site(id).object != 0;
  EXPECT_EQ(has_object, (std::map<uint64_t, bool>{{1, false}, {2, true}}));
}

TEST(OwnersOfAnImage, FollowATypeThatAnotherImageHasChanged) {
  using enum EventKind;
  constexpr uint64_t kBlock = 0x10000;
  Catalog catalog;
  ThreadPool pool(1);
  const MemoryConfig config{64, parse_caches("L1=32K:8"), {}};
  MemoryPipeline pipeline(config, catalog, pool);
  const auto begin = [&](uint32_t pid, Extent extent) {
    const DataType type{"Pair", 16, 8, {{"a", 0, 8, 8, 8}, {"b", 8, 8, 8, 8}}};
    const Frame caller;
    auto image = pipeline.executions().begin_image({pid, {"test"}}, nullptr);
    image->event({kThreadSwitch, {pid}});
    image->event(
        {kAllocatorCall, {}, "", &caller, catalog.intern(DataLabel{"", type, "", extent})});
    image->event({kAllocate, {kBlock, 64}});
    image->event({kTime, {1}});
    return image;
  };
  const auto reader = begin(1, Extent::kArray);
  Block block;
  block.accesses = {{{kBlock + 16}, catalog.intern({1, {}, 8}, false)}};
  reader->define(1, block);
  reader->execute(std::array{record_header(1, 1)});
  reader->event({kTime, {2}});
  begin(2, Extent::kArrayOrFirst)->finish();
  reader->execute(std::array{record_header(1, 1)});
  reader->finish();

  std::set<bool> are_later;
  for (const SiteId id : pipeline.finish().memory.sites.busy_rows())
    are_later.insert(catalog.site(id).fields.is_later);
  EXPECT_EQ(are_later, (std::set{false, true}));
}

}  // namespace
}  // namespace footfall::test
