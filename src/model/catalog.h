// The names behind the integers that travel in batches. Sources add to the catalog as they meet
// new code; equal entries get one id, whichever process or input they come from.
// Any thread may add a site, and look up the ids that it has been given. Only the source's thread
// adds anything else.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "model/data_types.h"

namespace footfall {

// Id 0 of each stands for "unknown".
enum class FunctionId : uint32_t {};
enum class SourceLineId : uint32_t {};
enum class LabelId : uint32_t {};

// Dense from 0, and odd exactly for writes, so that hot loops need no table to tell.
using SiteId = uint32_t;
constexpr bool is_write(SiteId site) { return (site & 1) != 0; }

constexpr uint32_t kMaxAccessBytes = 1 << 16;

// Sizes 1, 2, 4 ... 64, then all others.
constexpr size_t kSizeClasses = 8;
constexpr std::array<std::string_view, kSizeClasses> kSizeClassNames = {"1",  "2",  "4",  "8",
                                                                        "16", "32", "64", "other"};
using SizeCounts = std::array<uint64_t, kSizeClasses>;

constexpr size_t size_class(uint32_t bytes) {
  return (bytes & (bytes - 1)) == 0 && bytes <= 64 ? std::countr_zero(bytes) : kSizeClasses - 1;
}

struct Function {
  std::string name;  // demangled; empty where no symbol holds the code
  std::string module;
  std::string file;
  bool operator==(const Function&) const = default;
};

struct SourceLine {
  std::string file;
  uint32_t line = 0;
  bool operator==(const SourceLine&) const = default;
};

struct Place {
  FunctionId function{};
  SourceLineId line{};
  auto operator<=>(const Place&) const = default;
};

using ObjectId = uint32_t;  // whose memory an access is to (memory/objects); 0 is unknown

// Where accesses come from: one operand of one instruction, as far as the source knows.
struct Site {
  uint64_t instruction_address = 0;
  Place place;
  uint32_t size = 1;  // from 1 to kMaxAccessBytes
  ObjectId object = 0;
  uint64_t module_start = 0;  // where its file is loaded; known along with the object
  FunctionId inlined{};       // the library's function that was inlined at the place, if any
  Place caller{};             // If the place is in a library, this is the user's that led there.
  FieldSpan fields{};         // of the object's type
  bool operator==(const Site&) const = default;
};

// What the binaries that ran say of one of their source files.
struct SourceOrigin {
  std::string digest;    // the file's MD5 from the debug information, in hexadecimal; or empty
  int64_t built_ns = 0;  // when the oldest of those binaries was written, since 1970
};

class AllocationNamer;

class Catalog {
 public:
  Catalog();
  ~Catalog();

  FunctionId intern(const Function& function);
  SourceLineId intern(const SourceLine& line);
  LabelId intern(const DataLabel& label);
  SiteId intern(const Site& site, bool write);

  void note_origin(const std::string& file, const SourceOrigin& origin);

  // By file. Only the source's thread may call this one.
  const std::map<std::string, SourceOrigin>& source_origins() const;
  const Function& function(FunctionId id) const;
  const SourceLine& source_line(SourceLineId id) const;
  const DataLabel& label(LabelId id) const;
  const Site& site(SiteId id) const;
  // The site that differs from this one only in having no fields.
  SiteId without_fields(SiteId id) const;

  size_t function_count() const;
  size_t source_line_count() const;
  size_t site_count() const;  // every SiteId is below this

  // The rest says how allocations are named, and is only for the source's thread.
  AllocationNamer* namer = nullptr;      // There is one while an engine has the binaries at hand.
  std::map<std::string, bool> wrappers;  // from --alloc-fn, each with whether it has been met

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace footfall
