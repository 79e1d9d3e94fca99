#include "metadata/make/credential_flow.h"

#include "base/text.h"
#include "metadata/credentials/characters.h"
#include "metadata/credentials/search.h"

namespace footfall::make {

namespace {

// The reference at the start of `text`, if it is just $(NAME), ${NAME} or $N.
std::string_view plain_reference(std::string_view text) {
  using namespace credentials;
  if (!is_in(char_at(text, 1), "({")) return text.substr(0, is_alpha(char_at(text, 1)) ? 2 : 0);
  const size_t end = skip(text, 2, is_name_part);
  return text.substr(0, is_in(char_at(text, end), ")}") ? end + 1 : 0);
}

}  // namespace

CredentialFlow::CredentialFlow(const Makefile& makefile) {
  for (const auto& [name, variable] : makefile.variables) add(name, variable);
  for (const auto& row : makefile.target_variables) {
    for (const auto& [name, variable] : row.second) add(name, variable);
  }
  for (const auto& row : makefile.targets) {
    for (const Rule& rule : row.second.rules) {
      for (const std::string& line : rule.recipes) texts_.try_emplace({"", line});
    }
  }
  constexpr size_t kMaxGrowth = 16;
  for (auto& [key, mask] : texts_) {
    mask = credentials::find_in_value(key.first, key.second);
    bytes_left_ += kMaxGrowth * key.second.size();
  }
  for (Text& text : texts_) search(text);
}

void CredentialFlow::add(const std::string& name, const Variable& variable) {
  definitions_.try_emplace(name, &*texts_.try_emplace({name, variable.setting.value}).first);
  for (const Setting& other : variable.undecided) texts_.try_emplace({name, other.value});
}

// Null if the reference is to stay as it is. References can multiply a text without end, so once
// the allowance is spent, only short values are filled in, and only one level deep.
CredentialFlow::Text* CredentialFlow::definition(std::string_view name, size_t depth) {
  constexpr size_t kMaxDepth = 8;
  constexpr size_t kShort = 100;
  const auto found = definitions_.find(std::string(name));
  if (found == definitions_.end() || depth == kMaxDepth) return nullptr;
  const size_t size = found->second->first.second.size();
  if (const size_t cost = size + sizeof(Filled::Piece); cost <= bytes_left_) {
    bytes_left_ -= cost;
    return found->second;
  }
  return depth == 0 && size <= kShort ? found->second : nullptr;
}

void CredentialFlow::fill_in(Text& text, size_t depth, Filled& filled) {
  const std::string_view written = text.first.second;
  size_t copied = 0;
  const auto copy_to = [&](size_t end) {
    filled.text.append(written.substr(copied, end - copied));
    filled.pieces.push_back({&text, copied, end - copied});
  };
  for (size_t at = 0; (at = written.find('$', at)) != written.npos;) {
    const std::string_view reference = plain_reference(written.substr(at));
    if (reference.empty()) {
      at += 2;
      continue;
    }
    const size_t end = at + reference.size();
    const std::string_view name =
        reference.size() == 2 ? reference.substr(1) : reference.substr(2, reference.size() - 3);
    // A folder, as in $(TOP)/id.key, is no credential, and much else depends on it.
    const bool stays = name == text.first.first || credentials::char_at(written, end) == '/';
    if (Text* value = stays ? nullptr : definition(name, depth)) {
      copy_to(at);
      fill_in(*value, depth + 1, filled);
      copied = end;
    }
    at = end;
  }
  copy_to(written.size());
}

void CredentialFlow::search(Text& text) {
  Filled filled;
  fill_in(text, 0, filled);
  if (filled.pieces.size() == 1) return;
  const credentials::Mask found = credentials::find_in_value(text.first.first, filled.text);
  if (found.empty()) return;

  size_t at = 0;
  bool is_fetched = false;  // in `TOKEN = $(shell $(PYTHON) get.py)`, PYTHON is no credential
  for (const auto& [source, offset, size] : filled.pieces) {
    bool is_carrier = false;
    for (size_t i = offset; i < offset + size; ++i, ++at) {
      if (!found.has(at)) continue;
      if (at == 0 || !found.has(at - 1)) is_fetched = filled.text.compare(at, 8, "$(shell ") == 0;
      if (is_fetched || source->second.has(i)) continue;
      source->second.mark(i, i + 1);
      is_carrier = !source->first.first.empty();
    }
    if (is_carrier) carriers_.insert(source->first.first);
  }
}

void CredentialFlow::hide(Makefile& makefile) const {
  for (const auto& row : makefile.variables) hide(row.first, makefile.variables[row.first]);
  for (const auto& target : makefile.target_variables) {
    Table<Variable>& variables = makefile.target_variables[target.first];
    for (const auto& row : variables) hide(row.first, variables[row.first]);
  }
  for (const auto& row : makefile.targets) {
    for (Rule& rule : makefile.targets[row.first].rules) {
      for (std::string& line : rule.recipes) hide("", line);
    }
  }
}

void CredentialFlow::hide(const std::string& name, Variable& variable) const {
  if (!carriers_.contains(name)) return;
  const bool expands_to_itself =
      variable.expanded && trim(*variable.expanded) == trim(variable.setting.value);
  hide(name, variable.setting.value);
  for (Setting& other : variable.undecided) hide(name, other.value);
  variable.expanded = expands_to_itself ? std::optional(variable.setting.value) : std::nullopt;
}

void CredentialFlow::hide(const std::string& name, std::string& text) const {
  const auto found = texts_.find({name, text});
  // Only a variable's first value was filled in, so nothing is known of its others.
  if (!name.empty() && (found == texts_.end() || &*found != definitions_.at(name))) {
    if (!text.empty()) text = kHidden;
  } else if (found != texts_.end()) {
    text = found->second.apply(text);
  }
}

}  // namespace footfall::make
