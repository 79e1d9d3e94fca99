#pragma once

#include <cstdint>
#include <initializer_list>

namespace footfall::test {

// Random numbers that are the same for a seed on every machine and library (SplitMix64).
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  uint64_t any() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  uint32_t below(uint32_t end) { return any() % end; }
  bool one_in(uint32_t times) { return below(times) == 0; }
  uint32_t pick(std::initializer_list<uint32_t> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  uint64_t state_;
};

}  // namespace footfall::test
