#include "metadata/machine_costs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/error.h"
#include "base/output.h"
#include "base/text.h"
#include "metadata/run_metadata.h"

namespace footfall {

namespace {

constexpr size_t kMostCostedCaches = 16;
constexpr size_t kMostCostsFileBytes = 1 << 20;

template <class Owner>
struct CostKey {
  const char* name;
  double Owner::*value;
  double least = 0;
  double most = 1e5;
};

constexpr auto kMachineKeys = std::to_array<CostKey<MachineCosts>>(
    {{"cycle_ns", &MachineCosts::cycle_ns, 0.001},
     {"issue_width", &MachineCosts::issue_width, 0.1, 100},
     {"window_instructions", &MachineCosts::window_instructions, 1, 1000},
     {"waiting_instructions", &MachineCosts::waiting_instructions, 1, 1000},
     {"forwarding_ns", &MachineCosts::forwarding_ns},
     {"float_add_ns", &MachineCosts::float_add_ns},
     {"misprediction_ns", &MachineCosts::misprediction_ns},
     {"atomic_ns", &MachineCosts::atomic_ns},
     {"streaming_store_ns", &MachineCosts::streaming_store_ns},
     {"crowded_read_ns", &MachineCosts::crowded_read_ns},
     {"crowded_write_ns", &MachineCosts::crowded_write_ns},
     {"huge_walk_ns", &MachineCosts::huge_walk_ns},
     {"page_fault_ns", &MachineCosts::page_fault_ns, 0, 1e8},
     {"huge_page_fault_ns", &MachineCosts::huge_page_fault_ns, 0, 1e8},
     {"transfer_ns", &MachineCosts::transfer_ns},
     {"contended_write_ns", &MachineCosts::contended_write_ns},
     {"contended_atomic_ns", &MachineCosts::contended_atomic_ns}});
constexpr auto kLevelKeys =
    std::to_array<CostKey<LevelCosts>>({{"latency_ns", &LevelCosts::latency_ns},
                                        {"scattered_ns", &LevelCosts::scattered_ns},
                                        {"stream_ns", &LevelCosts::stream_ns},
                                        {"writeback_ns", &LevelCosts::writeback_ns}});
constexpr auto kWalkKeys = std::to_array<CostKey<WalkCosts>>(
    {{"latency_ns", &WalkCosts::latency_ns}, {"scattered_ns", &WalkCosts::scattered_ns}});

template <class Owner, class Keys>
nlohmann::ordered_json with_costs(nlohmann::ordered_json object, const Owner& owner,
                                  const Keys& keys) {
  for (const auto& key : keys) object[key.name] = owner.*key.value;
  return object;
}

// `prefix` is the place of `object` in the whole.
const nlohmann::json& cost_member(const nlohmann::json& object, std::string_view prefix,
                                  const char* name) {
  if (!object.is_object() || !object.contains(name))
    throw BadData(fmt::format("it lacks the key {}{}", prefix, name));
  return object[name];
}

double cost_number(const nlohmann::json& object, const std::string& prefix, const char* name,
                   double least, double most) {
  const nlohmann::json& value = cost_member(object, prefix, name);
  if (!value.is_number() || value < least || value > most)
    throw BadData(fmt::format("{}{} is not a number from {} to {:.0f}", prefix, name, least, most));
  return value;
}

template <class Owner, class Keys>
void take_costs(const nlohmann::json& object, const std::string& prefix, Owner& owner,
                const Keys& keys) {
  for (const auto& key : keys)
    owner.*key.value = cost_number(object, prefix, key.name, key.least, key.most);
}

// Machines that share a home folder get a file for each kind of processor. The path is empty if the
// user has no home.
std::string kept_costs_path() {
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  const char* const home = std::getenv("HOME");
  const std::string folder = cache != nullptr && *cache == '/' ? cache
                             : home != nullptr && *home == '/' ? home + std::string("/.cache")
                                                               : "";
  if (folder.empty()) return "";
  const Machine machine = this_machine();
  std::string name = machine.cpu;
  for (const MachineCache& level : machine.caches)
    name += fmt::format("-{}K", level.size_bytes >> 10);
  std::erase_if(name,
                [](unsigned char letter) { return letter != '-' && std::isalnum(letter) == 0; });
  return fmt::format("{}/footfall/costs-{}.json", folder, name);
}

}  // namespace

// One core never gets fast hits from all of a cache that serves a hundred.
MachineCosts default_costs(const Machine& machine) {
  MachineCosts costs;
  LevelCosts last = costs.caches.back();
  if (machine.caches.empty() || machine.caches.back().size_bytes <= 2 * last.size_bytes)
    return costs;
  last.size_bytes = std::min(machine.caches.back().size_bytes, uint64_t{1} << 40);
  costs.caches.push_back(last);
  return costs;
}

nlohmann::ordered_json costs_json(const MachineCosts& costs) {
  auto json = with_costs({{"calibrated", costs.is_calibrated}}, costs, kMachineKeys);
  for (const LevelCosts& cache : costs.caches) {
    json["caches"].push_back(
        with_costs({{"size_bytes", cache.size_bytes}, {"usable_bytes", cache.usable_bytes}}, cache,
                   kLevelKeys));
  }
  json["memory"] = with_costs({}, costs.memory, kLevelKeys);
  json["near_walk"] = with_costs({}, costs.near_walk, kWalkKeys);
  json["far_walk"] = with_costs({}, costs.far_walk, kWalkKeys);
  return json;
}

MachineCosts parse_costs(const nlohmann::json& object) {
  constexpr double kMostBytes = uint64_t{1} << 40;
  MachineCosts costs;
  take_costs(object, "", costs, kMachineKeys);
  const nlohmann::json& calibrated = cost_member(object, "", "calibrated");
  if (!calibrated.is_boolean()) throw BadData("calibrated is neither true nor false");
  costs.is_calibrated = calibrated;
  const nlohmann::json& caches = cost_member(object, "", "caches");
  if (!caches.is_array() || caches.empty() || caches.size() > kMostCostedCaches)
    throw BadData(fmt::format("caches is not a list of 1 to {} caches", kMostCostedCaches));
  costs.caches.resize(caches.size());
  for (size_t i = 0; i < caches.size(); ++i) {
    const std::string prefix = fmt::format("caches[{}].", i);
    const auto bytes = [&](const char* name) {
      return static_cast<uint64_t>(cost_number(caches[i], prefix, name, 1, kMostBytes));
    };
    costs.caches[i] = {bytes("size_bytes"), bytes("usable_bytes")};
    take_costs(caches[i], prefix, costs.caches[i], kLevelKeys);
  }
  take_costs(cost_member(object, "", "memory"), "memory.", costs.memory, kLevelKeys);
  take_costs(cost_member(object, "", "near_walk"), "near_walk.", costs.near_walk, kWalkKeys);
  take_costs(cost_member(object, "", "far_walk"), "far_walk.", costs.far_walk, kWalkKeys);
  return costs;
}

MachineCosts read_costs(const std::string& path) {
  const auto refusal = [&](std::string_view cause) {
    return Error(
        fmt::format("{} is not a file of costs, as `footfall doctor --calibrate -o FILE` "
                    "writes one: {}",
                    path, printable(cause.substr(0, 200))));
  };
  Input input = open_file(path);
  const std::string_view bytes = input.peek(kMostCostsFileBytes + 1);
  if (bytes.size() > kMostCostsFileBytes) throw refusal("it is larger than 1 MiB");
  try {
    return parse_costs(cost_member(nlohmann::json::parse(to_utf8(bytes)), "", "costs"));
  } catch (const BadData& error) {
    throw refusal(error.what());
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    throw refusal(cause.substr(cause.find(' ') + 1));
  }
}

void write_costs(const std::string& path, const MachineCosts& costs) {
  const nlohmann::ordered_json json = {{"schema", 1},
                                       {"machine", nlohmann::json::parse(to_json(this_machine()))},
                                       {"costs", costs_json(costs)}};
  replace_file(path, json.dump(2) + "\n");
}

std::string keep_costs(const MachineCosts& costs) {
  const std::filesystem::path path = kept_costs_path();
  if (path.empty()) {
    throw Error(
        "the costs cannot be kept, since neither XDG_CACHE_HOME nor HOME is set; write them with "
        "-o "
        "FILE, and give that to --machine");
  }
  std::error_code ignored;  // Writing the file reports it.
  std::filesystem::create_directories(path.parent_path(), ignored);
  write_costs(path, costs);
  return path;
}

std::optional<MachineCosts> kept_costs(const std::function<void(const std::string&)>& warn) {
  const std::string path = kept_costs_path();
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return std::nullopt;
  try {
    return read_costs(path);
  } catch (const Error& error) {
    warn(error.what() + std::string("; default costs apply until you calibrate again"));
    return std::nullopt;
  }
}

}  // namespace footfall
