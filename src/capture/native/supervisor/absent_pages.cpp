#include "capture/native/supervisor/absent_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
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

// Returns the number of absent pages.
int64_t add_absent(int pagemap, const PageStretch& piece, std::vector<PageStretch>& out) {
  constexpr unsigned kPresenceShift = 62;
  std::array<uint64_t, kPieceBytes / kPageBytes> pages;
  const ssize_t bytes =
      ::pread(pagemap, pages.data(), (piece.end - piece.start) / kPageBytes * sizeof(uint64_t),
              static_cast<off_t>(piece.start / kPageBytes * sizeof(uint64_t)));
  const auto is_absent = [](uint64_t page) { return page >> kPresenceShift == 0; };
  const auto address_of = [&](const uint64_t* page) {
    return piece.start + (page - pages.data()) * kPageBytes;
  };
  const uint64_t* const end = pages.data() + std::max<ssize_t>(bytes, 0) / sizeof(uint64_t);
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

std::vector<PageStretch> AbsentPageFinder::find(pid_t tid, std::vector<Mapping> mappings) {
  const Descriptor pagemap(::open(proc_path(tid, "pagemap").c_str(), O_RDONLY | O_CLOEXEC));
  const std::vector<PageStretch> pieces = pieces_of(std::move(mappings));
  const std::set<uint64_t> were_full = std::exchange(full_pieces_, {});
  std::vector<PageStretch> found;
  for (const bool wants_full : {false, true}) {
    int64_t cost_left = kCostOfPass;
    for (const PageStretch& piece : pieces) {
      if (were_full.contains(piece.start) != wants_full) continue;
      bool is_full = wants_full;
      if (cost_left > 0) {
        const auto pages = static_cast<int64_t>((piece.end - piece.start) / kPageBytes);
        const int64_t absent = add_absent(pagemap.get(), piece, found);
        cost_left -= absent + kCostOfPresentPage * (pages - absent);
        is_full = absent == 0;
      }
      if (is_full) full_pieces_.insert(piece.start);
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
