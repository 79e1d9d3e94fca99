#include <gtest/gtest.h>

#include "memory/objects/site_refiner.h"
#include "support/dice.h"

namespace footfall::test {
namespace {

DataLabel made_up_label(Dice& dice, const std::string& name) {
  DataLabel label{name, {name}};
  DataType& type = label.type;
  for (uint32_t count = 1 + dice.below(6); count > 0; --count) {
    const uint32_t scalar = dice.pick({1, 4, 8});
    type.size += dice.pick({0, 0, 4});
    type.fields.push_back({"f", type.size, scalar * dice.pick({1, 1, 9}), 1, scalar});
    type.size = type.fields.back().end();
  }
  type.size += dice.pick({0, 3});
  label.extent = dice.one_in(3) ? Extent::kFirst : Extent::kArray;
  label.start =
      dice.one_in(4) ? Displacement{71, ~uint64_t{63}} : Displacement{dice.pick({0, 0, 4, 16})};
  return label;
}

struct MadeUpBlock {
  uint64_t start = 0;
  uint64_t bytes = 0;
  const DataLabel* label = nullptr;

  // The plain twin: it looks at each byte.
  std::set<size_t> fields_under(uint64_t address, uint32_t size) const {
    std::set<size_t> fields;
    const uint64_t origin = label->start.applied_to(start);
    for (uint64_t at = address; address >= origin && at < address + size; ++at) {
      const uint64_t offset =
          label->extent == Extent::kArray ? (at - origin) % label->type.size : at - origin;
      for (size_t i = 0; i < label->type.fields.size(); ++i) {
        if (offset - label->type.fields[i].offset < label->type.fields[i].size) fields.insert(i);
      }
    }
    return fields;
  }
};

TEST(FieldFinder, GivesEachAccessTheFieldsUnderItsBytes) {
  constexpr uint64_t kRoom = 1 << 20;
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    Catalog catalog;
    Objects objects;
    ObjectTracker tracker(catalog, objects);
    SiteRefiner refiner(catalog, tracker);
    std::array<MadeUpBlock, 4> blocks{};
    for (int round = 0; round < 60; ++round) {
      const uint32_t slot = round < 4 ? round : dice.below(blocks.size());
      MadeUpBlock& block = blocks[slot];
      const LabelId id = catalog.intern(made_up_label(dice, std::to_string(round)));
      const DataLabel& label = catalog.label(id);
      tracker.follow({EventKind::kFree, {block.start}}, 1, {});
      block = {(slot + 1) * kRoom + 16 * dice.below(600),
               label.start.before + uint64_t{label.type.size} * dice.pick({1, 3, 70, 2000}),
               &label};
      const Frame caller{.return_address = 1};
      tracker.follow({.kind = EventKind::kAllocatorCall, .caller = &caller, .label = id}, 1, {});
      tracker.follow({EventKind::kAllocate, {block.start, block.bytes}}, 1, {});

      for (uint32_t loop = 0; loop < 8; ++loop) {
        const MadeUpBlock& walked = blocks[loop % std::min<size_t>(round + 1, blocks.size())];
        const uint32_t size = 4 << loop % 4;
        const SiteId plain = catalog.intern({loop, {}, size}, false);
        refiner.expect(plain);
        const uint64_t step = dice.one_in(3) ? size : walked.label->type.size;
        std::vector<uint64_t> addresses;
        for (uint64_t at = dice.below(100); at < walked.bytes && addresses.size() < 900; at += step)
          addresses.push_back(walked.start + at +
                              (dice.one_in(50) && at + 1 < walked.bytes ? 1 : 0));
        std::vector<SiteId> sites(addresses.size(), plain);
        refiner.refine(addresses, sites.data());
        for (size_t i = 0; i < sites.size(); ++i) {
          const FieldSpan span = catalog.site(sites[i]).fields;
          std::set<size_t> found;
          for (size_t k = 0; k < span.count; ++k)
            found.insert((span.first + k) % walked.label->type.fields.size());
          ASSERT_EQ(found, walked.fields_under(addresses[i], size)) << seed << " " << round;
        }
      }
    }
  }
}

TEST(DataType, TellsRawAccessesFromThoseOfFields) {
  const DataType type{"t", 24, 8, {{"a", 0, 4, 4, 4}, {"b", 8, 8, 8, 8}, {"c", 16, 8, 1, 1}}};
  const auto is_raw = [&](uint32_t offset, uint32_t bytes) {
    return type.overlap(offset, bytes, true).span.is_raw;
  };
  EXPECT_FALSE(is_raw(8, 16));
  EXPECT_FALSE(is_raw(17, 2));
  EXPECT_TRUE(is_raw(0, 16));
  EXPECT_TRUE(is_raw(4, 4));
  EXPECT_TRUE(is_raw(9, 1));
}

TEST(DataType, HasABriefName) {
  EXPECT_EQ(
      brief_type_name("std::pair<const std::__cxx11::basic_string<char, std::char_traits<char>, "
                      "std::allocator<char> >, int>"),
      "std::pair<const std::string, int>");
  EXPECT_EQ(brief_type_name("a::b<" + std::string(60, 'x') + ">::c"), "a::b<...>::c");
}

}  // namespace
}  // namespace footfall::test
