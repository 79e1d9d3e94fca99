// A few lines of a Makefile can ask for any amount of time, memory and stack. The reader pays for
// all three from a Budget, and gives up on whatever it does not cover.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace footfall {

// Thrown where a value cannot be known, and caught where that can be reported. It never leaves
// this folder. The cause completes the sentence "It depends on ...".
struct Undecidable {
  std::string cause;
};

// Gives a variable a value until the end of the scope.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& variable, T value)
      : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = std::move(saved_); }

 private:
  T& variable_;
  T saved_;
};

class Budget {
 public:
  // A unit is about one byte copied or kept; this is the price of a step or a string besides.
  static constexpr uint64_t kStep = 32;

  void spend(uint64_t units) {
    if (units > left_ - reserved_) throw Undecidable{"more work than footfall allows"};
    left_ -= units;
  }

  // One more level of recursion, while the result lives.
  [[nodiscard]] ScopedValue<int> descend() {
    if (depth_ == kMaxDepth) throw Undecidable{"deeper nesting than footfall allows"};
    spend(kStep);
    return {depth_, depth_ + 1};
  }

  // Holds back half of what is left while the result lives, so that one runaway expression leaves
  // something for the rest of the file.
  [[nodiscard]] ScopedValue<uint64_t> ration() {
    return {reserved_, reserved_ > 0 ? reserved_ : left_ / 2};
  }

 private:
  static constexpr int kMaxDepth = 400;

  uint64_t left_ = 64 << 20;
  uint64_t reserved_ = 0;
  int depth_ = 0;
};

}  // namespace footfall
