#include "model/losses.h"

#include <algorithm>

namespace footfall {

namespace {
constexpr long kMaxPerKind = 20;
}

void Losses::add(std::string_view kind, std::string_view detail, uint64_t count) {
  const auto find = [&] {
    return std::ranges::find_if(
        list_, [&](const Loss& loss) { return loss.kind == kind && loss.detail == detail; });
  };
  if (find() == list_.end() && std::ranges::count(list_, kind, &Loss::kind) >= kMaxPerKind) {
    detail = "and more of the same kind";
  }
  if (const auto found = find(); found != list_.end()) {
    found->count += count;
  } else {
    list_.push_back({std::string(kind), count, std::string(detail)});
  }
}

void Losses::add_all(const std::vector<Loss>& losses) {
  for (const Loss& loss : losses) add(loss.kind, loss.detail, loss.count);
}

void Losses::add_once(std::string_view kind, std::string_view detail) {
  const auto is_same = [&](const Loss& loss) { return loss.kind == kind && loss.detail == detail; };
  if (std::ranges::none_of(list_, is_same)) add(kind, detail);
}

}  // namespace footfall
