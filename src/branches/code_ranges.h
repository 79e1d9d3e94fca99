// Resolves the addresses and symbols that a user types to offsets in files.
#pragma once

#include "model/flow_choice.h"
#include "symbols/symbolizer.h"

namespace footfall {

// A place is ADDRESS, SYMBOL or SYMBOL+OFFSET, as `nm` prints them for the program; @FILE selects
// another binary. Failing that, it may be in the kernel or, with 0x, be a run-time address. An
// address is hexadecimal unless only its decimal reading lies in the code. Errors throw UsageError.
class CodeRanges {
 public:
  // `program` may be empty.
  CodeRanges(std::string program, const std::vector<std::string>& search_paths, bool has_kernel)
      : program_(std::move(program)),
        has_kernel_(has_kernel),
        symbolizer_(catalog_, search_paths) {}

  CodeRange point(std::string_view option, std::string_view text);
  // `text` is FIRST,LAST, or a symbol, which stands for its whole function.
  CodeRange range(std::string_view option, std::string_view text);

 private:
  struct Resolved {
    std::string path;  // empty for an address in no file
    uint64_t address = 0;
    std::optional<uint64_t> offset{};
    uint64_t function_bytes = 0;
    int radix = 0;  // of a number without 0x; both ends of a range use the same radix
  };

  // When `text` is the end of a range, `first` is the range's start.
  Resolved resolve(std::string_view option, std::string_view text, const Resolved* first = nullptr);
  void check_run_time_address(std::string_view option, std::string_view text,
                              uint64_t address) const;
  static CodeRange range_of(std::string_view option, std::string_view text, const Resolved& first,
                            uint64_t last);

  std::string program_;
  bool has_kernel_;
  Catalog catalog_;
  Symbolizer symbolizer_;
};

}  // namespace footfall
