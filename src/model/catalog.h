// The names behind the integers that travel in batches. Sources add to the catalog as they meet
// new code; equal entries get one id, whichever process or input they come from.
// Only the source's thread adds to it, and any thread may look up the ids that it has been given.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace footfall {

// Id 0 of each stands for "unknown".
enum class FunctionId : uint32_t {};
enum class SourceLineId : uint32_t {};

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
  bool operator==(const Site&) const = default;
};

// What the binaries that ran say of one of their source files.
struct SourceOrigin {
  std::string digest;    // the file's MD5 from the debug information, in hexadecimal; or empty
  int64_t built_ns = 0;  // when the oldest of those binaries was written, since 1970
};

class Catalog {
 public:
  Catalog();
  ~Catalog();

  FunctionId intern(const Function& function);
  SourceLineId intern(const SourceLine& line);
  SiteId intern(const Site& site, bool write);

  void note_origin(const std::string& file, const SourceOrigin& origin);

  // By file. Only the source's thread may call this one.
  const std::map<std::string, SourceOrigin>& source_origins() const;
  const Function& function(FunctionId id) const;
  const SourceLine& source_line(SourceLineId id) const;
  const Site& site(SiteId id) const;

  size_t function_count() const;
  size_t source_line_count() const;
  size_t site_count() const;  // every SiteId is below this

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace footfall
