// Resolves the data addresses of samples to variables, mappings or pages, by tracking all the
// mappings of each process.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "formats/perf/code_map.h"

namespace footfall {

class DataMap {
 public:
  DataMap(const perf::Header& header, CodeMap& code, SampleCatalog& catalog)
      : header_(header), code_(code), catalog_(catalog) {}

  // These do nothing unless an event has data addresses.
  void map(const perf::Mapping& mapping, bool is_code);
  void fork(uint32_t pid, uint32_t parent_pid);
  void exec(uint32_t pid);

  // Nothing if the sample says nothing of an access.
  std::optional<DataAccess> access_of(const perf::SampleRecord& sample);

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t offset = 0;
    const Binary* file = nullptr;  // anonymous memory has one too, with a path such as "[heap]"
    DataObject::Kind kind{};
    bool is_code = false;
  };
  using Ranges = std::map<uint64_t, Range>;  // by their ends

  bool has_addresses();
  static uint64_t end_of_new_memory(const Ranges& ranges, uint64_t start, uint64_t end);
  static const Range* code_beside(const Ranges& ranges, Ranges::const_iterator at);
  void resolve(const perf::SampleRecord& sample, DataAccess& access);
  bool find_variable(uint32_t pid, const Range& code, const Range* holder, DataAccess& access);

  const perf::Header& header_;
  CodeMap& code_;
  SampleCatalog& catalog_;
  size_t events_seen_ = 0;
  bool has_addresses_ = false;
  std::set<Binary> files_;
  std::unordered_map<uint32_t, Ranges> processes_;
  std::unordered_map<const Variable*, DataObjectId> variables_;
};

}  // namespace footfall
