// The loops that calibration times. Each returns the nanoseconds of one step.
#pragma once

#include <cstddef>
#include <cstdint>

namespace footfall::calibration {

// Anonymous memory, aligned to a huge page. Throws Error if there is none to be had.
class Buffer {
 public:
  Buffer(size_t bytes, bool wants_huge_pages);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  uint64_t* words() const { return words_; }
  // The walks below need this first.
  void fill() const;

 private:
  size_t bytes_;
  void* mapping_;
  uint64_t* words_;
};

double dependent_additions();
double independent_additions();
double float_additions();
double forwarded_additions();
double atomic_additions();
double branches(bool is_random);

// Visits lines in an order that no prefetcher foresees. All the counts are powers of two.
struct Scatter {
  const Buffer& buffer;
  uint64_t lines = 0;
  uint64_t spacing = 1;                 // in lines
  uint64_t lines_at_once = UINT64_MAX;  // It finishes each such group before it begins the next.
  uint64_t position = 0;

  double chase();  // Each address depends on the load before.
  double gather();
  // In these two, each load comes with that many instructions, which depend on it or do not.
  static constexpr int kBusyInstructions = 40;
  double gather_and_use();
  double gather_and_work();
};

enum class Sweep { kRead, kUpdate, kStreamingStore };
// A step is a line. A cache delivers lines faster than a loop can use all of them.
double sweep(const Buffer& buffer, size_t bytes, Sweep kind, bool uses_whole_lines);

// Goes down the columns of a matrix whose rows are a multiple of a page apart. A step is a line.
double crowded_walk(const Buffer& buffer, bool writes);

double page_faults(bool wants_huge_pages);  // A step is a page.

// Two threads write their own words, in one line or in two.
double shared_writes(bool is_atomic, bool is_one_line);
double line_transfers();

}  // namespace footfall::calibration
