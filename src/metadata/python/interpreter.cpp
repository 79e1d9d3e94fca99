#include "metadata/python/interpreter.h"

#include <algorithm>
#include <span>

#include "metadata/credentials.h"
#include "metadata/names.h"

namespace footfall::python {

namespace {

using Kind = Node::Kind;

constexpr size_t kMaxScopes = 100;  // Python's own limit on indentation

std::string last_part(const std::string& name) { return name.substr(name.rfind('.') + 1); }

const Node& callee_or_self(const Node& node) {
  return node.kind == Kind::kCall ? node.parts[0] : node;
}

bool names_whole_command(std::string_view name) {
  const std::vector<std::string> words = words_of_name(name);
  return !words.empty() && is_one_of(words.back(), "cmd cmdline command argv");
}

}  // namespace

bool names_command(std::string_view name) {
  return has_word(name, "cmd cmds cmdline command commands argv args arguments flags opts options");
}

bool names_environment(std::string_view name) {
  const std::vector<std::string> words = words_of_name(name);
  return !words.empty() && (is_one_of(words.back(), "env environ environment") ||
                            (words.back() == "vars" && has_word(name, "env")));
}

Interpreter::Interpreter(Budget& budget, bool hides_credentials, Names globals)
    : budget_(budget),
      hides_credentials_(hides_credentials),
      lists_(budget),
      earlier_globals_(std::move(globals)) {}

void Interpreter::execute(const Line& line) {
  while (!scopes_.empty() && line.indent <= scopes_.back().indent) scopes_.pop_back();
  for (const Statement& statement : parse_statements(line.tokens, budget_)) {
    execute(statement, line.indent);
  }
}

void Interpreter::execute(const Statement& statement, uint32_t indent) {
  const auto& [keyword, targets, adds, expression] = statement;
  if (keyword == "def" || keyword == "class") {
    if (scopes_.size() == kMaxScopes) throw Undecidable{"deeper nesting than footfall allows"};
    const Node& header = expression.kind == Kind::kOther && !expression.parts.empty()
                             ? expression.parts[0]  // before "-> type"
                             : expression;
    scopes_.push_back({indent, keyword == "def" ? callee_or_self(header).text + "()" : ""});
    return;
  }

  option_read_.clear();
  const size_t first_new = lists_.all().size();
  const Temporarily aside(is_aside_, is_one_of(keyword, "raise assert for"));
  if (keyword == "return") {
    // In `return command, report` the tuple only carries two results.
    const bool is_several = expression.kind == Kind::kSequence && expression.text == ",";
    for (const Node& result :
         is_several ? std::span(expression.parts) : std::span(&expression, 1)) {
      if (List* list = evaluate(result).list) list->is_for_command = true;
    }
    return;
  }

  const Value value = evaluate(expression);
  for (const Node& target : targets) {
    assign(target, statement, value);
    if (!names_command(target.text)) continue;
    // All of them, for a table such as FLAGS = {"fast": ["-O2"]}.
    std::for_each(lists_.all().begin() + first_new, lists_.all().end(),
                  [](List& list) { list.is_for_command = true; });
    budget_.spend(lists_.all().size() - first_new);
  }
}

void Interpreter::assign(const Node& target, const Statement& statement, const Value& value) {
  if (target.kind == Kind::kSubscript && names_environment(target.parts[0].text)) {
    const Value name = evaluate(target.parts[1]);
    return set_environment(name, statement.adds ? concatenate({}, value) : value);
  }
  if (target.kind == Kind::kSequence) {
    for (const Node& part : target.parts) {
      if (part.kind == Kind::kName) bind(part.text, {});
    }
  }
  if (target.kind != Kind::kName) return;
  const std::string& name = target.text;

  if (statement.adds) {
    const Value old = look_up(name);
    if (old.list != nullptr) return lists_.add(*old.list, value);
    if (value.list == nullptr) return bind(name, concatenate(old, value));
    const Value sum = new_list();
    lists_.add(*sum.list, old);
    lists_.add(*sum.list, value);
    return bind(name, sum);
  }
  if (statement.keyword == "for") {
    // The variable of a loop over flags stands for each of them.
    return bind(name, value.list != nullptr && value.list->has_flags() ? value : Value{});
  }

  if (names_environment(name)) set_environment(statement.value);
  if (!option_read_.empty()) {
    options_[last_part(name)] = option_read_;
  } else if (name.starts_with("self.") && statement.value.kind == Kind::kLiteral &&
             !value.text.empty() && options_.find(last_part(name)) == nullptr) {
    options_[last_part(name)] = value.text;
  }
  bind(name, value);
}

void Interpreter::bind(const std::string& name, Value value) {
  budget_.spend(4 * Budget::kStep + name.size() + value.text.size());
  if (hides_credentials_ && names_credential(last_part(name))) value = {};
  if (value.list != nullptr) {
    value.list->is_whole |= names_whole_command(name);
    value.list->is_for_command |= names_command(name);
  }

  const bool is_attribute = name.find('.') != name.npos;
  const bool in_class = !scopes_.empty() && scopes_.back().function.empty();
  Names& names = scopes_.empty() || is_attribute || in_class ? globals_ : scopes_.back().locals;
  const auto [place, is_new] = names.try_emplace(in_class ? "self." + name : name, value);
  if (is_new) return;
  // Which of two assignments ran is not known, unless the second builds on the first.
  Value& old = place->second;
  const bool replaces = value.list != nullptr || (!value.is_opaque && !old.text.empty() &&
                                                  value.text.starts_with(old.text + " "));
  old = replaces ? value : either(old, value);
}

Value Interpreter::look_up(const std::string& name) {
  const auto find_in = [&](const Names& names) {
    budget_.spend(name.size());
    const auto found = names.find(name);
    return found == names.end() ? nullptr : &found->second;
  };
  const Value* found = nullptr;
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend() && found == nullptr; ++scope) {
    found = find_in(scope->locals);
  }
  // The earlier pass has seen every assignment, and so knows if another changes the value.
  const Value* global = find_in(globals_);
  if (found == nullptr && (global == nullptr || global->list == nullptr)) {
    found = find_in(earlier_globals_);
  }
  Value value = found != nullptr ? *found : global != nullptr ? *global : Value{};
  if (value.is_opaque) value.text = placeholder(name).text;
  if (name == "sys.executable") value.program = "python";
  return value;
}

Interpreter::Names Interpreter::global_texts() const {
  Names texts = globals_;
  std::erase_if(texts, [](const auto& entry) { return entry.second.list != nullptr; });
  return texts;
}

Value Interpreter::new_list() {
  Value value = lists_.make(scopes_.empty() ? "" : scopes_.back().function);
  value.list->is_ignored = is_aside_;
  return value;
}

// From {"A": a}, dict(os.environ, A=a), os.environ | {"A": a} and the like.
void Interpreter::set_environment(const Node& settings) {
  const auto level = budget_.descend();
  const Temporarily aside(is_aside_, true);
  if (settings.kind == Kind::kCall &&
      !is_one_of(last_part(settings.parts[0].text), "dict update")) {
    return;
  }
  if (settings.kind == Kind::kPair) {
    const Value name = evaluate(settings.parts[0]);
    return set_environment(name, evaluate(settings.parts[1]));
  }
  for (const Node& part : settings.parts) set_environment(part);
}

void Interpreter::set_environment(const Value& name, const Value& value) {
  budget_.spend(value.text.size());
  if (name.is_exact && !name.text.empty()) environment_[name.text] = value.text;
}

}  // namespace footfall::python
