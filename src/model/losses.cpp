#include "model/losses.h"

#include <algorithm>
#include "base/text.h"

namespace footfall {

namespace {
constexpr long kMaxPerKind = 20;
}

Severity Loss::severity() const {
  const auto* const row = std::ranges::find(kLossTable, kind, &LossRow::name);
  if (row != kLossTable.end()) return row->severity;
  return kind.starts_with("guessed-") ? Severity::kDetail : Severity::kMissing;
}

std::string describe(const Loss& loss) {
  const bool is_repeated = loss.count > 1 && loss.kind != "lost-accesses";
  return printable(loss.detail) + (is_repeated ? " (" + with_commas(loss.count) + " times)" : "");
}

void Losses::add(const Loss& loss) {
  std::string_view detail = loss.detail;
  const auto find = [&] {
    return std::ranges::find_if(
        list_, [&](const Loss& one) { return one.kind == loss.kind && one.detail == detail; });
  };
  if (find() == list_.end() && std::ranges::count(list_, loss.kind, &Loss::kind) >= kMaxPerKind)
    detail = "and more of the same kind";
  if (const auto found = find(); found != list_.end()) {
    found->count += loss.count;
  } else {
    list_.push_back({loss.kind, loss.count, std::string(detail)});
  }
}

void Losses::add(LossKind kind, std::string_view detail, uint64_t count) {
  add({std::string(kind.name), count, std::string(detail)});
}

void Losses::add_all(const std::vector<Loss>& losses) {
  for (const Loss& loss : losses) add(loss);
}

void Losses::add_once(LossKind kind, std::string_view detail) {
  const auto is_same = [&](const Loss& one) {
    return one.kind == kind.name && one.detail == detail;
  };
  if (std::ranges::none_of(list_, is_same)) add(kind, detail);
}

}  // namespace footfall
