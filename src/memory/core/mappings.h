#pragma once

#include <map>
#include <vector>

#include "model/execution.h"

namespace footfall {

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;
};

// What has become of the pages in a range.
struct PageChange : AddressRange {
  enum class Kind : uint8_t {
    kDiscarded,
    kUnmapped,
    kMovedHere,  // from the range that was last unmapped
    kUnknown,    // Any page may have been touched in a gap. The range's end is the kGap event's
                 // bytes.
  };
  Kind kind = Kind::kDiscarded;
  bool is_private_anonymous = false;
};

// What one process image has mapped, as far as that decides the size of its pages and whether
// another process can use the same memory. A forked child starts from a copy.
class Mappings {
 public:
  enum class Advice : uint8_t { kNone, kHugePages, kNoHugePages };

  struct Kind {
    bool is_private_anonymous = false;
    Advice advice = Advice::kNone;
    uint8_t page_shift = 0;  // It is 0 unless the mapping asked for pages of a particular size.
    // If it is not 0, adding an address to it names the same byte in every process that maps it.
    uint64_t shared_origin = 0;
    bool operator==(const Kind&) const = default;
  };

  // Neighbours of one kind are joined, as the kernel joins them.
  struct Area : AddressRange {
    Kind kind;
  };

  // `pid` is that of the process.
  std::vector<PageChange> follow(const Event& event, uint32_t pid);

  // Returns the area that holds the address, or else the gap around it.
  Area at(uint64_t address) const;

  // Whether any mapping has ever been of that sort.
  bool has_shared_memory() const { return has_shared_memory_; }
  bool has_asked_for_huge_pages() const { return has_asked_for_huge_pages_; }

 private:
  Kind kind_of(const Event& event, uint32_t pid);
  std::vector<Area> remove(const AddressRange& range);
  void insert(Area area);

  std::map<uint64_t, Area> by_end_;
  Area last_unmapped_;
  uint64_t anonymous_shared_ = 0;  // how many such mappings have been made
  bool has_gap_ = false;
  bool has_shared_memory_ = false;
  bool has_asked_for_huge_pages_ = false;
};

}  // namespace footfall
