#include "formats/xctrace/tables.h"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "formats/xctrace/contents.h"
#include "formats/xctrace/xml.h"
#include "model/samples.h"

namespace footfall::xctrace {

namespace {

// clang-format off
enum class Tag : uint8_t {
  kOther, kNode, kSchema, kMnemonic, kRow,
  kTime, kTid, kPid, kCore, kNanoseconds, kCycles, kEvents, kAddress,  // one number
  kAddresses, kCounters,                                               // several
  kState, kProcess, kThread, kPath, kSource, kBinary, kFrame, kBacktrace, kTagged, kRawBacktrace,
  kBroken,  // it, or a part of it, could not be read
};

Tag tag_of(std::string_view name) {
  using enum Tag;
  static const boost::unordered_flat_map<std::string_view, Tag> kTags = {
      {"node", kNode}, {"schema", kSchema}, {"mnemonic", kMnemonic}, {"row", kRow},
      {"sample-time", kTime}, {"event-time", kTime}, {"tid", kTid}, {"pid", kPid}, {"core", kCore},
      {"weight", kNanoseconds}, {"cycle-weight", kCycles}, {"pmc-event", kEvents},
      {"text-address", kAddress}, {"text-addresses", kAddresses}, {"pmc-events", kCounters},
      {"thread-state", kState}, {"process", kProcess}, {"thread", kThread}, {"path", kPath},
      {"source", kSource}, {"binary", kBinary}, {"frame", kFrame}, {"backtrace", kBacktrace},
      {"tagged-backtrace", kTagged}, {"kperf-bt", kRawBacktrace}};
  const auto found = kTags.find(name);
  return found != kTags.end() ? found->second : kOther;
}
// clang-format on

// What an element comes to: a number, a range or an index, by its tag.
struct Value {
  Tag tag{};
  uint64_t number = 0;

  Export::Range range() const {
    return {static_cast<uint32_t>(number), static_cast<uint32_t>(number >> 32)};
  }
};

// By id. Ids count up from 1, but a trimmed file has gaps.
class KnownValues {
 public:
  void add(uint64_t id, Value value) {
    if (id > 4 * ++count_ + 1024) {
      scattered_[id] = value;
      return;
    }
    if (id >= tags_.size()) {
      tags_.resize(id + 1024, Tag::kRow);
      numbers_.resize(tags_.size());
    }
    tags_[id] = value.tag;
    numbers_[id] = value.number;
  }

  // A row if there is none, since nothing refers to a row.
  Value find(uint64_t id) const {
    if (id < tags_.size() && tags_[id] != Tag::kRow) return {tags_[id], numbers_[id]};
    const auto found = scattered_.find(id);
    return found != scattered_.end() ? found->second : Value{Tag::kRow};
  }

 private:
  uint64_t count_ = 0;
  std::vector<Tag> tags_;
  std::vector<uint64_t> numbers_;
  boost::unordered_flat_map<uint64_t, Value> scattered_;
};

bool parse_unsigned(std::string_view text, uint64_t& number) {
  const bool is_hexadecimal = text.starts_with("0x");
  if (is_hexadecimal) text.remove_prefix(2);
  const auto [stop, error] = is_hexadecimal ? std::from_chars(text.begin(), text.end(), number, 16)
                                            : std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && stop == text.end();
}

// A frame that has no symbol is named by an address, and not always by its own.
std::string symbol_in(std::string_view name) {
  uint64_t address = 0;
  return name.starts_with("0x") && parse_unsigned(name.substr(0, name.find(' ')), address)
             ? ""
             : std::string(name);
}

// "Main Thread (0x4e3) (a.out, pid: 7)" or "Main Thread  0x4e3 (a.out, pid: 7)".
std::string thread_name_in(std::string_view label, uint64_t tid) {
  label = label.substr(0, label.rfind(fmt::format("{:#x}", tid)));
  return std::string(label.substr(0, label.find_last_not_of(" (") + 1));
}

class TableReader final : public XmlReader {
 public:
  TableReader(Export& out, Catalog& catalog, Losses& losses)
      : out_(out), catalog_(catalog), losses_(losses) {}

  std::string other_schema;

 private:
  using enum Tag;
  enum Column : uint8_t { kWeightColumn, kKernelColumn, kOtherColumn };

  struct Element {
    Value value;
    std::optional<uint64_t> id;
    bool is_reference = false;
    size_t first_child = 0;
    std::string label;
    uint64_t number = 0;  // a frame's address, or a source's line
  };

  struct Image {
    std::string path;
    Architecture architecture;
  };

  void start(const char* name, Attributes attributes) override {
    if (depth_ == open_.size()) open_.emplace_back();
    Element& element = open_[depth_++];
    const auto [tag, is_new] = tags_.try_emplace(name);
    if (is_new) tag->second = tag_of(name);
    element.value = {tag->second};
    element.first_child = children_.size();
    element.id.reset();
    const std::optional<std::string_view> reference = attributes.find("ref");
    element.is_reference = reference.has_value();
    uint64_t id = 0;
    if (!reference) {
      if (parse_unsigned(attributes["id"], id)) element.id = id;
      return read_attributes(element, attributes);
    }
    const Value found = parse_unsigned(*reference, id) ? known_.find(id) : Value{kRow};
    element.value =
        found.tag != kRow && (found.tag == element.value.tag || found.tag == kBroken)
            ? found
            : broken(fmt::format("<{} ref={}> refers to no earlier element of that kind",
                                 printable(std::string_view(name).substr(0, 40)),
                                 excerpt(*reference)));
  }

  void read_attributes(Element& element, Attributes attributes) {
    switch (element.value.tag) {
      case kNode:  // it may go on with the schema before it
        xpath_ = attributes["xpath"];
        is_in_table_ = false;
        break;
      case kSchema:
        schema_ = attributes["name"];
        columns_.clear();
        is_in_table_ = false;
        if (holds_samples(schema_)) table();
        if (!holds_samples(schema_)) other_schema = schema_;
        break;
      case kCore:
        out_.has_kinds_of_core |= is_kind_of_core(attributes["fmt"]);
        break;
      case kThread:
      case kBacktrace:
        element.label = attributes["fmt"];
        break;
      case kFrame:
        element.label = attributes["name"];
        if (!parse_unsigned(attributes["addr"], element.number)) element.number = 0;
        break;
      case kSource:
        if (!parse_unsigned(attributes["line"], element.number)) element.number = 0;
        break;
      case kBinary: {
        const std::string_view arch = attributes["arch"];
        element.value.number = images_.size();
        images_.push_back({std::string(attributes[attributes["path"].empty() ? "name" : "path"]),
                           arch.starts_with("arm64") ? Architecture::kArm64
                           : arch.starts_with("x86") ? Architecture::kX86
                                                     : Architecture::kUnknown});
        break;
      }
      default:
        break;
    }
  }

  static bool is_kind_of_core(std::string_view label) {
    return std::ranges::any_of(
        std::array{"(P Core)", "(E Core)", "(S Core)", "(Performance)", "(Efficiency)"},
        [&](const char* kind) { return label.ends_with(kind); });
  }

  void end(std::string_view text) override {
    Element& element = open_[--depth_];
    const std::span<const Value> children = std::span(children_).subspan(element.first_child);
    if (element.value.tag == kRow) {
      add_row(children);
    } else if (!element.is_reference) {
      element.value = std::ranges::count(children, kBroken, &Value::tag) > 0
                          ? Value{kBroken}
                          : value_of(element, trim(text), children);
    }
    if (element.id) known_.add(*element.id, element.value);
    children_.resize(element.first_child);
    if (element.value.tag != kRow) children_.push_back(element.value);
  }

  Value broken(const std::string& why) {
    if (holds_samples(schema_) && problem_.empty()) problem_ = place() + ": " + why;
    return {kBroken};
  }

  static uint64_t number_among(std::span<const Value> children, Tag tag) {
    const auto found = std::ranges::find(children, tag, &Value::tag);
    return found != children.end() ? found->number : 0;
  }

  Value value_of(const Element& element, std::string_view text, std::span<const Value> children) {
    const Tag tag = element.value.tag;
    if (uint64_t number = 0; tag >= kTime && tag <= kAddress)
      return parse_unsigned(text, number) ? Value{tag, number}
                                          : broken("expected a number, and found " + excerpt(text));
    switch (tag) {
      case kMnemonic:
        columns_.push_back(text == "weight"                   ? kWeightColumn
                           : text.find("kernel") != text.npos ? kKernelColumn
                                                              : kOtherColumn);
        return {};
      case kAddresses:
      case kCounters:
        return numbers_in(tag, text);
      case kState:
        return {tag, text != "Running" && text != "Interrupted" ? 1U : 0U};
      case kProcess:
        return {tag, number_among(children, kPid)};
      case kThread: {
        const uint64_t tid = number_among(children, kTid);
        out_.threads.push_back({static_cast<uint32_t>(number_among(children, kProcess)), tid,
                                thread_name_in(element.label, tid)});
        return {tag, out_.threads.size() - 1};
      }
      case kPath:
        paths_.emplace_back(text);
        return {tag, paths_.size() - 1};
      case kSource:
        return {tag, static_cast<uint32_t>(
                         catalog_.intern(SourceLine{paths_[number_among(children, kPath)],
                                                    static_cast<uint32_t>(element.number)}))};
      case kFrame: {
        const Image& image = images_[number_among(children, kBinary)];
        out_.frames.push_back({element.number,
                               {catalog_.intern(Function{symbol_in(element.label), image.path, ""}),
                                static_cast<SourceLineId>(number_among(children, kSource))},
                               image.architecture});
        return {tag, out_.frames.size() - 1};
      }
      case kTagged:
        if (const uint64_t inner = number_among(children, kBacktrace); inner != 0)
          return {tag, inner};
        [[fallthrough]];
      case kBacktrace:
      case kRawBacktrace:
        return {tag, add_backtrace(element, children)};
      default:
        return element.value;
    }
  }

  Value numbers_in(Tag tag, std::string_view text) {
    const size_t start = out_.numbers.size();
    while (!text.empty()) {
      const std::string_view word = text.substr(0, text.find_first_of(" \t\r\n"));
      if (!parse_unsigned(word, out_.numbers.emplace_back()))
        return broken("expected a number, and found " + excerpt(word));
      text = trim(text.substr(word.size()));
    }
    return {tag, start | (out_.numbers.size() - start) << 32};
  }

  void add_address(uint64_t address, FunctionId function) {
    const auto [found, added] = plain_frames_.try_emplace({address, function}, out_.frames.size());
    if (added) out_.frames.push_back({address, {function, {}}, {}});
    out_.frame_lists.push_back(found->second);
  }

  // A raw one's link register is left out: it can be junk or stale, and nothing tells when.
  uint32_t add_backtrace(const Element& element, std::span<const Value> children) {
    std::vector<uint32_t>& list = out_.frame_lists;
    const size_t start = list.size();
    Export::Backtrace backtrace{{}, false, element.value.tag == kRawBacktrace, false};
    if (backtrace.is_raw && number_among(children, kAddress) != 0)
      add_address(number_among(children, kAddress), {});
    for (const Value& child : children) {
      if (child.tag == kFrame) list.push_back(child.number);
      if (child.tag != kAddresses) continue;
      backtrace.is_legacy = !backtrace.is_raw;
      for (const uint64_t address :
           std::span(out_.numbers).subspan(child.range().start, child.range().size)) {
        if (list.size() - start > kMaxSampleFrames) break;
        const bool is_named = list.size() == start && element.value.tag == kBacktrace;
        add_address(address, is_named ? legacy_leaf(element.label) : FunctionId{});
      }
    }
    const auto address_at = [&](size_t i) { return out_.frames[list[i]].address; };
    while ((backtrace.is_raw || backtrace.is_legacy) && list.size() > start &&
           address_at(list.size() - 1) == 0)
      list.pop_back();
    backtrace.may_repeat_pc =
        backtrace.is_raw && list.size() > start + 1 && address_at(start) == address_at(start + 1);
    if (list.size() > UINT32_MAX) throw Error(place() + ": the export has too many frames");
    backtrace.frames = {static_cast<uint32_t>(start), static_cast<uint32_t>(list.size() - start)};
    out_.backtraces.push_back(backtrace);
    return out_.backtraces.size() - 1;
  }

  // "name ← (6 other frames)"
  FunctionId legacy_leaf(std::string_view label) {
    return catalog_.intern(Function{symbol_in(label.substr(0, label.rfind(" \u2190 "))), "", ""});
  }

  Export::Table& table() {
    if (!std::exchange(is_in_table_, true)) out_.tables.push_back({schema_, xpath_, "samples", {}});
    return out_.tables.back();
  }

  void add_row(std::span<const Value> cells) {
    const std::string problem = std::exchange(problem_, {});
    if (!holds_samples(schema_)) return;
    const bool is_broken = std::ranges::count(cells, kBroken, &Value::tag) > 0;
    if (is_broken || cells.size() != columns_.size()) {
      losses_.add("damaged-record",
                  (!problem.empty() ? problem
                   : is_broken      ? out_.name + ": a row refers to a damaged element"
                                    : fmt::format("{}: expected {}, and found {}", place(),
                                                  counted(columns_.size(), "cell"), cells.size())) +
                      "; the row is left out");
      return;
    }
    Export::Table& current = table();
    Export::Row row;
    if (std::ranges::count(columns_, kWeightColumn) > 0) row.weight = 0;
    for (size_t i = 0; i < cells.size(); ++i) {
      const auto [tag, number] = cells[i];
      if (tag == kTime) row.time = number;
      if (tag == kThread) row.thread = number;
      if (tag == kCore) row.core = number;
      if (tag == kState) row.is_blocked = number != 0;
      if (tag == kCounters) row.counters = cells[i].range();
      if (tag >= kNanoseconds && tag <= kEvents && columns_[i] == kWeightColumn) {
        row.weight = number;
        current.unit = tag == kNanoseconds ? "ns" : tag == kCycles ? "cycles" : "events";
      }
      if (tag >= kBacktrace) (columns_[i] == kKernelColumn ? row.kernel_stack : row.stack) = number;
    }
    current.rows.push_back(row);
  }

  Export& out_;
  Catalog& catalog_;
  Losses& losses_;
  std::vector<Element> open_;
  size_t depth_ = 0;
  std::vector<Value> children_;  // of the open elements
  KnownValues known_;
  boost::unordered_flat_map<const void*, Tag> tags_;  // by the name's address
  boost::unordered_flat_map<std::pair<uint64_t, FunctionId>, uint32_t> plain_frames_;
  std::vector<Image> images_{1};
  std::vector<std::string> paths_{1};
  std::string schema_;
  std::string xpath_;
  std::vector<Column> columns_;
  bool is_in_table_ = false;
  std::string problem_;  // the row's first
};

}  // namespace

Export read_export(Input& input, Catalog& catalog, Losses& losses) {
  Export result;
  result.name = input.name();
  TableReader reader(result, catalog, losses);
  const std::optional<std::string> damage = reader.read(input);
  const bool has_rows =
      std::ranges::any_of(result.tables, [](const auto& table) { return !table.rows.empty(); });
  if (damage && !has_rows) throw Error(*damage + ", before any whole sample");
  if (result.tables.empty()) {
    throw UnknownFormat(fmt::format(
        "{} holds {}; export time-profile, cpu-profile, counters-profile or time-sample instead",
        input.name(),
        reader.other_schema.empty()
            ? "no table, so its XPath matched none"
            : "the table " + excerpt(reader.other_schema) + ", which has no samples"));
  }
  if (damage) losses.add("cut-file", *damage);
  return result;
}

}  // namespace footfall::xctrace
