#include "formats/text/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/lines.h"
#include "base/text.h"
#include "formats/text/fields.h"

namespace footfall::text {

namespace {

constexpr size_t kSampleBytes = 1 << 20;
constexpr size_t kBatchAccesses = 1024;
constexpr size_t kCachedSizes = 65;

std::string quoted(std::string_view text) {
  constexpr size_t kMost = 48;
  return "'" + printable(text.substr(0, kMost)) + (text.size() > kMost ? "...'" : "'");
}

Layout layout_of(LineReader& lines, const std::string& name) {
  const std::vector<std::string_view> sample =
      split(lines.look_ahead(kSampleBytes), lines.separator());
  try {
    if (std::optional<Layout> layout = find_layout(sample)) return *layout;
  } catch (const BadData& error) {
    throw Error(name + ": " + error.what());
  }
  const auto first = std::ranges::find_if(sample, [](std::string_view line) {
    return !trim(line).empty() && !trim(line).starts_with('#');
  });
  if (first == sample.end()) throw Error(name + " holds no accesses: it is empty, or all comments");
  throw Error(fmt::format(
      "{}:{}: expected a footfall recording, or a text trace with lines of timestamp,addr,op,size "
      "or a header that names addr and op; found {}",
      name, first - sample.begin() + 1, quoted(trim(*first))));
}

class Reader {
 public:
  Reader(Input& input, const ReadOptions& options, Catalog& catalog, Losses& losses)
      : input_(input),
        options_(options),
        catalog_(catalog),
        losses_(losses),
        lines_(input),
        layout_(layout_of(lines_, input.name())),
        radix_(options.radix.value_or(layout_.radix)),
        needed_cells_(1 + std::max({layout_.address, layout_.operation, layout_.size.value_or(0),
                                    layout_.thread.value_or(0)})) {}

  void read(AccessConsumer& consumer) {
    sink_ = consumer.begin_image({0, {input_.name()}});
    while (const std::optional<std::string_view> line = lines_.next()) {
      split_cells(*line, layout_.delimiter, cells_);
      if (!cells_.empty()) read_row(*line);
      if (!wants_more_) break;
    }
    flush();
    sink_->finish();
    if (accesses_ == 0) {
      throw Error(first_fault_.empty() ? input_.name() + " has a header, but no accesses"
                                       : first_fault_);
    }
  }

 private:
  std::string place() const { return fmt::format("{}:{}", input_.name(), lines_.number()); }

  void read_row(std::string_view line) {
    if (lines_.number() <= layout_.first_line) [[unlikely]] {
      if (lines_.number() < layout_.first_line && !looks_like_data()) {
        return options_.notify(fmt::format("{}: passed over the title {}", place(), quoted(line)));
      }
      if (lines_.number() == layout_.first_line && !layout_.header.empty()) return;
    }
    const std::string fault = parse_row();
    if (fault.empty() || std::ranges::equal(cells_, layout_.header)) return;
    const std::string message = fmt::format("{}: {}", place(), fault);
    if (first_fault_.empty()) first_fault_ = message;
    losses_.add("bad-line", message);
  }

  // Before the first sound access, a damaged one must not pass for a title.
  bool looks_like_data() const {
    return layout_.header.empty() && std::ranges::any_of(cells_, [](std::string_view cell) {
             return cell.size() > 4 && spelling_of(cell) != Spelling::kNotAnAddress;
           });
  }

  // Returns what is wrong with it, if anything.
  std::string parse_row() {
    if (lines_.was_cut()) return "the line is longer than 64 KiB";
    if (lines_.was_unended() && !input_.damage().empty()) return "the input stops in this line";
    if (cells_.size() < needed_cells_ || cells_.size() > layout_.columns) {
      return fmt::format("expected {} values, found {}, starting {}", layout_.columns,
                         cells_.size(), quoted(cells_[0]));
    }
    const std::optional<Operation> operation = parse_operation(cells_[layout_.operation]);
    if (!operation) return "expected R or W, found " + quoted(cells_[layout_.operation]);

    const std::optional<uint64_t> size = layout_.size ? parse_decimal(cells_[*layout_.size]) : 1;
    if (!size || *size == 0 || *size > kMaxAccessBytes) {
      return "expected a size from 1 to 65536, found " + quoted(cells_[layout_.size.value_or(0)]);
    }
    const std::optional<uint64_t> thread =
        layout_.thread ? parse_decimal(cells_[*layout_.thread]) : 0;
    if (!thread || *thread > UINT32_MAX) {
      return "expected a thread id, found " + quoted(cells_[layout_.thread.value_or(0)]);
    }
    const std::string_view cell = cells_[layout_.address];
    const std::optional<uint64_t> address = parse_address(cell);
    if (!address) return address_fault(cell);

    if (*thread != thread_ && threads_.insert(*thread).second &&
        threads_.size() > kMaxLiveThreads) {
      throw Error(place() + ": a trace may have at most 16,384 threads; is that column right?");
    }
    if (*thread != thread_ || addresses_.size() >= kBatchAccesses) flush();
    thread_ = *thread;
    if (operation != Operation::kWrite) add(*address, *size, false);
    if (operation != Operation::kRead) add(*address, *size, true);
    return {};
  }

  std::optional<uint64_t> parse_address(std::string_view cell) {
    const std::string_view digits = without_hex_prefix(cell);
    if (digits.size() < cell.size()) return parse_hex(digits);
    if (radix_ == Radix::kDecimal) return parse_decimal(cell);
    const std::optional<uint64_t> address = parse_hex(cell);
    if (layout_.has_prefixes && !options_.radix && address > 9U && parse_decimal(cell)) {
      losses_.add(
          "guessed-radix",
          input_.name() +
              ": addresses of digits alone were read as hex, like those with 0x; if they are "
              "decimal, use --input-format text-decimal");
    }
    return address;
  }

  std::string address_fault(std::string_view cell) const {
    const Spelling spelling = spelling_of(cell);
    if (spelling == Spelling::kHexLetters && !options_.radix) {
      throw Error(
          fmt::format("{}: the address {} is hex, but those in the first megabyte are digits "
                      "alone and were read as decimal; say which with --input-format "
                      "text-hex or text-decimal",
                      place(), quoted(cell)));
    }
    if (spelling == Spelling::kScientific) {
      return "the address " + quoted(cell) +
             " has been rounded, as spreadsheets do; export that column as text";
    }
    return "expected an address, found " + quoted(cell);
  }

  void add(uint64_t address, uint32_t size, bool write) {
    const auto read_site = [&] { return catalog_.intern(Site{0, {}, size}, false); };
    if (size < kCachedSizes && !sites_by_size_[size]) sites_by_size_[size] = read_site();
    addresses_.push_back(address);
    sites_.push_back((size < kCachedSizes ? *sites_by_size_[size] : read_site()) + (write ? 1 : 0));
    ++accesses_;
  }

  void flush() {
    if (addresses_.empty()) return;
    sink_->accept({.thread = thread_, .addresses = addresses_, .sites = sites_});
    addresses_.clear();
    sites_.clear();
    wants_more_ = sink_->wants_accesses();
  }

  Input& input_;
  const ReadOptions& options_;
  Catalog& catalog_;
  Losses& losses_;
  LineReader lines_;
  Layout layout_;
  Radix radix_;
  size_t needed_cells_;
  std::unique_ptr<AccessSink> sink_;
  bool wants_more_ = true;
  std::vector<std::string_view> cells_;
  std::array<std::optional<SiteId>, kCachedSizes> sites_by_size_;
  ThreadId thread_ = 0;
  std::unordered_set<ThreadId> threads_;
  std::vector<uint64_t> addresses_;
  std::vector<SiteId> sites_;
  uint64_t accesses_ = 0;
  std::string first_fault_;
};

}  // namespace

void read(Input& input, const ReadOptions& options, Catalog& catalog, AccessConsumer& consumer,
          Losses& losses) {
  Reader(input, options, catalog, losses).read(consumer);
}

}  // namespace footfall::text
