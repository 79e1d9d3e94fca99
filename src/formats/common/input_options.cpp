#include "formats/common/input_options.h"

#include <fmt/format.h>
#include <array>
#include <charconv>
#include <filesystem>
#include "base/error.h"
#include "base/input.h"

namespace footfall {

Option InputOptions::only_for(std::vector<Use> uses, Option option) {
  option.take = [this, uses = std::move(uses), name = option.name(),
                 take = option.take](const std::string& value) {
    take(value);
    for (const Use use : uses) conditions.emplace_back(name, use);
  };
  return option;
}

std::string InputOptions::unused_option(const Uses& uses) const {
  constexpr std::array<std::string_view, 6> kWhyNot = {
      "it is for memory accesses, and none are read here",
      "no cache is simulated for this output",
      "it needs a sampled profile, and none is read here; `footfall record --samples` makes one",
      "it is for xctrace's exports, and none is read here",
      "binaries are opened only for perf.data, CTF, the decoding of Intel PT and --annotate, since "
      "a recording holds its own names",
      "it is for the times of Intel PT, and none is decoded here"};
  for (const auto& [name, use] : conditions) {
    if (!uses.contains(use))
      return fmt::format("{} would have no effect: {}", name, kWhyNot[static_cast<size_t>(use)]);
  }
  return "";
}

void InputOptions::refuse_unused_options(const Uses& uses) const {
  if (const std::string sentence = unused_option(uses); !sentence.empty())
    throw UsageError(sentence);
}

Option jobs_option(std::string group, InputOptions& input) {
  return count_option(
      {std::move(group), "--jobs", "N", "Analyse on N threads (default: one for each core)"},
      input.jobs, 1, UINT32_MAX);
}

Option search_path_option(std::string group, std::string help, std::vector<std::string>& folders) {
  return repeatable(
      {std::move(group), "--search-path", "DIR", std::move(help), [&](const std::string& value) {
         if (!is_folder(value)) throw UsageError("--search-path: " + value + " is not a folder");
         folders.push_back(value);
       }});
}

void add_binary_options(OptionSet& options, const std::string& group, InputOptions& input) {
  BinaryPlaces& binaries = input.binaries;
  options.add(input.only_for(
      {Use::kBinaries},
      repeatable({group, "--elf", "FILE",
                  "Take names and code from this binary, which the traced program ran",
                  [&binaries](const std::string& value) {
                    std::error_code ignored;
                    const size_t at =
                        std::filesystem::exists(value, ignored) ? value.npos : value.rfind("@0x");
                    const std::string path = value.substr(0, at);
                    if (!std::filesystem::is_regular_file(path, ignored))
                      throw UsageError("--elf: " + value + " is not a file");
                    binaries.files.push_back(path);
                    if (at == value.npos) return;
                    const char* const end = value.data() + value.size();
                    const auto [stop, error] =
                        std::from_chars(&value[at + 3], end, binaries.starts[path], 16);
                    if (error != std::errc() || stop != end)
                      throw UsageError("--elf: write where it was loaded as in app@0x555555554000");
                  }})));
  options.add(
      input.only_for({Use::kBinaries},
                     search_path_option(group, "Also look here for binaries", binaries.folders)));
}

}  // namespace footfall
