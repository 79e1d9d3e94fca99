#include "memory/core/site_counter.h"

#include <utility>

namespace footfall {

void SiteCounter::expect(size_t accesses, size_t site_count) {
  guesses_.grow(site_count);
  refined_.grow(site_count);
  earlier_.grow(site_count);
  if (pending_ + accesses > UINT32_MAX) put_counts();
  pending_ += accesses;
}

inline void SiteCounter::put_count(SiteId plain) {
  const SiteId site = refined_[plain];
  if (site >= accesses_.size()) [[unlikely]] {
    accesses_.resize(site + size_t{1});
  }
  accesses_[site] += std::exchange(guesses_[plain].accesses, 0);
}

bool SiteCounter::guess_as_before(SiteId plain, uint32_t owner_key) {
  if (guesses_[plain].owner_key == 0 || earlier_[plain].owner_key != owner_key) return false;
  guess(plain, owner_key, {earlier_[plain].refined});
  return true;
}

void SiteCounter::guess(SiteId plain, uint32_t owner_key, const Refinement& refinement) {
  if (const uint32_t last = guesses_[plain].owner_key; last != 0) {
    put_count(plain);
    earlier_[plain] = {last, refined_[plain]};
  } else {
    met_.push_back(plain);
  }
  guesses_[plain].owner_key = owner_key;
  refined_[plain] = refinement.site;
  if (refinement.offsets.passes_all()) return;
  guesses_[plain].owner_key += kTestsOffset;
  tests_.grow(plain + size_t{1});
  tests_[plain] = refinement.offsets;
}

void SiteCounter::put_counts() {
  for (const SiteId plain : met_) put_count(plain);
  pending_ = 0;
}

}  // namespace footfall
