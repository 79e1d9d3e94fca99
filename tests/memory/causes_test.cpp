// The causes of misses, beside a twin that keeps each cache's lines and each thread's history.
#include <gtest/gtest.h>

#include <list>
#include <numeric>
#include <set>

#include "base/thread_pool.h"
#include "memory/findings/explain.h"
#include "memory/pipeline.h"
#include "memory/report/summary.h"
#include "memory/run_counts.h"
#include "support/dice.h"
#include "support/each_isa.h"
#include "support/plain_memory.h"
#include "support/tree_reuse.h"

namespace footfall::test {
namespace {

constexpr uint32_t kObjects = 4;
constexpr uint32_t kThreads = 3;

// `place` is the object, which changes in the middle of some lines.
std::vector<PlainAccess> accesses_on_objects(Dice& dice, size_t count) {
  const uint32_t threads = dice.pick({1U, kThreads});
  std::vector<PlainAccess> trace;
  for (uint64_t front = 0; trace.size() < count;) {
    const ThreadId thread = dice.below(threads);
    const bool counted = !dice.one_in(5);
    const uint32_t stride = dice.pick({8, 72, 1024});
    const uint32_t span = dice.pick({5, 40, 30'000});
    for (uint32_t i = dice.below(6000); i > 0; --i, ++front) {
      const uint64_t address = dice.one_in(3) ? dice.below(900) : front % span * stride;
      trace.push_back({thread, address, dice.pick({1, 4, 8, 8, 100}), dice.one_in(3), counted,
                       static_cast<uint32_t>(1 + address / 200 % kObjects)});
    }
  }
  return trace;
}

struct PlainObject {
  std::vector<std::array<uint64_t, 4>> causes;  // by level: cold, capacity, conflict and coherence
  uint64_t used_parts = 0;
  std::set<uint64_t> lines;
  std::vector<uint32_t> distances;
};

class PlainCauses {
 public:
  explicit PlainCauses(const MemoryConfig& config) : config_(config) {
    for (PlainObject& object : objects) object.causes.resize(config.caches.size());
  }

  void add(const PlainAccess& access) {
    const uint32_t cache_line_bytes = config_.cache_line_bytes;
    std::map<uint64_t, std::set<uint64_t>> parts_by_line;
    for (uint64_t at = access.address; at < access.address + access.size; ++at) {
      parts_by_line[at / cache_line_bytes].insert(at / std::max(cache_line_bytes / 64, 1U));
    }
    for (const auto& [line, parts] : parts_by_line) touch(access, line, parts);
  }

  std::array<PlainObject, kObjects + 1> objects;  // 0 takes what is not counted

 private:
  struct Held {
    uint64_t line;
    uint32_t fetcher;
    std::set<uint64_t> used;
    bool is_invalid = false;
  };

  void touch(const PlainAccess& access, uint64_t line, const std::set<uint64_t>& parts) {
    const uint32_t owner = access.counted ? access.place : 0;
    const uint32_t shared = histories_[-1].touch(line);
    const uint32_t own = histories_[access.thread].touch(line);
    objects[owner].lines.insert(line);
    objects[owner].distances.push_back(shared);
    bool missed = true;
    for (size_t level = 0; missed && level < config_.caches.size(); ++level) {
      const CacheShape& shape = config_.caches[level];
      std::list<Held>& set =
          sets_[{level, shape.shared ? 0 : access.thread, line % config_.sets_of(shape)}];
      const auto found = std::ranges::find(set, line, &Held::line);
      const bool is_invalid = found != set.end() && found->is_invalid;
      missed = found == set.end() || is_invalid;
      if (is_invalid) set.erase(found);
      if (missed) {
        const uint32_t distance = shape.shared ? shared : own;
        ++objects[owner]
              .causes[level][is_invalid                                                ? 3
                             : distance == TreeReuse::kCold                            ? 0
                             : distance >= shape.size_bytes / config_.cache_line_bytes ? 1
                                                                                       : 2];
        set.push_front({line, owner, {}});
        if (set.size() > shape.ways) set.pop_back();
      } else {
        set.splice(set.begin(), set, found);
      }
      if (level > 0) continue;
      for (const uint64_t part : parts)
        objects[set.front().fetcher].used_parts += set.front().used.insert(part).second ? 1 : 0;
    }
    if (access.write) invalidate_others(line, access.thread);
  }

  void invalidate_others(uint64_t line, ThreadId writer) {
    for (size_t level = 0; level < config_.caches.size(); ++level) {
      for (ThreadId thread = 0; thread < kThreads; ++thread) {
        if (thread == writer || config_.caches[level].shared) continue;
        for (Held& held : sets_[{level, thread, line % config_.sets_of(config_.caches[level])}])
          held.is_invalid |= held.line == line;
      }
    }
  }

  MemoryConfig config_;
  std::map<int64_t, TreeReuse> histories_;
  std::map<std::array<uint64_t, 3>, std::list<Held>> sets_;
};

// The pipeline, with objects that no execution has given.
struct Explained {
  Explained(const std::vector<PlainAccess>& trace, const MemoryConfig& config) {
    Catalog catalog;
    Context context;
    for (uint32_t i = 1; i <= kObjects; ++i)
      context.objects.intern({ObjectKind::kGlobal, std::to_string(i)});
    ThreadPool pool(1);
    MemoryPipeline pipeline(config, catalog, pool);
    const auto sink = pipeline.accesses().begin_image({1, {"test"}});
    for (const PlainAccess& access : trace) {
      const SiteId site = catalog.intern({1, {}, access.size, access.place}, access.write);
      sink->accept({access.thread, access.counted, 0, 0, {&access.address, 1}, {&site, 1}});
    }
    sink->finish();
    const RunCounts& counts = pipeline.finish();
    memory = summarise(config, catalog, counts.memory);
    explanation = explain(memory, catalog, context, counts.memory, counts.paths, counts.causes);
  }

  MemoryReport memory;
  Explanation explanation;
};

void expect_same_object(const ObjectReport& fast, const PlainObject& plain, uint32_t line_parts) {
  for (size_t level = 0; level < plain.causes.size(); ++level) {
    const CountRow& cost = fast.caused.cost;
    EXPECT_EQ((std::array{cost.at("cold_misses", level), cost.capacity_misses(level),
                          cost.at("conflict_misses", level), cost.at("coherence_misses", level)}),
              plain.causes[level])
        << level;
  }
  EXPECT_DOUBLE_EQ(fast.caused.line_use.value_or(0) *
                       static_cast<double>(fast.caused.cost.misses(0) * line_parts),
                   static_cast<double>(plain.used_parts));
  EXPECT_EQ(fast.footprint_lines, plain.lines.size());
  for (const CurvePoint& point : fast.miss_curve) {
    EXPECT_EQ(point.misses, std::ranges::count_if(plain.distances, [&](uint32_t distance) {
                return distance >= point.lines;
              }));
  }
}

class Causes : public testing::TestWithParam<uint64_t> {};

TEST_P(Causes, EqualThoseOfThePlainTwin) {
  Dice dice(GetParam());
  const std::array shapes = {"L1=2K:2,L2=12K:4,L3=96K:8", "L1=32K:8:shared,L2=64K:32:private",
                             "A=1K:1,B=2K:2,C=4K:4,D=8K:8,E=1M:8", "L1=48K:12,L2=64K:4"};
  const MemoryConfig config{
      dice.pick({16, 64, 64, 256}), parse_caches(shapes[GetParam() % shapes.size()]), {}};
  const std::vector<PlainAccess> trace = accesses_on_objects(dice, 40'000);
  PlainCauses plain(config);
  for (const PlainAccess& access : trace) plain.add(access);

  with_each_isa([&] {
    const auto fast = std::make_unique<Explained>(trace, config);
    ASSERT_EQ(fast->explanation.objects.size(), kObjects);
    for (const ObjectReport& object : fast->explanation.objects) {
      expect_same_object(object, plain.objects.at(std::stoul(object.name)),
                         std::min(config.cache_line_bytes, 64U));
    }
    uint64_t heat = 0;
    for (const HeatMap::Row& row : fast->explanation.heat_map.rows)
      heat = std::accumulate(row.misses.begin(), row.misses.end(), heat);
    EXPECT_EQ(heat, fast->memory.caches[0].misses());
    EXPECT_LE(fast->explanation.heat_map.rows.size(), HeatGrid::kMaxRows);
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, Causes, testing::Range<uint64_t>(0, 10));

TEST(CausesOf, ThreadsStayRightAsTheirProcessGrowsLarge) {
  Dice dice(1);
  const MemoryConfig config{64, parse_caches("L1=2K:2,L2=16K:4,L3=64K:8"), {}};
  std::vector<PlainAccess> trace;
  for (uint64_t i = 0; i < 200'000; ++i) {
    const uint64_t line = dice.one_in(4) ? i - std::min<uint64_t>(i, dice.below(600)) : i;
    trace.push_back({static_cast<ThreadId>(i / 150 % 2), line * 64, 1, false, true, 1});
  }
  PlainCauses plain(config);
  for (const PlainAccess& access : trace) plain.add(access);
  expect_same_object(Explained(trace, config).explanation.objects.at(0), plain.objects[1], 64);
}

}  // namespace
}  // namespace footfall::test
