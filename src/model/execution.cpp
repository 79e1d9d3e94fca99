#include "model/execution.h"

#include <numeric>

#include "base/error.h"

namespace footfall {

void throw_bad_record() { throw BadData("a record does not fit any block of code"); }

uint64_t Block::instruction_address(size_t index) const {
  return std::accumulate(lengths.data(), lengths.data() + std::min(index, lengths.size()), address);
}

std::vector<uint8_t> Block::spare_words() const {
  std::vector<uint8_t> words(record_words - 1);
  std::iota(words.begin(), words.end(), 1);
  for (const BlockAccess& access : accesses) std::erase(words, access.address.word);
  if (stack_pointer) std::erase(words, stack_pointer->word);
  return words;
}

void Block::check() const {
  bool sound = record_words >= 1 && retired <= lengths.size() && exit <= BlockExit::kSyscall &&
               accesses.size() <= kMaxBlockAccesses && lengths.size() <= UINT8_MAX &&
               std::accumulate(lengths.begin(), lengths.end(), size_t{0}) == code.size() &&
               (places.empty() || places.size() == lengths.size()) &&
               (!stack_pointer || stack_pointer->word < record_words);
  uint8_t previous = 0;
  for (const BlockAccess& access : accesses) {
    sound = sound && access.address.word < record_words && access.instruction < lengths.size() &&
            access.instruction >= previous;
    previous = access.instruction;
  }
  if (!sound) throw BadData("the definition of a block of code contradicts itself");
}

}  // namespace footfall
