// Counts accesses by refined site. A plain site nearly always has the refined site that it had last
// time, so each keeps that as its guess, and counts for it until the guess is wrong.
#pragma once

#include <vector>

#include "base/zeroed_array.h"
#include "model/owner_finder.h"

namespace footfall {

// Each process image has its own counter.
class SiteCounter {
 public:
  // A guess has this bit in its owner's key if it holds only for some offsets in an element.
  static constexpr uint32_t kTestsOffset = 1;

  // What every access needs of its site's guess.
  struct Guess {
    uint32_t owner_key;  // 0 if there is no guess yet
    uint32_t accesses;   // those that have not been added to the refined site's
  };

  static uint32_t key_of(Owner owner) { return 2 * owner.id + 2; }

  // `accesses` gets the counts by refined site.
  explicit SiteCounter(std::vector<uint64_t>& accesses) : accesses_(accesses) {}

  // Call this before counting so many accesses, of sites below `site_count`.
  void expect(size_t accesses, size_t site_count);

  // These two are by plain site.
  Guess* guesses() { return guesses_.data(); }
  const SiteId* refined() const { return refined_.data(); }

  // Whether the site's guess, which tests offsets, holds at that distance from an origin.
  bool passes(SiteId plain, uint64_t distance) const { return tests_[plain].passes(distance); }
  bool holds(SiteId plain, uint32_t owner_key, uint64_t distance) const {
    const uint32_t guessed = guesses_[plain].owner_key;
    return guessed == owner_key || (guessed == owner_key + kTestsOffset && passes(plain, distance));
  }

  // Goes back to the site's guess before the present one, if that was for this owner.
  bool guess_as_before(SiteId plain, uint32_t owner_key);
  void guess(SiteId plain, uint32_t owner_key, const Refinement& refinement);

  // Adds the pending counts to those of the refined sites.
  void put_counts();

 private:
  struct Earlier {
    uint32_t owner_key;
    SiteId refined;
  };

  void put_count(SiteId plain);

  std::vector<uint64_t>& accesses_;
  ZeroedArray<Guess> guesses_;
  ZeroedArray<SiteId> refined_;
  ZeroedArray<Earlier> earlier_;
  ZeroedArray<OffsetTest> tests_;
  std::vector<SiteId> met_;  // the plain sites that have a guess
  uint64_t pending_ = 0;     // at least the sum of the guesses' accesses
};

}  // namespace footfall
