#include "metadata/run_metadata.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "metadata/credentials.h"

namespace footfall {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MachineCache, level, size_bytes, ways, line_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Machine, cpu, architecture, kernel, cores,
                                                memory_bytes, caches, transparent_huge_pages)

namespace {

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class T>
std::optional<T> field(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? std::nullopt : std::optional(found->get<T>());
}

// Printing JSON recurses, so a damaged recording could otherwise overflow the stack.
bool nests_within(const Json& json, int levels) {
  if (!json.is_structured()) return true;
  return levels > 0 && std::all_of(json.begin(), json.end(), [&](const Json& member) {
           return nests_within(member, levels - 1);
         });
}

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::optional<std::vector<ProcessExits>> exits_of(const Json& object) {
  const auto groups = object.find("exits");
  if (groups == object.end()) return std::nullopt;
  std::vector<ProcessExits> exits;
  for (const Json& group : *groups)
    exits.push_back({group.at("program"), field<int>(group, "exit_status"), group.at("pids")});
  return exits;
}

std::string build_of(const Json& object) {
  constexpr int kMaxLevels = 32;
  const auto found = object.find("build");
  if (found == object.end()) return "";
  if (!found->is_object() || !nests_within(*found, kMaxLevels)) {
    throw BadData("its build metadata is not the JSON that footfall writes");
  }
  return dump(*found);
}

std::optional<SystemTime> system_time_of(const Json& object) {
  const auto found = object.find("system_time");
  if (found == object.end()) return std::nullopt;
  return SystemTime{found->at("ns"), std::clamp<double>(found->at("busy_threads"), 1, 1e6),
                    found->value("has_outside_source", false)};
}

}  // namespace

std::string_view footfall_version() { return FOOTFALL_VERSION; }

void RunMetadata::add_later_input(const RunMetadata& later) {
  crashes.insert(crashes.end(), later.crashes.begin(), later.crashes.end());
  const auto all_exits = [this]() -> auto& { return exits ? *exits : exits.emplace(); };
  if (later.exits) {
    all_exits().insert(all_exits().end(), later.exits->begin(), later.exits->end());
  } else if (later.exit_status.value_or(0) != 0 && !later.command.empty()) {
    all_exits().push_back({std::string(base_name(later.command[0])), later.exit_status, {}});
  }

  if (later.bursts) {
    const Bursts own = bursts.value_or(Bursts{});
    const uint64_t count = own.count + later.bursts->count;
    const double weight =
        static_cast<double>(own.count) / static_cast<double>(std::max<uint64_t>(count, 1));
    bursts = {count, std::lerp(later.bursts->share, own.share, weight)};
  }
  if (!later.system_time) system_time.reset();
  if (system_time && later.system_time) {
    const SystemTime own = *system_time;
    const double summed =
        static_cast<double>(own.ns) * own.busy_threads +
        static_cast<double>(later.system_time->ns) * later.system_time->busy_threads;
    const uint64_t ns = own.ns + later.system_time->ns;
    system_time = {ns, ns > 0 ? summed / static_cast<double>(ns) : 1,
                   own.has_outside_source || later.system_time->has_outside_source};
  }

  constexpr std::string_view kOfSome = " in some inputs";
  const auto has = [](const std::vector<std::string>& options, const std::string& option) {
    return std::ranges::find(options, option) != options.end();
  };
  for (std::string& option : selection) {
    if (!has(later.selection, option) && !option.ends_with(kOfSome)) option += kOfSome;
  }
  for (std::string option : later.selection) {
    if (has(selection, option)) continue;
    if (!option.ends_with(kOfSome)) option += kOfSome;
    if (!has(selection, option)) selection.push_back(std::move(option));
  }

  for (const auto& [file, digest] : later.source_digests) {
    std::string& known = source_digests.try_emplace(file, digest).first->second;
    if (known != digest) known.clear();
  }
}

RunMetadata metadata_of_run(std::vector<std::string> command, const char* const* environment,
                            EnvironmentPolicy policy) {
  RunMetadata metadata;
  metadata.version = footfall_version();
  metadata.shows_credentials = policy == EnvironmentPolicy::kAll;
  metadata.command =
      metadata.shows_credentials ? std::move(command) : hide_credentials(std::move(command));
  metadata.environment = filter_environment(environment, policy);
  metadata.machine = this_machine();
  return metadata;
}

namespace {

Json reported_keys(const RunMetadata& metadata) {
  Json json = {{"version", metadata.version},
               {"command", metadata.command},
               {"exit_status", or_null(metadata.exit_status)},
               {"environment", metadata.environment},
               {"machine", or_null(metadata.machine)},
               {"selection", metadata.selection}};
  if (!metadata.crashes.empty()) json["crashes"] = metadata.crashes;
  if (!metadata.build.empty()) json["build"] = Json::parse(metadata.build);
  if (metadata.exits) {
    Json& groups = json["exits"] = Json::array();
    for (const auto& [program, status, pids] : *metadata.exits)
      groups.push_back({{"program", program}, {"exit_status", or_null(status)}, {"pids", pids}});
  }
  if (metadata.shows_credentials) json["shows_credentials"] = true;
  if (!metadata.engine.empty()) json.update({{"engine", metadata.engine}, {"isa", metadata.isa}});
  if (!metadata.cpu_features.empty()) json["cpu_features"] = metadata.cpu_features;
  return json;
}

void hide_in_every_text(Json& json) {
  if (json.is_string()) json = hide_credentials("", json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (Json& member : json) hide_in_every_text(member);
}

// Release 0.1.0 stored command lines as they were, and hid less in the rest. It did not note
// --env all, so only a value that it hid shows that the user wanted none of the doubtful ones.
void hide_what_was_stored_openly(RunMetadata& metadata) {
  metadata.command = hide_credentials(std::move(metadata.command));
  const bool was_safe = std::ranges::any_of(metadata.environment, [](const auto& variable) {
    return variable.second.find(kHidden) != std::string::npos;
  });
  for (auto& [name, value] : metadata.environment)
    value = was_safe ? safe_value(name, value) : hide_credentials(name, value);
  if (metadata.build.empty()) return;
  Json build = Json::parse(metadata.build);
  hide_in_every_text(build);
  metadata.build = dump(build);
}

}  // namespace

std::string to_json(const RunMetadata& metadata) { return dump(reported_keys(metadata)); }

std::string to_stored_json(const RunMetadata& metadata) {
  Json json = reported_keys(metadata);
  json["shows_credentials"] = metadata.shows_credentials;
  if (!metadata.source_digests.empty()) json["source_digests"] = metadata.source_digests;
  if (const std::optional<SystemTime>& time = metadata.system_time)
    json["system_time"] = {{"ns", time->ns},
                           {"busy_threads", time->busy_threads},
                           {"has_outside_source", time->has_outside_source}};
  if (metadata.bursts)
    json["bursts"] = {{"count", metadata.bursts->count}, {"share", metadata.bursts->share}};
  if (metadata.costs) json["costs"] = costs_json(*metadata.costs);
  return dump(json);
}

std::string to_json(const Machine& machine) { return dump(machine); }

RunMetadata parse_metadata(std::string_view json) {
  using Words = std::vector<std::string>;
  constexpr size_t kMaxBytes = 32 << 20;  // enough for any command and millions of pids
  if (json.size() > kMaxBytes) throw BadData("its metadata is too large");
  try {
    const Json object = Json::parse(json);
    RunMetadata metadata{field<std::string>(object, "version").value_or(""),
                         field<Words>(object, "command").value_or(Words{}),
                         field<int>(object, "exit_status"),
                         field<Environment>(object, "environment").value_or(Environment{}),
                         field<Machine>(object, "machine"),
                         field<Words>(object, "selection").value_or(Words{}),
                         build_of(object),
                         field<Words>(object, "crashes").value_or(Words{}),
                         exits_of(object),
                         field<SourceDigests>(object, "source_digests").value_or(SourceDigests{}),
                         field<bool>(object, "shows_credentials").value_or(false),
                         field<std::string>(object, "engine").value_or(""),
                         field<std::string>(object, "isa").value_or(""),
                         field<Words>(object, "cpu_features").value_or(Words{}),
                         system_time_of(object)};
    if (object.contains("costs")) metadata.costs = parse_costs(object["costs"]);
    if (const auto bursts = object.find("bursts"); bursts != object.end())
      metadata.bursts = {bursts->at("count"), std::clamp<double>(bursts->at("share"), 0, 1)};
    if (!object.contains("shows_credentials")) hide_what_was_stored_openly(metadata);
    return metadata;
  } catch (const Json::exception&) {
    throw BadData("its metadata is not the JSON that footfall writes");
  }
}

}  // namespace footfall
