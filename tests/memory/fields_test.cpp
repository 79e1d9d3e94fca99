#include <gtest/gtest.h>

#include "memory/objects/site_refiner.h"
#include "support/made_up_label.h"

namespace footfall::test {
namespace {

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
    SiteRefiner refiner(catalog, ObjectTracker(catalog, objects));
    std::array<MadeUpBlock, 4> blocks{};
    for (int round = 0; round < 60; ++round) {
      const uint32_t slot = round < 4 ? round : dice.below(blocks.size());
      MadeUpBlock& block = blocks[slot];
      const LabelId id = catalog.intern(made_up_label(dice, std::to_string(round)));
      const DataLabel& label = catalog.label(id);
      refiner.follow({EventKind::kFree, {block.start}});
      block = {(slot + 1) * kRoom + 16 * dice.below(600),
               label.start.before + uint64_t{label.type.size} * dice.pick({1, 3, 70, 2000}),
               &label};
      refiner.follow({.kind = EventKind::kAllocatorCall, .caller = {1}, .label = id});
      refiner.follow({EventKind::kAllocate, {block.start, block.bytes}});

      for (uint32_t loop = 0; loop < 8; ++loop) {
        const MadeUpBlock& walked = blocks[loop % std::min<size_t>(round + 1, blocks.size())];
        const uint32_t size = 4 << loop % 4;
        const SiteId plain = catalog.intern({loop, {}, size}, false);
        const uint64_t step = dice.one_in(3) ? size : walked.label->type.size;
        std::vector<uint64_t> addresses;
        for (uint64_t at = dice.below(100); at < walked.bytes && addresses.size() < 900; at += step)
          addresses.push_back(walked.start + at +
                              (dice.one_in(50) && at + 1 < walked.bytes ? 1 : 0));
        for (const uint64_t address : addresses) {
          const FieldSpan span = catalog.site(refiner.site_at(plain, address)).fields;
          std::set<size_t> found;
          for (size_t k = 0; k < span.count; ++k)
            found.insert((span.first + k) % walked.label->type.fields.size());
          ASSERT_EQ(found, walked.fields_under(address, size)) << seed << " " << round;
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
