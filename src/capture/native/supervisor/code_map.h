#pragma once

#include <functional>
#include <map>

#include "capture/native/supervisor/program_memory.h"
#include "capture/native/supervisor/translator.h"

namespace footfall::native {

// Where a process has code, and whose that code is. It asks the kernel about an address when that
// is first jumped to, and must be told when mappings change.
class CodeMap {
 public:
  using AnnounceModule = std::function<Hooks(const NewModule&)>;

  explicit CodeMap(AnnounceModule announce) : announce_(std::move(announce)) {}

  // Fills in all of `source` but its pc and id. Its code lies in `buffer`, and is empty if the
  // address cannot be executed. A thread id of 0 keeps it to what is known, and then it may return
  // false.
  bool fetch(const ProgramMemory& memory, pid_t tid, BlockSource& source, std::string& buffer);

  // The range has another protection, or if `is_gone`, another content.
  void forget(uint64_t start, uint64_t end, bool is_gone);

  // For a process that has run natively. Returns the pages of translated code that are no longer
  // as they were.
  std::vector<uint64_t> changed_pages(const ProgramMemory& memory,
                                      const std::vector<Mapping>& mappings);
  // Learns of every file of code, as if it were about to run.
  void add_modules(const std::vector<Mapping>& mappings, pid_t tid);

  const std::map<uint64_t, uint32_t>& hooks() const { return hooks_; }
  bool has_sanitizer() const { return has_sanitizer_; }
  // From now on the process may have registered for restartable sequences, so a module that has
  // any makes this and later calls throw Error.
  void forbid_restartable_sequences();

 private:
  struct Region {
    uint64_t end = 0;
    uint32_t module = 0;
    bool may_change = false;
    bool is_vdso = false;
  };
  struct Module {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t inode = 0;
    uint64_t bias = 0;
    uint32_t id = 0;
  };

  const Region* region_at(uint64_t address, pid_t tid);
  uint32_t module_of(const Mapping& mapping, pid_t tid);

  AnnounceModule announce_;
  std::map<uint64_t, Region> regions_;  // by their starts
  std::vector<Module> modules_;
  std::map<uint64_t, uint32_t> hooks_;     // by address
  std::map<uint64_t, std::string> pages_;  // copies of code that cannot change
  std::string rseq_user_;
  bool forbids_rseq_ = false;
  bool has_sanitizer_ = false;
};

}  // namespace footfall::native
