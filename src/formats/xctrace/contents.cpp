#include "formats/xctrace/contents.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/xctrace/xml.h"

namespace footfall::xctrace {

namespace {

// Words between spaces; those in quotes may hold spaces.
std::vector<std::string> words_in(std::string_view text) {
  std::vector<std::string> words;
  bool is_quoted = false;
  for (const std::string_view part : split(text, '"')) {
    for (const std::string_view word : is_quoted ? std::vector{part} : split(part, ' ')) {
      if (!word.empty()) words.emplace_back(word);
    }
    is_quoted = !is_quoted;
  }
  return words;
}

struct ContentsReader final : XmlReader {
  void start(const char* tag, Attributes attributes) override {
    const std::string_view name = tag;
    if (name == "run") {
      run = {0, run.run_place + 1, 0, "", "", 0, {}};
      run.run = parse_count(attributes["number"]).value_or(run.run_place);
    } else if (name == "table") {
      ++run.place;
      ListedTable& table = tables.emplace_back(run);
      table.schema = attributes["schema"];
      table.counters = words_in(attributes["pmc-events"]);
      const std::vector<std::string> trigger = words_in(attributes["pmi-event"]);
      if (trigger.empty() || attributes["trigger"] == "time") return;
      table.trigger = trigger[0];
      table.period = parse_count(attributes["pmi-threshold"]).value_or(0);
    }
  }
  void end(std::string_view /*text*/) override {}

  ListedTable run;
  std::vector<ListedTable> tables;
};

}  // namespace

std::vector<ListedTable> read_contents(Input& input, Losses& losses) {
  ContentsReader reader;
  const std::optional<std::string> damage = reader.read(input);
  if (reader.tables.empty())
    throw Error(damage.value_or(input.name() + " is a table of contents that lists no table"));
  if (damage) losses.add("cut-file", *damage);
  return reader.tables;
}

bool holds_samples(std::string_view schema) {
  return schema == "time-profile" || schema == "cpu-profile" || schema == "counters-profile" ||
         schema == "time-sample" ||
         (schema.starts_with("kdebug-counters-with-") && schema.ends_with("-sample"));
}

std::string export_command(const ListedTable& table, std::string_view bundle) {
  // By place, since a schema can be listed many times.
  std::string file = table.schema.substr(0, 100);
  std::ranges::replace_if(
      file, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  file.erase(0, file.find_first_not_of('-'));
  return fmt::format(
      "xctrace export --input {} --xpath '/trace-toc/run[@number=\"{}\"]/data/table[{}]' --output "
      "{}.xml",
      bundle, table.run, table.place, file);
}

}  // namespace footfall::xctrace
