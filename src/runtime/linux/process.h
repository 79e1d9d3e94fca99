// What the library knows of the process that it is in.
#pragma once

#include <atomic>
#include <cstdint>

namespace footfall::runtime {

// Which of footfall's commands the process runs under. It is set before the program starts.
enum class Listener : uint8_t { kNobody, kRecorder, kStat, kTimeline };
[[gnu::visibility("hidden")]] extern Listener listener;

// Asks footfall's recorder (requests.h). Anywhere else the answer is 0.
uint64_t request(uint64_t number, const void* first = nullptr, void* second = nullptr,
                 uint64_t third = 0);

// Valgrind cannot run rdpmc.
bool may_read_pages();

// A number that changes in the child at a fork, however that is made.
class Epoch {
 public:
  static uint64_t current();
  // Only for a value from current().
  static bool is_current(uint64_t epoch) { return now_->load(std::memory_order_relaxed) == epoch; }

 private:
  static void prepare();

  [[gnu::visibility("hidden")]] static std::atomic<uint64_t>* now_;  // 0 after a fork
};

// Memory that does not come from the program's allocator, which may itself hold markers. It is
// zeroed, and null if there is none.
void* map_memory(uint64_t bytes);
void unmap_memory(void* memory, uint64_t bytes);

}  // namespace footfall::runtime
