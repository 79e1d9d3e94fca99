#include "metadata/documents.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "metadata/credentials.h"
#include "metadata/driver.h"
#include "metadata/make/rules.h"
#include "metadata/names.h"
#include "metadata/run_metadata.h"
#include "metadata/survey.h"

namespace footfall {

namespace {

using Json = nlohmann::ordered_json;
using make::Words;

// An object from the rows of a Table. Json's own operator[] would search all earlier keys.
template <class Rows, class Convert>
Json object_of(const Rows& rows, Convert convert) {
  Json::object_t object;
  object.reserve(rows.size());
  for (const auto& [name, value] : rows) object.emplace_back(name, convert(name, value));
  return object;
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

class Writer {
 public:
  explicit Writer(EnvironmentPolicy policy) : policy_(policy) {}

  Json environment() const {
    utsname system{};
    ::uname(&system);
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    Json json;
    json["hostname"] = system.nodename;
    json["os_name"] = system.sysname;
    json["os_version"] = system.release;
    json["architecture"] = system.machine;
    json["working_directory"] = disk().real_path(".");
    json["process_id"] = ::getpid();
    json["timestamp_ns"] = now.count();
    json["environment_variables"] = filter_environment(environ, policy_);
    json["machine"] = Json::parse(to_json(this_machine()));
    return json;
  }

  Json folders(const std::string& path, Wanted wanted) {
    const auto describe = [&](const Folder& folder) {
      return wanted == Wanted::kMakefiles ? build(folder) : flags_or_error(folder);
    };
    const Survey found = survey(disk(), path, wanted);
    if (!found.by_subfolder) return describe(found.folders[0]);
    Json json;
    for (const Folder& folder : found.folders) json[folder.name] = describe(folder);
    return json;
  }

  make::Makefile read_makefile(const std::string& path) {
    inputs.push_back(path);
    make::Makefile file = make::parse_makefile(disk(), path, policy_);
    inputs.insert(inputs.end(), file.files_read.begin(), file.files_read.end());
    ++makefiles_read;
    return file;
  }

  Json makefile(const make::Makefile& file) const {
    Json json;
    json["makefile_path"] = file.path;
    json["variables"] = variables(file.variables, true);
    json["targets"] = object_of(file.targets, [&](auto&, auto& each) { return target(each); });
    json["dependencies"] = object_of(
        file.targets, [&](auto&, auto& each) { return shown(each.merged().dependencies); });
    json["phony_targets"] = file.phony_targets;
    json["includes"] = shown(file.includes);
    json["version_info"] = shown(values_named(file, names_version));
    json["compiler_info"] = shown(values_named(file, names_compiler));
    json["paths"] = shown(values_named(file, names_path));
    if (file.target_variables.size() > 0) {
      json["target_variables"] = object_of(
          file.target_variables, [&](auto&, auto& table) { return variables(table, false); });
    }
    if (!file.assumed_unset.empty()) json["assumed_unset"] = file.assumed_unset;
    add_doubts(json, file.doubts);

    Words first_goals = goals(file);
    first_goals.resize(std::min<size_t>(first_goals.size(), 5));
    Json summary;
    summary["total_variables"] = file.variables.size();
    summary["total_targets"] = file.targets.size();
    summary["phony_targets_count"] = file.phony_targets.size();
    summary["includes_count"] = file.includes.size();
    summary["has_version_info"] = !json["version_info"].empty();
    summary["has_compiler_info"] = !json["compiler_info"].empty();
    summary["main_targets"] = first_goals;
    json["summary"] = std::move(summary);
    return json;
  }

  Json flags(const Folder& folder, const std::string& path) {
    Driver driver;
    if (!path.empty()) {
      inputs.push_back(path);
      driver = drivers_.read(path, policy_);
    }
    Table<Json> flags;
    Table<Json> lines;
    Table<std::string> programs;
    Words flag_groups;
    Words program_names;
    size_t flag_count = 0;
    for (const auto& [name, group] : driver.groups) {
      if (!group.program.empty()) program_names.push_back(programs[name] = group.program);
      for (const Words& line : group.lines) lines[name].push_back(line);
      if (group.flags.empty()) continue;
      flags[flag_groups.emplace_back(name + "_flags")] = group.flags;
      flag_count += group.flags.size();
    }
    const auto as_it_is = [](auto&, auto& value) { return value; };

    Json json;
    json["profiler_name"] = folder.name;
    json["profiler_dir"] = folder.path;
    json["profiler_file"] = path.empty() ? Json() : Json(path);
    if (path.empty()) json["message"] = "this folder has no *_profilers.py";
    json["command_flags"] = object_of(flags, as_it_is);
    json["base_commands"] = object_of(programs, as_it_is);
    json["command_lines"] = object_of(lines, as_it_is);
    json["configuration_options"] = shown(driver.options);
    json["environment_variables"] = shown(driver.environment);
    for (size_t i = 1; i < folder.files.size(); ++i) {
      inputs.push_back(join_path(folder.path, folder.files[i]));
      driver.doubts.push_back({inputs.back(), 1, "only one driver of a folder is read"});
    }
    add_doubts(json, driver.doubts);

    Json summary;
    summary["total_flag_groups"] = flag_groups.size();
    summary["total_flags"] = flag_count;
    summary["base_commands"] = program_names;
    summary["environment_variables_count"] = driver.environment.size();
    summary["configuration_options_count"] = driver.options.size();
    summary["flag_groups"] = flag_groups;
    json["summary"] = std::move(summary);
    return json;
  }

  Words inputs;
  size_t makefiles_read = 0;
  std::string last_error;
  bool needs_python = false;  // if set, a missing Python is thrown and not reported in the JSON

 private:
  std::string shown(std::string_view name, std::string_view value) const {
    return policy_ == EnvironmentPolicy::kAll ? std::string(value) : hide_credentials(name, value);
  }

  Json shown(const Words& texts) const {
    Json list = Json::array();
    for (const std::string& text : texts) list.push_back(shown("", text));
    return list;
  }

  Json shown(const Table<std::string>& values) const {
    return object_of(values, [&](auto& name, auto& value) { return shown(name, value); });
  }

  void add_doubts(Json& json, const std::vector<Doubt>& doubts) const {
    for (const Doubt& doubt : doubts) {
      Json& entry = json["undecided"].emplace_back();
      entry["file"] = doubt.file;
      entry["line"] = doubt.line;
      entry["reason"] = shown("", doubt.reason);
    }
  }

  Json setting(const std::string& name, const make::Setting& setting) const {
    Json json;
    json["value"] = shown(name, trim(setting.value));
    json["operator"] = setting.op;
    return json;
  }

  Json variables(const Table<make::Variable>& table, bool are_expanded) const {
    return object_of(table, [&](const std::string& name, const make::Variable& variable) {
      Json json = setting(name, variable.setting);
      if (!variable.expanded) {
        if (are_expanded) json["expanded"] = nullptr;
      } else if (trim(*variable.expanded) != trim(variable.setting.value)) {
        json["expanded"] = shown(name, *variable.expanded);
      }
      if (!variable.modifiers.empty()) json["modifiers"] = variable.modifiers;
      for (const make::Setting& other : variable.undecided) {
        json["undecided"].push_back(setting(name, other));
      }
      return json;
    });
  }

  Json rule(const make::Rule& rule) const {
    Json json;
    json["dependencies"] = shown(rule.dependencies);
    json["recipes"] = shown(rule.recipes);
    if (!rule.order_only.empty()) json["order_only"] = shown(rule.order_only);
    return json;
  }

  Json target(const make::Target& target) const {
    Json json = rule(target.merged());
    if (target.double_colon) json["double_colon"] = true;
    if (!target.group.empty()) json["group"] = target.group;
    if (target.undecided) json["undecided"] = true;
    if (target.rules.size() > 1) {
      for (const make::Rule& each : target.rules) json["rules"].push_back(rule(each));
    }
    return json;
  }

  // What `found` has already stays: of a folder's Makefiles, the first counts most.
  static Table<std::string> values_named(const make::Makefile& file, bool (*test)(std::string_view),
                                         Table<std::string> found = {}) {
    for (const auto& [name, variable] : file.variables) {
      if (test(name) && found.find(name) == nullptr) found[name] = trim(variable.setting.value);
    }
    return found;
  }

  static Words goals(const make::Makefile& file, Words found = {}) {
    for (const auto& row : file.targets) {
      if (make::is_goal(row.first)) found.push_back(row.first);
    }
    make::remove_repeats(found);
    return found;
  }

  Json build(const Folder& folder) {
    Json makefiles = Json::object();
    Table<std::string> versions;
    Table<std::string> compilers;
    Words targets;
    Words phony;
    for (const std::string& name : folder.files) {
      Json& entry = makefiles[name == "Makefile" ? "main" : name];
      try {
        const make::Makefile file = read_makefile(join_path(folder.path, name));
        entry = makefile(file);
        versions = values_named(file, names_version, std::move(versions));
        compilers = values_named(file, names_compiler, std::move(compilers));
        targets = goals(file, std::move(targets));
        phony.insert(phony.end(), file.phony_targets.begin(), file.phony_targets.end());
      } catch (const Error& error) {
        entry["error"] = last_error = error.what();
      }
    }
    make::remove_repeats(phony);

    Json json;
    json["profiler_name"] = folder.name;
    json["profiler_path"] = folder.path;
    if (folder.files.empty()) json["message"] = "this folder has no Makefile";
    json["makefiles"] = std::move(makefiles);
    Json& summary = json["build_summary"];
    summary["total_makefiles"] = folder.files.size();
    summary["version_requirements"] = shown(versions);
    summary["compiler_requirements"] = shown(compilers);
    summary["main_targets"] = targets;
    summary["dependencies"] = phony;  // what MemSysExplorer means by this key
    return json;
  }

  Json flags_or_error(const Folder& folder) {
    try {
      return flags(folder, folder.files.empty() ? "" : join_path(folder.path, folder.files[0]));
    } catch (const Error& error) {
      if (needs_python && dynamic_cast<const NoPython*>(&error) != nullptr) throw;
      Json json = flags(folder, "");
      json.erase("message");
      json["error"] = error.what();
      return json;
    }
  }

  EnvironmentPolicy policy_;
  DriverReader drivers_;
};

Json describe_with(Writer& writer, Topic topic, const std::string& path) {
  if (topic == Topic::kEnvironment) return writer.environment();
  if (!check_input(path)) {
    if (topic == Topic::kAll) throw Error(path + " is not a folder");
    if (topic == Topic::kMakefile) return writer.makefile(writer.read_makefile(path));
    return writer.flags({folder_name(disk(), folder_of(path)), folder_of(path), {}}, path);
  }
  if (topic != Topic::kAll) {
    return writer.folders(path, topic == Topic::kMakefile ? Wanted::kMakefiles : Wanted::kDriver);
  }
  Json json;
  json["environment"] = writer.environment();
  json["build"] = writer.folders(path, Wanted::kMakefiles);
  json["profiler_flags"] = writer.folders(path, Wanted::kDriver);
  return json;
}

}  // namespace

Document describe_topic(Topic topic, const std::string& path, EnvironmentPolicy policy) {
  Writer writer(policy);
  writer.needs_python = topic == Topic::kFlags;
  std::string json = dump(describe_with(writer, topic, path), 2) + "\n";
  return {std::move(json), std::move(writer.inputs)};
}

std::string build_of_run(const std::string& folder, EnvironmentPolicy policy) {
  constexpr size_t kMaxBytes = 4 << 20;  // well below what parse_metadata() takes back
  try {
    if (!check_input(folder)) throw Error(folder + " is not a folder");
    Writer writer(policy);
    std::string json = dump(writer.folders(folder, Wanted::kMakefiles), -1);
    if (!writer.last_error.empty()) throw Error(writer.last_error);
    if (writer.makefiles_read == 0) throw Error("there is no Makefile in " + folder);
    if (json.size() > kMaxBytes) {
      throw Error("the metadata of " + folder + " is over 4 MiB; save it with `footfall meta`");
    }
    return json;
  } catch (const Error& error) {
    throw Error(std::string("--build-dir: ") + error.what());
  }
}

}  // namespace footfall
