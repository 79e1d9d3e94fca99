// From the addresses and symbols that a user types to places in files.
#pragma once

#include "model/flow_choice.h"
#include "symbols/symbolizer.h"

namespace footfall {

// A place is ADDRESS, SYMBOL or SYMBOL+OFFSET, as `nm` gives them for the program, or with @FILE
// for another binary. Failing that it may be the kernel's or, with 0x, an address at run time. An
// address is hexadecimal, unless it lies in the code only as decimal. Each method throws
// UsageError.
class CodeRanges {
 public:
  // `program` may be empty.
  CodeRanges(std::string program, const std::vector<std::string>& search_paths, bool has_kernel)
      : program_(std::move(program)),
        has_kernel_(has_kernel),
        symbolizer_(catalog_, search_paths) {}

  CodeRange point(std::string_view option, std::string_view text);
  // FIRST,LAST; or a symbol, for all of its function.
  CodeRange range(std::string_view option, std::string_view text);

 private:
  struct Spot {
    std::string path;  // empty for an address in no file
    uint64_t address = 0;
    std::optional<uint64_t> offset{};
    uint64_t function_bytes = 0;
    int radix = 0;  // in which a number without 0x was read; both ends of a range share it
  };

  // `first` is the start of the range that this place ends.
  Spot spot_of(std::string_view option, std::string_view text, const Spot* first = nullptr);
  void check_run_time_address(std::string_view option, std::string_view text,
                              uint64_t address) const;
  static CodeRange range_of(std::string_view option, std::string_view text, const Spot& first,
                            uint64_t last);

  std::string program_;
  bool has_kernel_;
  Catalog catalog_;
  Symbolizer symbolizer_;
};

}  // namespace footfall
