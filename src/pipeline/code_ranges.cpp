#include "pipeline/code_ranges.h"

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

CodeRanges::Spot CodeRanges::spot_of(std::string_view option, std::string_view text) {
  const size_t at = std::min(text.find('@'), text.size());
  const bool names_file = at < text.size();
  std::string_view name = trim(text.substr(0, at));
  uint64_t added = 0;
  if (const size_t plus = name.rfind('+');
      plus != name.npos && runtime::parse_number(name.substr(plus + 1), added))
    name = name.substr(0, plus);

  std::error_code error;
  const std::string path =
      std::filesystem::canonical(names_file ? text.substr(at + 1) : program_, error);
  if (names_file && !std::filesystem::is_regular_file(path, error))
    throw UsageError(fmt::format("{}: {} is not a file", option, text.substr(at + 1)));
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const ElfLayout layout = elf_layout_of(file.get());
  if (uint64_t number = 0; runtime::parse_number(name, number))
    return {names_file || layout.offset_of(number) ? path : "", number + added,
            layout.offset_of(number + added)};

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
  throw UsageError(
      fmt::format("{}: there is no function {} in {}{}; for a library's, write {}@FILE. One that "
                  "is always inlined has no address",
                  option, excerpt(name), path.empty() ? "a program" : path,
                  has_kernel_ && !names_file ? " or the kernel" : "", printable(name)));
}

CodeRange CodeRanges::range_of(std::string_view option, std::string_view text, const Spot& first,
                               uint64_t last) {
  if (!first.path.empty() && !first.offset)
    throw UsageError(
        fmt::format("{}: {} is not in the code of {}", option, excerpt(text), first.path));
  const uint64_t start = first.path.empty() ? first.address : first.offset.value_or(0);
  return {first.path, start, start + (last - first.address)};
}

CodeRange CodeRanges::point(std::string_view option, std::string_view text) {
  const Spot spot = spot_of(option, text);
  return range_of(option, text, spot, spot.address);
}

CodeRange CodeRanges::range(std::string_view option, std::string_view text) {
  // A C++ function's arguments have commas too.
  size_t comma = 0;
  for (int depth = 0; comma < text.size() && (text[comma] != ',' || depth > 0); ++comma)
    depth += text[comma] == '(' ? 1 : text[comma] == ')' ? -1 : 0;
  const Spot first = spot_of(option, text.substr(0, comma));
  if (comma == text.size()) {
    if (first.function_bytes == 0)
      throw UsageError(
          fmt::format("{}: write it as FIRST,LAST, or name a function of the program", option));
    return range_of(option, text, first, first.address + first.function_bytes - 1);
  }
  const Spot last = spot_of(option, text.substr(comma + 1));
  if (!last.path.empty() && last.path != first.path)
    throw UsageError(
        fmt::format("{}: the ends of {} are in different files", option, excerpt(text)));
  if (last.address < first.address)
    throw UsageError(fmt::format("{}: {} ends at {:#x}, before it starts at {:#x}", option,
                                 excerpt(text), last.address, first.address));
  return range_of(option, text, first, last.address);
}

}  // namespace footfall
