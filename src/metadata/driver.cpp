#include "metadata/driver.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "metadata/driver_credentials.h"

namespace footfall {

Driver DriverReader::read(const std::string& path, EnvironmentPolicy policy) {
  using nlohmann::ordered_json;
  const bool hides = policy != EnvironmentPolicy::kAll;
  const std::string source = read_text(disk(), path);
  ordered_json request;
  request["name"] = base_name(path);
  request["source"] = source;
  request["credential_names"] = credential_names_in(hides ? source : "");

  if (!python_) python_.emplace();
  const std::string line = request.dump(-1, ' ', false, ordered_json::error_handler_t::replace);
  const ordered_json reply = ordered_json::parse(python_->ask(line), nullptr, false);
  if (!reply.is_object()) {
    python_.reset();
    throw Error("cannot read " + path + ": python3 crashed on it, or ran out of time or memory");
  }

  Driver driver;
  for (const ordered_json& row : reply.at("groups")) {
    CommandGroup& group = driver.groups[row.at("name")];
    row.at("program").get_to(group.program);
    row.at("flags").get_to(group.flags);
    row.at("lines").get_to(group.lines);
  }
  for (const ordered_json& row : reply.at("options")) row[1].get_to(driver.options[row[0]]);
  for (const ordered_json& row : reply.at("environment")) row[1].get_to(driver.environment[row[0]]);
  for (const ordered_json& row : reply.at("doubts")) {
    add_doubt(driver.doubts, {path, row[0].get<uint32_t>(), row[1].get<std::string>()});
  }
  reply.at("unread_uses").get_to(driver.unread_uses);
  if (hides) hide_driver_credentials(driver);
  return driver;
}

}  // namespace footfall
