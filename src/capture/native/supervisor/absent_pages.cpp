#include "capture/native/supervisor/absent_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "base/descriptor.h"

namespace footfall::native {

namespace {

using PageStretch = AbsentPageFinder::Stretch;

constexpr uint64_t kPieceBytes = 16 << 20;
// The kernel takes this many times as long for a present page as for an absent one.
constexpr int64_t kCostOfPresentPage = 8;
// Each of the two passes may cost as much as 1 GiB of present pages, which is about 5 ms.
constexpr int64_t kCostOfPass = kCostOfPresentPage * ((1 << 30) / kPageBytes);
constexpr uint64_t kSearchesOfFullPiece = 4;
constexpr size_t kMostStretches = 1000;
// Listing the pieces of a larger reservation would itself take too long.
constexpr size_t kMostPieces = 1 << 16;

// Small mappings come first, so that a huge reservation cannot use up the time.
std::vector<PageStretch> pieces_of(std::vector<Mapping> mappings) {
  std::erase_if(mappings, [](const Mapping& one) {
    return one.inode != 0 || (one.protection & PROT_WRITE) == 0;
  });
  std::ranges::stable_sort(mappings, {}, [](const Mapping& one) { return one.end - one.start; });
  std::vector<PageStretch> pieces;
  for (const Mapping& one : mappings) {
    for (uint64_t at = one.start; at < one.end && pieces.size() < kMostPieces;
         at = pieces.back().end)
      pieces.push_back({at, std::min(round_up(at + 1, kPieceBytes), one.end)});
  }
  return pieces;
}

// Returns the number of absent pages, or nothing if the kernel does not say.
std::optional<int64_t> add_absent(int pagemap, const PageStretch& piece,
                                  std::vector<PageStretch>& out) {
  constexpr unsigned kPresenceShift = 62;
  std::array<uint64_t, kPieceBytes / kPageBytes> pages;
  const uint64_t* const end = pages.data() + (piece.end - piece.start) / kPageBytes;
  const ssize_t bytes = (end - pages.data()) * ssize_t{sizeof(uint64_t)};
  if (::pread(pagemap, pages.data(), bytes,
              static_cast<off_t>(piece.start / kPageBytes * sizeof(uint64_t))) != bytes)
    return std::nullopt;
  const auto is_absent = [](uint64_t page) { return page >> kPresenceShift == 0; };
  const auto address_of = [&](const uint64_t* page) {
    return piece.start + (page - pages.data()) * kPageBytes;
  };
  int64_t count = 0;
  for (const uint64_t* next = pages.data(); (next = std::find_if(next, end, is_absent)) != end;) {
    const uint64_t* const first = std::exchange(next, std::find_if_not(next, end, is_absent));
    count += next - first;
    if (out.empty() || out.back().end != address_of(first)) out.push_back({address_of(first)});
    out.back().end = address_of(next);
  }
  return count;
}

}  // namespace

std::vector<PageStretch> AbsentPageFinder::find(pid_t tid, const std::vector<Mapping>& mappings) {
  return search(tid, mappings, kCostOfPass);
}

// A piece with some absent pages takes two readings to settle.
void AbsentPageFinder::read_ahead(pid_t tid, const std::vector<Mapping>& mappings) {
  constexpr int64_t kPassesAhead = 64;
  for (int reading = 0; reading < 2; ++reading) search(tid, mappings, kPassesAhead * kCostOfPass);
}

std::vector<PageStretch> AbsentPageFinder::search(pid_t tid, const std::vector<Mapping>& mappings,
                                                  int64_t lively_cost) {
  const Descriptor pagemap(::open(proc_path(tid, "pagemap").c_str(), O_RDONLY | O_CLOEXEC));
  std::vector<PageStretch> lively;
  std::vector<PageStretch> settled;
  const std::map<uint64_t, Reading> earlier = std::exchange(readings_, {});
  for (const PageStretch& piece : pieces_of(mappings)) {
    const auto known = earlier.find(piece.start);
    if (known != earlier.end()) readings_.insert(*known);
    (known != earlier.end() && known->second.is_settled ? settled : lively).push_back(piece);
  }
  // A piece that has absent pages is due sooner than one that has none.
  std::ranges::stable_sort(settled, {}, [&](const PageStretch& piece) {
    const Reading& reading = earlier.at(piece.start);
    return reading.search + (reading.absent == 0 ? kSearchesOfFullPiece : 0);
  });
  ++searches_;
  std::vector<PageStretch> found;
  for (const std::vector<PageStretch>* pieces : {&lively, &settled}) {
    int64_t cost_left = pieces == &lively ? lively_cost : kCostOfPass;
    for (auto piece = pieces->begin(); piece != pieces->end() && cost_left > 0; ++piece) {
      const std::optional<int64_t> absent = add_absent(pagemap.get(), *piece, found);
      if (!absent) break;
      const auto present = static_cast<int64_t>((piece->end - piece->start) / kPageBytes) - *absent;
      cost_left -= *absent + kCostOfPresentPage * present;
      Reading& reading = readings_[piece->start];
      reading = {searches_, *absent, present > *absent && reading.absent == *absent};
    }
  }
  // The longest stretches have the most faults still to come.
  if (found.size() > kMostStretches) {
    std::ranges::nth_element(found, found.begin() + kMostStretches, std::greater(),
                             [](const PageStretch& one) { return one.end - one.start; });
    found.resize(kMostStretches);
  }
  return found;
}

}  // namespace footfall::native
