#pragma once

#include <future>
#include <map>

#include "base/thread_pool.h"
#include "formats/perf/header.h"
#include "model/losses.h"
#include "symbols/name_list.h"

namespace footfall {

// Compares the recording's host name and kernel release with this machine's.
bool is_of_this_machine(const perf::Header& header);

// Names kernel code from this machine's kallsyms or the copy in perf's cache, provided that the
// symbols belong to the profiled kernel.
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
  uint64_t shift_ = 0;  // added to a profile address to get its address in kallsyms
};

}  // namespace footfall
