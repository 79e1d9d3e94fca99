// What debug information says of a program's data. A recording holds these, so that they outlive
// the binary.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

constexpr uint32_t kMaxTypeBytes = 1 << 30;
constexpr size_t kMaxFields = 1024;

// A member of a struct. Members that overlap, as bit fields and those of a union do, are one field,
// whose name has theirs between bars.
struct Field {
  std::string name;
  uint32_t offset = 0;
  uint32_t size = 0;  // It is 0 only for a flexible array member.
  uint32_t alignment = 1;
  uint32_t scalar_bytes = 0;  // of the field or of its elements; 0 unless those are scalars

  uint32_t end() const { return offset + size; }
  auto operator<=>(const Field&) const = default;
};

// The fields that an access overlaps. In an array they may go on into the next element.
struct FieldSpan {
  uint16_t first = 0;
  uint16_t count = 0;
  bool is_raw = false;    // It touches padding, or only a part of a scalar.
  bool is_later = false;  // It is past the first element, in a block of Extent::kArrayOrFirst.

  FieldSpan in_any_element() const { return {first, count, is_raw}; }
  auto operator<=>(const FieldSpan&) const = default;
};

struct DataType {
  std::string name;  // It is empty if the type is unknown.
  uint32_t size = 0;
  uint32_t alignment = 1;
  std::vector<Field> fields{};            // by offset; a scalar or a library's class has none
  std::vector<std::string> held_types{};  // the names of the user's structs within it, at any depth

  bool has_flexible_member() const { return !fields.empty() && fields.back().size == 0; }

  // The span of an access, and the offsets around its own at which an access has the same one.
  struct Overlap {
    FieldSpan span;
    uint32_t first_offset = 0;
    uint32_t offsets = 1;
  };
  Overlap overlap(uint32_t offset, uint32_t bytes, bool is_in_array) const;

  // Throws BadData unless the fields are in order, and lie within the type.
  void check() const;
  auto operator<=>(const DataType&) const = default;
};

// For a table or a sentence: it leaves out what the standard library adds to a name by default.
std::string brief_type_name(std::string_view name);

// How the address that a program uses follows from the one that the allocator gave. A wrapper may
// put a header first, and may round to an alignment.
struct Displacement {
  uint64_t before = 0;
  uint64_t mask = UINT64_MAX;
  uint64_t after = 0;  // It is 0 unless there is a mask.

  bool is_aligned() const { return mask != UINT64_MAX; }
  uint64_t applied_to(uint64_t block) const { return ((block + before) & mask) + after; }
  Displacement plus(uint64_t bytes) const {
    return is_aligned() ? Displacement{before, mask, after + bytes} : Displacement{before + bytes};
  }
  auto operator<=>(const Displacement&) const = default;
};

// Where a block has elements of its type. The numbers are part of the .ffr format.
enum class Extent : uint8_t {
  kNone,   // It has none, but belongs to a container of that type, as a hash table's buckets do.
  kArray,  // They fill it.
  kOne,    // One fills it.
  kFirst,  // There is one, and anything may follow it.
  kArrayOrFirst,  // The block's size allows both, so that only the accesses can tell.
};

// What is certain of a variable, or of the blocks that one chain of calls allocates.
struct DataLabel {
  // A function that was inlined around the allocation, and the line that called it.
  struct InlinedCall {
    std::string function;
    std::string file;
    uint32_t line = 0;
    auto operator<=>(const InlinedCall&) const = default;
  };

  std::string variable{};
  DataType type{};
  std::string alias{};  // the typedef by which the program names the type, if there is one
  Extent extent = Extent::kNone;
  Displacement start{};                      // of the first element
  std::vector<InlinedCall> inlined_calls{};  // from the site outwards, for `report --alloc-fn`

  // Whether a block of so many bytes is as the extent says.
  bool fits(uint64_t bytes) const;
  auto operator<=>(const DataLabel&) const = default;
};

// The fields of a type at other offsets, in one array or in two.
struct LayoutChange {
  struct Move {
    uint8_t array = 0;
    uint32_t offset = 0;
  };

  DataType type;
  std::vector<Move> moves;      // by field
  std::vector<uint32_t> sizes;  // of an element of each array
};

}  // namespace footfall
