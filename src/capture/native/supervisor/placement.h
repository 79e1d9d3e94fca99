#pragma once

#include <cstdint>
#include <map>

#include "capture/native/protocol/layout.h"

namespace footfall::native {

// Chooses addresses for a program's mappings as the kernel would without randomisation: the highest
// gap that fits. So they are the same in every run, even where randomisation cannot be turned off.
class Placement {
 public:
  static constexpr uint64_t kProgramAddress = 0x5550'0000'0000;  // of a position-independent one
  static constexpr uint64_t kMappingsEnd = ArenaShape::kUsualAddress - (uint64_t{1} << 30);
  static constexpr uint64_t kStackEnd = 0x7ff8'0000'0000;

  // Finds a place, and marks it as taken. Returns 0 if there is none.
  uint64_t reserve(uint64_t bytes, uint64_t alignment);
  void take(uint64_t start, uint64_t end);
  void release(uint64_t start, uint64_t end);
  bool is_free(uint64_t start, uint64_t end) const;

 private:
  std::map<uint64_t, uint64_t> taken_;  // the ends by the starts; no two touch
};

}  // namespace footfall::native
