// Reading a counter without a system call, through the page that the kernel maps for its event.
// Only the event's own thread may.
#pragma once

#include <linux/perf_event.h>

#include <atomic>
#include <cstdint>

namespace footfall::runtime {

// The processor's own instructions. Tests use a made-up one.
struct Processor {
#if defined(__x86_64__)
  static constexpr bool kCanRead = true;
  static constexpr uint64_t kUserAccess = 0;  // what to set in config1

  // Neither rdpmc nor mrs waits for earlier instructions, or holds up later ones.
  static void fence() { __asm__ volatile("lfence" ::: "memory"); }
  static uint64_t counter(uint32_t number) {
    return __builtin_ia32_rdpmc(static_cast<int>(number));
  }
  static uint64_t clock() { return __builtin_ia32_rdtsc(); }
#elif defined(__aarch64__)
  static constexpr bool kCanRead = true;
  static constexpr uint64_t kUserAccess = 2;

  static void fence() { __asm__ volatile("isb" ::: "memory"); }
  static uint64_t counter(uint32_t number) {
    uint64_t value = 0;
    // A system register is named in the instruction, so each needs its own.
    switch (number) {
      // clang-format off
#define FOOTFALL_CASE(n, name) case n: __asm__ volatile("mrs %0, " name : "=r"(value)); break;
#define FOOTFALL_ONE(n) FOOTFALL_CASE(n, "pmevcntr" #n "_el0")
#define FOOTFALL_TEN(tens) \
      FOOTFALL_ONE(tens##0) FOOTFALL_ONE(tens##1) FOOTFALL_ONE(tens##2) FOOTFALL_ONE(tens##3) \
      FOOTFALL_ONE(tens##4) FOOTFALL_ONE(tens##5) FOOTFALL_ONE(tens##6) FOOTFALL_ONE(tens##7) \
      FOOTFALL_ONE(tens##8) FOOTFALL_ONE(tens##9)
      FOOTFALL_TEN() FOOTFALL_TEN(1) FOOTFALL_TEN(2) FOOTFALL_ONE(30)
      FOOTFALL_CASE(31, "pmccntr_el0")
      FOOTFALL_CASE(32, "S3_3_C9_C4_0")  // PMICNTR_EL0, which older assemblers do not know
#undef FOOTFALL_TEN
#undef FOOTFALL_ONE
#undef FOOTFALL_CASE
                                             // clang-format on
          default : break;
    }
    return value;
  }
  static uint64_t clock() {
    uint64_t value = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(value));
    return value;
  }
#else
  static constexpr bool kCanRead = false;
  static constexpr uint64_t kUserAccess = 0;

  static void fence() {}
  static uint64_t counter(uint32_t /*number*/) { return 0; }
  static uint64_t clock() { return 0; }
#endif
};

struct PageReading {
  uint64_t count = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
  bool is_timed = false;  // if not, both times are those of the kernel's last look
};

// For Intel's top-down metrics the page names this register, which holds a byte of each, as a share
// of the slots. Only the kernel can turn those into counts.
constexpr uint32_t kMetricsRegister = 1 << 29;

// False if the event is not on a counter now, or user code may not read it.
template <class Cpu>
bool read_page(const volatile perf_event_mmap_page& page, Cpu& cpu, bool wants_times,
               PageReading& out) {
  uint32_t sequence = 0;
  do {
    sequence = page.lock;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const uint32_t index = page.index;
    if (page.cap_user_rdpmc == 0 || index == 0 || ((index - 1) & kMetricsRegister) != 0)
      return false;
    // The kernel starts a counter below zero, so that it interrupts on overflowing.
    const unsigned unused_bits = (64 - page.pmc_width) % 64;
    const auto raw = static_cast<int64_t>(cpu.counter(index - 1) << unused_bits) >> unused_bits;
    out.count = static_cast<uint64_t>(page.offset) + static_cast<uint64_t>(raw);
    if (wants_times) {
      uint64_t since = 0;
      out.is_timed = page.cap_user_time != 0;
      if (out.is_timed) {
        uint64_t cycles = cpu.clock();
        if (page.cap_user_time_short != 0)
          cycles = page.time_cycles + ((cycles - page.time_cycles) & page.time_mask);
        const unsigned shift = page.time_shift % 64;
        const uint64_t low = cycles & ((uint64_t{1} << shift) - 1);
        since =
            page.time_offset + (cycles >> shift) * page.time_mult + (low * page.time_mult >> shift);
      }
      out.enabled_ns = page.time_enabled + since;
      out.running_ns = page.time_running + since;
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
  } while (page.lock != sequence);
  return true;
}

}  // namespace footfall::runtime
