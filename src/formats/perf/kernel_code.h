#pragma once

#include <future>
#include <map>

#include "base/thread_pool.h"
#include "formats/perf/header.h"
#include "model/losses.h"
#include "symbols/name_list.h"

namespace footfall {

// By its host's name and its kernel's release.
bool is_of_this_machine(const perf::Header& header);

// Names the code of a profile's kernel, from this machine's symbols or perf's copy of them, and
// only if they are that kernel's.
class KernelCode {
 public:
  KernelCode(const perf::Header& header, bool is_live, Losses& losses);

  void map(const perf::Mapping& mapping);
  Function function_at(uint64_t address);

 private:
  std::string build_id() const;
  bool is_this_machines() const;
  void load_names();

  const perf::Header& header_;
  bool is_live_;
  Losses& losses_;
  std::map<uint64_t, perf::Mapping> modules_;  // by their ends
  std::optional<perf::Mapping> kernel_;
  bool has_sought_names_ = false;
  // The kernel is slow to list its names, so another thread reads them while samples are decoded.
  std::packaged_task<std::unique_ptr<KernelNames>()> load_own_names_;
  std::future<std::unique_ptr<KernelNames>> own_names_;
  ThreadPool pool_{2};
  std::optional<ThreadPool::Task> loader_;
  std::unique_ptr<KernelNames> names_;
  uint64_t shift_ = 0;  // from the profile's addresses to the names', which a reboot changes
};

}  // namespace footfall
