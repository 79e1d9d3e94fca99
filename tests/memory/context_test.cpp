#include <gtest/gtest.h>

#include "memory/objects/context.h"
#include "memory/objects/site_refiner.h"
#include "support/dice.h"
#include "support/made_up_execution.h"

namespace footfall::test {
namespace {

// An owner for each byte of a small address space, beside the map.
class MirroredMemory {
 public:
  static constexpr uint64_t kStart = 0x7f0000000000;
  static constexpr uint32_t kBytes = 1 << 20;

  MirroredMemory(Dice& dice, ObjectMap& mirrored) : map(mirrored), dice_(dice) {}

  void change() {
    const uint32_t at = dice_.below(kBytes / 16) * 16;
    const uint32_t bytes = std::min(1 + dice_.below(dice_.pick({40, 5000, 200'000})), kBytes - at);
    const uint32_t steps = (bytes + 7) / 8 * 8;
    const bool is_free =
        std::all_of(&blocks_[at], &blocks_[at] + steps, [](ObjectId id) { return id == 0; });
    if (!live_.empty() && dice_.one_in(3)) {
      std::swap(live_[dice_.below(live_.size())], live_.back());
      const auto [start, size] = live_.back();
      const ObjectMap::Block block = map.free(kStart + start);
      EXPECT_EQ(std::pair(block.bytes, block.owner), std::pair(uint64_t{size}, blocks_[start]));
      std::fill_n(&blocks_[start], (size + 7) / 8 * 8, 0);
      live_.pop_back();
    } else if (dice_.one_in(4)) {
      const ObjectId owner = dice_.below(50);
      const uint32_t odd = dice_.below(bytes);
      map.set_region({kStart + at + odd, kStart + at + bytes, owner}, {});
      std::fill(&regions_[at + odd], &regions_[at] + bytes, owner);
    } else if (is_free) {
      const ObjectId owner = 100 + dice_.below(3);
      map.allocate(kStart + at, {bytes, owner});
      std::fill_n(&blocks_[at], steps, owner);
      live_.emplace_back(at, bytes);
    }
  }

  ObjectId owner_of(uint64_t address) const {
    return blocks_[address - kStart] != 0 ? blocks_[address - kStart] : regions_[address - kStart];
  }

  ObjectMap& map;

 private:
  Dice& dice_;
  std::vector<ObjectId> regions_ = std::vector<ObjectId>(kBytes);
  std::vector<ObjectId> blocks_ = std::vector<ObjectId>(kBytes);
  std::vector<std::pair<uint32_t, uint32_t>> live_;
};

TEST(SiteRefiner, GivesEachAccessWhoeverHoldsItsAddressAtTheTime) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Dice dice(seed);
    Catalog catalog;
    Objects objects;
    for (uint32_t line = 1; line < 1000; ++line) objects.intern({.line = line});
    SiteRefiner refiner(catalog, ObjectTracker(catalog, objects));
    MirroredMemory memory(dice, refiner.tracker().map());
    std::vector<SiteId> plain;
    for (uint64_t i = 0; i < 16; ++i) plain.push_back(catalog.intern({i, {}, 1}, i % 2 == 1));

    std::vector<OwnedRange> steady;  // those that no change has ended
    for (int round = 0; round < 600; ++round) {
      memory.change();
      for (const OwnerFinder::Change& change : memory.map.take_changes()) {
        std::erase_if(steady, [&](const OwnedRange& range) {
          return change.ends_steady_ranges && range.start < change.end &&
                 change.start < range.start + range.bytes;
        });
      }
      steady.push_back(
          refiner.steady_range_at(MirroredMemory::kStart + dice.below(MirroredMemory::kBytes)));
      for (uint32_t count = 1 + dice.below(300); count > 0; --count) {
        const SiteId site = plain[dice.below(plain.size())];
        const uint64_t address = MirroredMemory::kStart + dice.below(MirroredMemory::kBytes);
        Site expected = catalog.site(site);
        expected.object = memory.owner_of(address);
        ASSERT_EQ(refiner.site_at(site, address), catalog.intern(expected, is_write(site)))
            << seed << " " << round;
        for (const OwnedRange& range : steady) {
          ASSERT_TRUE(!range.holds(address) || range.owner.object() == expected.object)
              << seed << " " << round;
        }
        // All of a range has its owner.
        for (const OwnedRange& range :
             {refiner.range_at(address), refiner.steady_range_at(address)}) {
          for (const uint64_t at : {range.start, range.start + range.bytes - 1, address + 5}) {
            if (!range.holds(at) || at - MirroredMemory::kStart >= MirroredMemory::kBytes) continue;
            ASSERT_EQ(memory.owner_of(at), range.owner.object()) << seed << " " << round;
          }
        }
      }
    }
  }
}

TEST(SiteRefiner, KnowsWhereEachProcessHasLoadedALibrary) {
  Catalog catalog;
  Objects objects;
  ObjectTracker first(catalog, objects);
  ObjectTracker second(catalog, objects);
  first.follow({EventKind::kModule, {0x10000, 0x8000}, "libc.so"});
  second.follow({EventKind::kModule, {0x12000, 0x8000}, "libc.so"});
  const SiteId plain =
      catalog.intern({0x13000, {catalog.intern(Function{"f", "libc.so", ""})}, 1}, false);
  for (const auto& [tracker, start] : {std::pair(&first, 0x10000U), std::pair(&second, 0x12000U)}) {
    EXPECT_EQ(catalog.site(SiteRefiner(catalog, *tracker).site_at(plain, 64)).module_start, start);
  }
}

TEST(ObjectMap, ACopyGoesItsOwnWay) {
  ObjectMap parent;
  parent.allocate(0x1000, {24, 1});
  ObjectMap child(parent);
  EXPECT_EQ(child.free(0x1000).bytes, 24U);
  child.allocate(0x1000, {8, 2});
  const uint64_t address = 0x1004;
  for (const auto& [map, expected] : {std::pair(&parent, 1U), std::pair(&child, 2U)}) {
    EXPECT_EQ(map->finder().find(address), expected);
  }
}

TEST(ContextExpander, GivesTheSameAccessesAndChargesEachToOnePath) {
  Catalog catalog;
  AccessLog log(catalog);
  Context context;
  ContextExpander expander(catalog, context, log);
  const MadeUp played = play_made_up(3, 20'000, catalog, expander);
  EXPECT_EQ(log.accesses, played.accesses);
  CallTree::Node sum;
  for (const CallTree::Node& node : context.calls.nodes) {
    sum.instructions += node.instructions;
    sum.accesses += node.accesses;
  }
  EXPECT_EQ(sum.instructions, played.instructions);
  EXPECT_EQ(sum.accesses, played.accesses[0].size() + played.accesses[1].size());
}

// Notes how many instructions have come before each sample of code.
struct SampleStarts final : AccessConsumer {
  struct Sink final : AccessSink {
    explicit Sink(std::vector<uint64_t>& all) : starts(all) {}
    void accept(const AccessBatch& batch) override { instructions += batch.instructions; }
    void sample(const std::shared_ptr<const CodeSample>& sample) override {
      if (sample->kind == CodeSample::Kind::kBegin) starts.push_back(instructions);
    }
    void end_thread(ThreadId /*thread*/) override {}
    void finish() override {}

    std::vector<uint64_t>& starts;
    uint64_t instructions = 0;
  };

  std::unique_ptr<AccessSink> begin_image(const ImageInfo& /*image*/) override {
    return std::make_unique<Sink>(starts);
  }

  std::vector<uint64_t> starts;
};

// One block of the warm-up has many accesses, and the other none.
std::vector<uint64_t> probes_of_a_warm_up(size_t records_at_once) {
  Catalog catalog;
  Context context;
  SampleStarts log;
  ContextExpander expander(catalog, context, log);
  const std::unique_ptr<ExecutionSink> sink = expander.begin_image({1, {"test"}}, nullptr);
  constexpr uint8_t kNop = 0x90;
  Block block;
  block.address = 0x1000;
  block.retired = 40;
  block.lengths.assign(block.retired, 1);
  block.code.assign(block.retired, kNop);
  sink->define(1, block);
  block.accesses.assign(8, {{0x9000, 0}, catalog.intern({block.address, {}, 8}, false), 0});
  sink->define(2, block);
  sink->event({EventKind::kGap});
  sink->event({EventKind::kCounting, {0}});
  std::vector<uint64_t> records(100'000);
  for (size_t i = 0; i < records.size(); ++i) records[i] = record_header(1 + i / 100 % 2, 1);
  for (size_t at = 0; at < records.size(); at += records_at_once)
    sink->execute(std::span(records).subspan(at, records_at_once));
  sink->finish();
  return log.starts;
}

TEST(ContextExpander, ProbesAWarmUpAtTheSamePlacesHoweverItsRecordsCome) {
  const std::vector<uint64_t> singly = probes_of_a_warm_up(1);
  EXPECT_GT(singly.size(), 8U);
  EXPECT_EQ(probes_of_a_warm_up(1000), singly);
}

TEST(CallTree, FoldsSelfCallsAndCutsWhatIsTooDeep) {
  CallTree tree;
  const PathId first = tree.child(0, FunctionId{1});
  EXPECT_EQ(tree.child(first, FunctionId{1}), first);
  PathId path = first;
  for (uint32_t depth = 0; depth < 3 * CallTree::kMaxDepth; ++depth)
    path = tree.child(path, FunctionId{2 + depth % 2});
  EXPECT_TRUE(tree.nodes[path].is_cut);
  EXPECT_EQ(tree.nodes.size(), CallTree::kMaxDepth + 2);
}

}  // namespace
}  // namespace footfall::test
