#include "capture/engine/program_isa.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "base/error.h"

namespace footfall {

namespace {

// By the kernel's names, each with the first level that has it.
constexpr auto kFeatures = std::to_array<std::pair<std::string_view, ProgramIsa>>({
    {"ssse3", ProgramIsa::kV2},
    {"sse4_1", ProgramIsa::kV2},
    {"sse4_2", ProgramIsa::kV2},
    {"popcnt", ProgramIsa::kV2},
    {"cx16", ProgramIsa::kV2},
    {"avx", ProgramIsa::kV3},
    {"avx2", ProgramIsa::kV3},
    {"bmi1", ProgramIsa::kV3},
    {"bmi2", ProgramIsa::kV3},
    {"f16c", ProgramIsa::kV3},
    {"fma", ProgramIsa::kV3},
    {"abm", ProgramIsa::kV3},
    {"movbe", ProgramIsa::kV3},
    {"avx512f", ProgramIsa::kV4},
    {"avx512bw", ProgramIsa::kV4},
    {"avx512cd", ProgramIsa::kV4},
    {"avx512dq", ProgramIsa::kV4},
    {"avx512vl", ProgramIsa::kV4},
    {"AuthenticAMD", ProgramIsa::kHost},
    {"GenuineIntel", ProgramIsa::kHost},
    {"erms", ProgramIsa::kHost},
    {"fsrm", ProgramIsa::kHost},
    {"rtm", ProgramIsa::kHost},
    {"aes", ProgramIsa::kHost},
    {"vaes", ProgramIsa::kHost},
    {"sha_ni", ProgramIsa::kHost},
    {"vpclmulqdq", ProgramIsa::kHost},
    {"gfni", ProgramIsa::kHost},
    {"avx_vnni", ProgramIsa::kHost},
    {"avx512vbmi", ProgramIsa::kHost},
    {"avx512_vbmi2", ProgramIsa::kHost},
    {"avx512_vnni", ProgramIsa::kHost},
    {"avx512_bf16", ProgramIsa::kHost},
    {"avx512_fp16", ProgramIsa::kHost},
    {"amx_tile", ProgramIsa::kHost},
});

std::set<std::string, std::less<>> words_of_first_processor() {
  std::set<std::string, std::less<>> words;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    std::istringstream in(line);
    words.insert(std::istream_iterator<std::string>(in), {});
  }
  return words;
}

}  // namespace

void check_host_has(ProgramIsa isa) {
  if (isa == ProgramIsa::kHost) return;
  const auto words = words_of_first_processor();
  for (const auto& [feature, level] : kFeatures) {
    if (level <= isa && !words.contains(feature))
      throw Error(fmt::format("--isa {}: this processor lacks {}; choose a lower level",
                              kIsaNames[static_cast<size_t>(isa)], feature));
  }
}

std::vector<std::string> host_features() {
  const auto words = words_of_first_processor();
  std::vector<std::string> features;
  for (const auto& [feature, level] : kFeatures) {
    if (words.contains(feature)) features.emplace_back(feature);
  }
  return features;
}

}  // namespace footfall
