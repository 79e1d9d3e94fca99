// An access has a plain site, which stands for its operand. Its refined site also stands for the
// object and the fields that it touches, so every count by site is a count by those too.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "model/catalog.h"
#include "model/image.h"

namespace footfall {

enum class EventKind : uint32_t;

// An event of an execution that may change who owns some memory.
struct OwnerEvent {
  // The call that has asked for the memory.
  struct Caller {
    uint64_t return_address = 0;
    Place place{};
  };

  EventKind kind{};
  std::array<uint64_t, 4> values{};
  std::string_view text{};
  Caller caller{};
  LabelId label{};
  ThreadId thread = 0;
  uint32_t position = 0;  // In a batch, it comes after so many accesses.
};

// All that a refined site depends on, besides the plain site and the offset in an element.
struct Owner {
  enum Part : uint32_t {
    kUntyped,
    kElements,
    kLaterElements,  // those after a first one that may be a header
    kPartCount
  };

  uint32_t id = 0;  // It is dense from 0.

  static Owner of(ObjectId object, Part part) { return {object * kPartCount + part}; }
  ObjectId object() const { return id / kPartCount; }
  Part part() const { return static_cast<Part>(id % kPartCount); }
  bool operator==(const Owner&) const = default;
};

// Addresses that have one owner. In an array, none is 2^32 or more bytes after the origin.
struct OwnedRange {
  uint64_t start = 0;
  uint64_t bytes = 0;
  uint64_t origin = 0;  // the address of an element at or before the start, or 0 if there is none
  Owner owner{};

  bool holds(uint64_t address) const { return address - start < bytes; }
};

// Tells by one multiplication whether a distance from an origin falls on certain offsets of an
// element. The product is the offset as a fraction of the element's size.
struct OffsetTest {
  uint64_t factor = 0;
  uint64_t least = 0;
  uint64_t spread = 0;

  bool passes(uint64_t distance) const { return distance * factor - least <= spread; }
  bool passes_all() const { return factor == 0; }
};

// A plain site's refined site on one owner, for the addresses that pass the test.
struct Refinement {
  SiteId site = 0;
  ObjectId object = 0;  // the site's, which may be a part of the owner's
  OffsetTest offsets{};
};

// Refines the sites of one process image, as its memory is owned at present.
class OwnerFinder {
 public:
  struct Change {
    uint64_t start = 0;
    uint64_t end = 0;
    bool ends_steady_ranges = false;
  };

  virtual ~OwnerFinder() = default;

  // Returns the finder of a child that is forked now.
  virtual std::shared_ptr<OwnerFinder> forked() const = 0;
  // Returns the addresses whose owners may have changed. The result lasts until the next call.
  virtual std::span<const Change> follow(const OwnerEvent& event) = 0;

  // Starts to fetch what range_at() would need for these addresses.
  virtual void prefetch(std::span<const uint64_t> addresses) const = 0;
  // The range lies within the aligned 64 bytes around the address.
  virtual OwnedRange range_at(uint64_t address) = 0;
  // The range may be of any size. It is empty where small blocks come and go.
  virtual OwnedRange steady_range_at(uint64_t address) = 0;
  // `distance` is that of the access from its range's origin.
  virtual Refinement refine(SiteId plain, Owner owner, uint64_t distance) = 0;

  SiteId site_at(SiteId plain, uint64_t address) {
    const OwnedRange range = range_at(address);
    return refine(plain, range.owner, address - range.origin).site;
  }
};

}  // namespace footfall
