// perf_event_open over a processor that does not exist, which works only when it is told to.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "runtime/linux/kernel.h"

namespace footfall::test {

class MadeUpKernel final : public runtime::Kernel {
 public:
  static constexpr uint32_t kAtomType = 10;
  static constexpr int kAtomCpu = 2;

  // What rdpmc and its kin would do.
  struct Cpu {
    static void fence() {}
    static uint64_t clock() { return 0; }
    uint64_t counter(uint32_t number) const { return kernel->events_[number].raw(); }
    long read(int fd, uint64_t* words, size_t count) const {
      return kernel->read(fd, words, count);
    }

    MadeUpKernel* kernel;
  };

  // With no PMU for 0, and a hybrid one for 2.
  explicit MadeUpKernel(int kinds_of_core);
  MadeUpKernel(const MadeUpKernel&) = delete;
  MadeUpKernel& operator=(const MadeUpKernel&) = delete;
  ~MadeUpKernel();

  void write(const std::string& path, const std::string& text) const;

  // Each nanosecond, an event that has a counter counts rate() of its config.
  void work(uint64_t nanoseconds);
  static uint64_t rate(uint64_t config) { return config % 256 + (config >> 8) % 256 + 1; }

  const char* root() const override { return root_.c_str(); }
  int open(perf_event_attr& attributes, int leader) override;
  void close(int fd) override { events_[fd].is_open = false; }
  void set_enabled(int fd, bool enabled) override;
  uint64_t id_of(int fd) override { return events_[fd].is_open ? fd + 1 : 0; }
  long read(int fd, uint64_t* words, size_t count) override;
  const perf_event_mmap_page* map(int fd, size_t pages) override;
  void unmap(const perf_event_mmap_page* /*page*/, size_t /*pages*/) override {}
  int current_cpu() override { return cpu; }

  size_t open_events() const;
  const perf_event_attr& attributes_of(int fd) const { return events_[fd].attributes; }

  size_t counters = 4;
  size_t free_counters = 4;  // a watchdog may hold some, which opening does not notice
  bool allows_rdpmc = true;
  bool allows_kernel_mode = true;
  bool counts = true;
  bool takes_extended_types = true;  // generic events that name their PMU
  unsigned most_precision = 0;
  int cpu = 0;
  size_t reads = 0;

 private:
  struct Event {
    // 48 bits that start just short of wrapping.
    uint64_t raw() const { return (count - loaded_at - 1000) % (uint64_t{1} << 48); }

    perf_event_attr attributes;
    int leader;
    uint32_t pmu;
    bool is_open = true;
    uint64_t count = 0;
    uint64_t loaded_at = 0;
    perf_event_mmap_page page{};
  };

  std::vector<Event*> group_of(int leader);
  void take_turn(uint64_t nanoseconds);

  int kinds_of_core_;
  std::filesystem::path root_;
  std::deque<Event> events_;  // by descriptor
  size_t turn_ = 0;
};

}  // namespace footfall::test
