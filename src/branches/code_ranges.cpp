#include "branches/code_ranges.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "runtime/linux/kernel.h"
#include "symbols/elf_layout.h"
#include "symbols/name_list.h"

namespace footfall {

namespace {

constexpr int kHexadecimal = 16;
constexpr int kDecimal = 10;

std::optional<uint64_t> number_of(std::string_view text, int radix) {
  uint64_t number = 0;
  return runtime::parse_number(text, number, radix) ? std::optional(number) : std::nullopt;
}

// nm's padding with zeros, 0x, or a letter shows that a number is hexadecimal.
bool may_be_decimal(std::string_view text) {
  return !text.starts_with('0') && number_of(text, kDecimal).has_value();
}

bool has_hexadecimal_prefix(std::string_view text) {
  return text.starts_with("0x") || text.starts_with("0X");
}

bool is_kernel_address(uint64_t address) { return address >> 63 != 0; }

// For digits that could be hexadecimal or decimal, picks the radix that gives a code address.
int radix_that_fits(std::string_view option, std::string_view digits, const std::string& path,
                    const ElfLayout& layout) {
  const auto fits = [&](int radix) {
    const std::optional<uint64_t> address = number_of(digits, radix);
    return address && layout.offset_of(*address);
  };
  if (fits(kDecimal) && fits(kHexadecimal) && digits.size() > 1) {
    throw UsageError(fmt::format(
        "{0}: {1} is in the code of {2} both as hexadecimal and as decimal; write 0x{1}, or {3:#x} "
        "for the decimal one",
        option, digits, path, number_of(digits, kDecimal).value_or(0)));
  }
  return fits(kDecimal) ? kDecimal : kHexadecimal;
}

}  // namespace

CodeRanges::Resolved CodeRanges::resolve(std::string_view option, std::string_view text,
                                         const Resolved* first) {
  const size_t at = std::min(text.find('@'), text.size());
  const bool names_file = at < text.size();
  std::string_view name = trim(text.substr(0, at));
  uint64_t added = 0;
  if (const size_t plus = name.rfind('+'); plus != name.npos) {
    const std::string_view offset = name.substr(plus + 1);
    if (const auto bytes = number_of(offset, may_be_decimal(offset) ? kDecimal : kHexadecimal)) {
      added = *bytes;
      name = name.substr(0, plus);
    }
  }

  const std::optional<uint64_t> as_hexadecimal = number_of(name, kHexadecimal);
  // A name such as `add` is a number only if no function has it.
  const bool is_number = as_hexadecimal && name[0] <= '9';
  // A number that ends a range refers to the same file as the range's start.
  const bool is_in_start_file = first != nullptr && !names_file &&
                                (is_number || (as_hexadecimal && first->radix == kHexadecimal));
  std::error_code error;
  const std::string path = std::filesystem::canonical(names_file         ? text.substr(at + 1)
                                                      : is_in_start_file ? first->path
                                                                         : program_,
                                                      error);
  if (names_file && !std::filesystem::is_regular_file(path, error))
    throw UsageError(fmt::format("{}: {} is not a file", option, text.substr(at + 1)));
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ElfLayout layout = elf_layout_of(file.get());

  const auto resolve_number = [&](int radix) {
    const uint64_t number = number_of(name, radix).value_or(0);
    Resolved place{names_file || layout.offset_of(number) ? path : "", number + added,
                   layout.offset_of(number + added), 0, has_hexadecimal_prefix(name) ? 0 : radix};
    // A range may end beyond the code.
    if (place.path.empty() && first == nullptr) check_run_time_address(option, name, number);
    return place;
  };
  if (is_number) {
    return resolve_number(!may_be_decimal(name) ? kHexadecimal
                          : first != nullptr && first->radix != 0
                              ? first->radix
                              : radix_that_fits(option, name, path, layout));
  }

  Module& module = symbolizer_.open(path, 0, std::move(file));
  std::set<uint64_t> found = module.addresses_named(name);
  std::erase_if(found, [&](uint64_t address) { return !layout.offset_of(address); });
  if (found.size() > 1)
    throw UsageError(fmt::format("{}: {} has several functions {}; give one's address: {:#x}",
                                 option, path, excerpt(name), fmt::join(found, ", ")));
  if (!found.empty()) {
    const uint64_t address = *found.begin();
    return {path, address + added, layout.offset_of(address + added),
            added == 0 ? module.code_at(layout.offset_of(address).value_or(0)).bytes.size() : 0};
  }
  if (const uint64_t address =
          has_kernel_ && !names_file ? KernelNames("/proc/kallsyms").address_of(name) : 0;
      address != 0)
    return {"", address + added};
  if (as_hexadecimal && (layout.offset_of(*as_hexadecimal) || is_kernel_address(*as_hexadecimal) ||
                         (first != nullptr && first->radix == kHexadecimal)))
    return resolve_number(kHexadecimal);
  throw UsageError(
      fmt::format("{}: there is no function {} in {}{}; for a library's, write {}@FILE. One that "
                  "is always inlined has no address",
                  option, excerpt(name), path.empty() ? "a program" : path,
                  has_kernel_ && !names_file ? " or the kernel" : "", printable(name)));
}

// Throws unless a number outside the program's code can be a kernel or run-time address.
void CodeRanges::check_run_time_address(std::string_view option, std::string_view text,
                                        uint64_t address) const {
  if (is_kernel_address(address) && !has_kernel_)
    throw UsageError(fmt::format("{}: {} is in the kernel, which is not traced", option, text));
  if (!is_kernel_address(address) && !has_hexadecimal_prefix(text)) {
    throw UsageError(
        fmt::format("{0}: {1} is not in the code of {2}; write {1}@FILE for another binary's "
                    "address, or {3:#x} "
                    "for an address at run time",
                    option, text, program_.empty() ? "a program" : program_, address));
  }
}

CodeRange CodeRanges::range_of(std::string_view option, std::string_view text,
                               const Resolved& first, uint64_t last) {
  if (!first.path.empty() && !first.offset)
    throw UsageError(
        fmt::format("{}: {} is not in the code of {}", option, excerpt(text), first.path));
  const uint64_t start = first.path.empty() ? first.address : first.offset.value_or(0);
  return {first.path, start, start + (last - first.address)};
}

CodeRange CodeRanges::point(std::string_view option, std::string_view text) {
  const Resolved place = resolve(option, text);
  return range_of(option, text, place, place.address);
}

CodeRange CodeRanges::range(std::string_view option, std::string_view text) {
  // A C++ function's arguments have commas too.
  size_t comma = 0;
  for (int depth = 0; comma < text.size() && (text[comma] != ',' || depth > 0); ++comma)
    depth += text[comma] == '(' ? 1 : text[comma] == ')' ? -1 : 0;
  const Resolved first = resolve(option, text.substr(0, comma));
  if (comma == text.size()) {
    if (first.function_bytes == 0)
      throw UsageError(
          fmt::format("{}: write it as FIRST,LAST, or name a function of the program", option));
    return range_of(option, text, first, first.address + first.function_bytes - 1);
  }
  const Resolved last = resolve(option, text.substr(comma + 1), &first);
  if (!last.path.empty() && last.path != first.path)
    throw UsageError(
        fmt::format("{}: the ends of {} are in different files", option, excerpt(text)));
  if (last.address < first.address)
    throw UsageError(fmt::format("{}: {} ends at {:#x}, before it starts at {:#x}", option,
                                 excerpt(text), last.address, first.address));
  return range_of(option, text, first, last.address);
}

}  // namespace footfall
