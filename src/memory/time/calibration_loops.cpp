#include "memory/time/calibration_loops.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/isa.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace footfall::calibration {

namespace {

constexpr size_t kHugePageBytes = 2 << 20;
constexpr size_t kLineWords = 8;
constexpr uint64_t kSteps = 1 << 18;
constexpr uint64_t kScatteredSteps = 1 << 15;

// The compiler must compute the value, and can assume nothing of it afterwards.
template <class T>
[[gnu::always_inline]] inline void keep(T& value) {
  __asm__ volatile("" : "+r"(value));
}

template <class Work>
double time_each(uint64_t steps, Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         static_cast<double>(steps);
}

template <class Step>
[[gnu::noinline]] double time_unrolled(Step step) {
  return time_each(kSteps, [&] {
    Step own = step;
#pragma GCC unroll 8
    for (uint64_t i = 0; i < kSteps; ++i) own();
  });
}

// `use` takes a line's first word, and returns what to add to the next address. The order is worked
// out beforehand, so that the loop has as few instructions as it can.
template <class Use>
[[gnu::noinline]] double scatter(Scatter& walk, Use use) {
  const uint64_t group = std::min(walk.lines, walk.lines_at_once) - 1;
  const uint64_t groups = (walk.lines - 1) & ~group;
  const unsigned half = std::bit_width(group) / 2;
  // A walk over a few lines goes through a short list many times, so that the list is cached too.
  std::vector<const uint64_t*> order(std::min(walk.lines, kScatteredSteps));
  for (const uint64_t*& line : order) {
    const uint64_t i = walk.position++;
    const uint64_t mixed = i * 0x9e3779b1 & group;
    line = walk.buffer.words() + ((i & groups) | ((mixed ^ mixed >> half) * 0x2545f491 & group)) *
                                     walk.spacing * kLineWords;
  }
  return time_each(kScatteredSteps, [&order, use]() mutable {
    uint64_t carried = 0;
    for (size_t lap = order.size(); lap <= kScatteredSteps; lap += order.size()) {
#pragma GCC unroll 4
      for (const uint64_t* const line : order) carried = use(line[carried]);
    }
    keep(carried);
  });
}

// Runs `work` on two threads at once, and returns the time of the first.
template <class Work>
double time_two_threads(uint64_t steps, Work work) {
  std::atomic<int> arrived = 0;
  const auto meet = [&] {
    for (++arrived; arrived < 2;) std::this_thread::yield();
  };
  std::thread other([&] {
    meet();
    work(1);
  });
  meet();
  const double ns = time_each(steps, [&] { work(0); });
  other.join();
  return ns;
}

}  // namespace

Buffer::Buffer(size_t bytes, bool wants_huge_pages)
    : bytes_(bytes),
      mapping_(::mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (mapping_ == MAP_FAILED) throw_errno("cannot get the memory to calibrate with");
  words_ = static_cast<uint64_t*>(mapping_) +
           -reinterpret_cast<uintptr_t>(mapping_) % kHugePageBytes / sizeof(uint64_t);
  ::madvise(words_, bytes, wants_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

Buffer::~Buffer() { ::munmap(mapping_, bytes_ + kHugePageBytes); }

// The first word of each line stays 0. The second keeps the kernel from merging equal pages.
void Buffer::fill() const {
  for (size_t word = 1; word < bytes_ / sizeof(uint64_t); word += 4096 / sizeof(uint64_t))
    words_[word] = word;
}

// Some processors add constants without waiting, so these add a register.
double dependent_additions() {
  uint64_t one = 1;
  keep(one);
  return time_unrolled([sum = one, one]() mutable { keep(sum += one); });
}

double independent_additions() {
  constexpr size_t kChains = 8;
  uint64_t one = 1;
  keep(one);
  return time_unrolled([sums = std::array<uint64_t, kChains>{}, one]() mutable {
#pragma GCC unroll 8
           for (uint64_t& sum : sums) keep(sum += one);
         }) /
         kChains;
}

double float_additions() {
  volatile double kept = 1;
  return time_each(kSteps, [&] {
    const double one = kept;
    double sum = 0;
#pragma GCC unroll 8
    for (uint64_t i = 0; i < kSteps; ++i) sum += one;
    kept = sum;
  });
}

double forwarded_additions() {
  volatile uint64_t counter = 0;
  volatile uint64_t* place = &counter;
  keep(place);
  return time_unrolled([place] { *place = *place + 1; });
}

double atomic_additions() {
  std::atomic<uint64_t> counter = 0;
  return time_unrolled([&counter] { ++counter; });
}

double branches(bool is_random) {
  uint64_t mask = is_random ? uint64_t{1} << 63 : 0;
  keep(mask);
  return time_unrolled([state = uint64_t{1}, taken = uint64_t{0}, mask]() mutable {
    state = state * 0x5851f42d4c957f2d + 1;
    if ((state & mask) != 0) keep(++taken);
  });
}

double Scatter::chase() {
  return scatter(*this, [](uint64_t word) { return word; });
}

double Scatter::gather() {
  return scatter(*this, [](uint64_t word) {
    keep(word);
    return uint64_t{0};
  });
}

double Scatter::gather_and_use() {
  return scatter(*this, [](uint64_t word) {
#pragma GCC unroll 40
    for (int i = 0; i < kBusyInstructions; ++i) keep(word += word);
    return uint64_t{0};
  });
}

double Scatter::gather_and_work() {
  return scatter(*this, [](uint64_t word) {
    keep(word);
#pragma GCC unroll 10
    for (int i = 0; i < kBusyInstructions / 4; ++i) {
      uint64_t other = i;
      keep(other);
      for (int k = 0; k < 3; ++k) keep(other += other);
    }
    return uint64_t{0};
  });
}

// It goes through both halves at once, since most loops have several streams.
double sweep(const Buffer& buffer, size_t bytes, Sweep kind, bool uses_whole_lines) {
  using Pair = Vector<uint64_t, 16>;
  constexpr size_t kLeastBytes = 8 << 20;
  Pair* const pairs = reinterpret_cast<Pair*>(buffer.words());
  const size_t half = bytes / sizeof(Pair) / 2;
  const size_t laps = std::max<size_t>(kLeastBytes / bytes, 1);
  const size_t step = uses_whole_lines ? 1 : 64 / sizeof(Pair);
  uint64_t zero = 0;
  keep(zero);
  const auto time_laps = [&](auto use) {
    return time_each(laps * bytes / 64, [=] {
      for (size_t lap = 0; lap < laps; ++lap) {
#pragma GCC unroll 4
        for (size_t i = 0; i < half; i += step) {
          use(pairs[i], zero);
          use(pairs[half + i], zero);
        }
        std::atomic_signal_fence(std::memory_order_seq_cst);
      }
    });
  };
  if (kind == Sweep::kRead)
    return time_laps(
        [](const volatile Pair& pair, uint64_t) { [[maybe_unused]] const Pair read = pair; });
#ifdef __x86_64__
  if (kind == Sweep::kStreamingStore) {
    return time_laps([](Pair& pair, uint64_t value) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(&pair),
                       _mm_cvtsi64_si128(static_cast<int64_t>(value)));
    });
  }
#endif
  return time_laps([](Pair& pair, uint64_t value) { pair += value; });
}

double crowded_walk(const Buffer& buffer, bool writes) {
  constexpr size_t kRows = 48;
  constexpr size_t kRowWords = 1024;
  constexpr size_t kColumns = 2048;
  volatile uint64_t* const words = buffer.words();
  uint64_t zero = 0;
  keep(zero);
  const auto time_columns = [&](auto use) {
    return time_each(kRows * kColumns, [=] {
      for (size_t column = 0; column < kColumns; ++column) {
        for (size_t row = 0; row < kRows; ++row) use(&words[row * kRowWords + column % 64]);
      }
    });
  };
  return writes ? time_columns([zero](volatile uint64_t* word) { *word = *word + zero; })
                : time_columns([](const volatile uint64_t* word) { (void)*word; });
}

double page_faults(bool wants_huge_pages) {
  constexpr size_t kBytes = 8 << 20;
  return time_each(kBytes / (wants_huge_pages ? kHugePageBytes : 4096),
                   [=] { Buffer(kBytes, wants_huge_pages).fill(); });
}

double shared_writes(bool is_atomic, bool is_one_line) {
  alignas(256) std::array<std::atomic<uint64_t>, 8 * kLineWords> words{};
  const uint64_t steps = is_atomic ? kSteps / 2 : 8 * kSteps;
  return time_two_threads(steps, [&, steps](size_t thread) {
    std::atomic<uint64_t>& own = words[thread * (is_one_line ? 1 : 4 * kLineWords)];
    for (uint64_t i = 0; is_atomic && i < steps; ++i) ++own;
    for (uint64_t i = 0; !is_atomic && i < steps; ++i)
      own.store(own.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  });
}

// A thread that is kept from running must not hold the other up for long.
double line_transfers() {
  constexpr uint64_t kTransfers = 1 << 13;
  constexpr int64_t kMostSpins = 20'000'000;
  alignas(256) std::atomic<uint64_t> turn = 0;
  return time_two_threads(kTransfers, [&](uint64_t thread) {
    int64_t spins = kMostSpins;
    for (uint64_t next = thread; next < kTransfers; next += 2) {
      while (turn.load(std::memory_order_relaxed) < next && --spins > 0) {
      }
      turn.store(next + 1, std::memory_order_relaxed);
    }
  });
}

}  // namespace footfall::calibration
