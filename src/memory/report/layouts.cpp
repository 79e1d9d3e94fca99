#include "memory/report/layouts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace footfall {

namespace {

constexpr uint64_t kLeastShownTypeShare = 10;  // 1/N of the stall
constexpr size_t kMostShownFields = 10;

using TableRows = std::vector<std::vector<std::string>>;

// The unused bytes before a field.
uint32_t hole_before(const DataType& type, size_t index) {
  return type.fields[index].offset - (index > 0 ? type.fields[index - 1].end() : 0);
}

uint32_t hole_bytes(const DataType& type) {
  uint32_t bytes = 0;
  for (size_t index = 0; index < type.fields.size(); ++index) bytes += hole_before(type, index);
  return bytes;
}

uint32_t padding_bytes(const DataType& type) { return type.size - type.fields.back().end(); }

std::string size_in_words(const DataType& type) {
  std::string text = counted(type.size, "byte");
  if (hole_bytes(type) > 0) text += fmt::format(", {} in holes", hole_bytes(type));
  if (padding_bytes(type) > 0) text += fmt::format(", {} of padding", padding_bytes(type));
  return text;
}

// A row shows its bytes within their cache line, as if the element began at the start of one.
class LayoutTable {
 public:
  LayoutTable(const TypeReport& row, const MemoryReport& memory, const TextStyle& style)
      : type_(row.type), memory_(memory), style_(style) {
    rows_ = {{"Field", "Offset", "Size", "Cache line", "Stall", "Reads", "Writes",
              memory.caches[0].shape.name + " misses"}};
    std::vector<std::pair<uint64_t, uint64_t>> weights;
    weights.reserve(row.fields.size());
    for (const CountRow& field : row.fields)
      weights.emplace_back(field.at("stall_ns"), field.accesses());
    std::ranges::sort(weights, std::greater<>());
    const size_t shown = std::max(kMostShownFields, style.top.value_or(0));
    const auto is_shown = [&](size_t index) {
      const CountRow& field = row.fields[index];
      return weights.size() <= shown ||
             std::pair(field.at("stall_ns"), field.accesses()) > weights[shown];
    };
    for (size_t first = 0, end = 0; first < row.fields.size(); first = end) {
      CountRow cost = row.fields[end++];
      for (; !is_shown(first) && end < row.fields.size() && !is_shown(end); ++end)
        cost.merge(row.fields[end]);
      const Field& field = type_.fields[first];
      if (const uint32_t hole = hole_before(type_, first); hole > 0)
        add_unused("(hole)", field.offset - hole, hole);
      add(end - first == 1 ? field.name : fmt::format("({})", counted(end - first, "field")),
          field.offset, type_.fields[end - 1].end() - field.offset, '#', cost);
    }
    if (padding_bytes(type_) > 0)
      add_unused("(padding)", type_.fields.back().end(), padding_bytes(type_));
  }

  std::string text() const { return table(rows_, style_, 12); }

 private:
  static constexpr uint32_t kCells = 8;

  std::string drawn(uint32_t offset, uint32_t bytes, char mark) const {
    const uint32_t line = memory_.cache_line_bytes;
    const uint32_t first = offset / line;
    const uint32_t last = (offset + std::max(bytes, 1U) - 1) / line;
    std::string cells(kCells, '.');
    const uint64_t end = last > first ? line : offset % line + std::max(bytes, 1U);
    for (uint64_t cell = uint64_t{offset % line} * kCells / line; cell * line < end * kCells;
         ++cell)
      cells[cell] = mark;
    return fmt::format(
        "{} [{}]", last > first ? fmt::format("{}-{}", first, last) : std::to_string(first), cells);
  }

  void add(std::string name, uint32_t offset, uint32_t bytes, char mark, const CountRow& cost) {
    rows_.push_back({std::move(name), std::to_string(offset), std::to_string(bytes),
                     drawn(offset, bytes, mark), short_time(cost.at("stall_ns")),
                     short_count(cost.at("reads")), short_count(cost.at("writes")),
                     short_count(cost.misses(0))});
  }

  void add_unused(std::string name, uint32_t offset, uint32_t bytes) {
    add(std::move(name), offset, bytes, '-', CountRow());
    std::fill(rows_.back().end() - 4, rows_.back().end(), "-");
  }

  const DataType& type_;
  const MemoryReport& memory_;
  const TextStyle& style_;
  TableRows rows_;
};

std::string with_change(const std::string& text, uint64_t now, uint64_t before) {
  if (before == 0) return text;
  return fmt::format("{} ({:+.0f}%)", text,
                     100 * (static_cast<double>(now) / static_cast<double>(before) - 1));
}

}  // namespace

Json type_json(const TypeReport& row, const Explanation& explanation, const MemoryReport& memory) {
  const DataType& type = row.type;
  Json out = {{"name", type.name},
              {"size", type.size},
              {"alignment", type.alignment},
              {"hole_bytes", hole_bytes(type)},
              {"padding_bytes", padding_bytes(type)}};
  if (!row.alias.empty()) out["alias"] = row.alias;
  out = with_counts(std::move(out), row.cost, memory);
  out["objects"] =
      list(row.objects, [&](size_t object) { return explanation.objects[object].name; });
  for (size_t index = 0; index < type.fields.size(); ++index) {
    const Field& field = type.fields[index];
    out["fields"].push_back(
        with_counts({{"name", field.name}, {"offset", field.offset}, {"size", field.size}},
                    row.fields[index], memory));
  }
  return out;
}

Json what_if_json(const WhatIfReport& answer, const MemoryReport& memory) {
  Json out = with_counts({{"change", answer.change}, {"sizes", answer.sizes}}, answer.cost, memory);
  // The replay cuts accesses where an edited program would not.
  out.erase("reads");
  out.erase("writes");
  out["doubt"] = answer.doubt.empty() ? Json() : Json(answer.doubt);
  return out;
}

std::string layouts_text(const Explanation& explanation, const MemoryReport& memory,
                         const TextStyle& style) {
  std::string out;
  for (const TypeReport& row :
       std::span(explanation.types)
           .first(std::min(explanation.types.size(), style.top.value_or(2)))) {
    if (!style.top && row.cost.at("stall_ns") * kLeastShownTypeShare < memory.counts.at("stall_ns"))
      break;
    const std::string title =
        fmt::format("Layout of {}: {}", brief_type_name(row.type.name), size_in_words(row.type));
    out += "\n" + wrap(printable(title), style.width) + LayoutTable(row, memory, style).text();
  }
  return out;
}

std::string what_ifs_text(const Report& report, const TextStyle& style) {
  const auto* const answers = report.find<std::vector<WhatIfReport>>();
  if (answers == nullptr) return "";
  const auto& memory = report.get<MemoryReport>();
  const CountRow& now = memory.counts;
  std::string out;
  for (const WhatIfReport& answer : *answers) {
    TableRows rows = {{"What if: " + answer.change, "As recorded", "With the change"}};
    const uint64_t stall = answer.cost.at("stall_ns");
    rows.push_back({"Stall", short_time(now.at("stall_ns")),
                    with_change(short_time(stall), stall, now.at("stall_ns"))});
    for (size_t level = 0; level < memory.caches.size(); ++level) {
      const uint64_t misses = answer.cost.misses(level);
      rows.push_back({memory.caches[level].shape.name + " misses", short_count(now.misses(level)),
                      with_change(short_count(misses), misses, now.misses(level))});
    }
    out += table(rows, style) +
           (answer.doubt.empty() ? "" : wrap(printable(answer.doubt), style.width)) + "\n";
  }
  return out;
}

std::string what_if_command(const Report& report, const std::string& change) {
  std::vector<std::string> words = report.inputs;
  if (words.empty()) words.push_back(report.recording.empty() ? "footfall.ffr" : report.recording);
  words.insert(words.end(), {"--what-if", change});
  const bool needs_recording = report.inputs.empty() && report.recording.empty();
  return (needs_recording ? "footfall record -- " + shell_words(report.metadata.command) + " && "
                          : "") +
         "footfall report " + shell_words(words);
}

}  // namespace footfall
