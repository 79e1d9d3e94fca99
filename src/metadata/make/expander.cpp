#include "metadata/make/expander.h"

#include "base/text.h"
#include "metadata/credentials/secrecy.h"
#include "metadata/make/syntax.h"
#include "metadata/names.h"

namespace footfall::make {

namespace {

bool is_number(std::string_view name) {
  return !name.empty() && name.find_first_not_of("0123456789") == kNone;
}

// $@, $(<D) and the like.
bool is_automatic(std::string_view name) {
  return is_one_of(name.substr(0, 1), "@ < ^ + ? * % |") &&
         (name.size() == 1 || is_one_of(name.substr(1), "D F"));
}

bool is_function(std::string_view name) {
  return find_function(name) != nullptr ||
         is_one_of(name,
                   "if or and intcmp foreach let call eval value origin flavor info warning error "
                   "shell file guile");
}

std::vector<std::string_view> split_arguments(std::string_view text, char open, size_t least,
                                              size_t most) {
  std::vector<std::string_view> arguments;
  for (size_t comma = 0;
       arguments.size() + 1 < most && (comma = find_outside_brackets(text, ',', open)) != kNone;
       text.remove_prefix(comma + 1)) {
    arguments.push_back(text.substr(0, comma));
  }
  arguments.push_back(text);
  if (arguments.size() < least)
    throw Undecidable{"a call with too few arguments, which stops make"};
  return arguments;
}

}  // namespace

Expander::Expander(MakeContext& place, bool hides_credentials, std::set<std::string> carriers,
                   Eval eval)
    : place_(place),
      hides_credentials_(hides_credentials),
      carriers_(std::move(carriers)),
      eval_(std::move(eval)) {}

Outcome Expander::evaluate(std::string_view text) {
  if (text.find('$') == kNone) return {std::string(text), ""};
  return attempt([&] { return expand(text); });
}

Outcome Expander::attempt(const std::function<std::string()>& work) {
  try {
    const auto ration = place_.budget.ration();
    return {work(), ""};
  } catch (Undecidable& undecidable) {
    // Throwing is slow, and the cause will be kept.
    place_.budget.spend(8 * Budget::kStep + undecidable.cause.size());
    return {std::nullopt, std::move(undecidable.cause)};
  }
}

std::string Expander::expand(std::string_view text) {
  const auto level = place_.budget.descend();
  place_.budget.spend(text.size());
  std::string result;
  for (size_t dollar = 0; (dollar = text.find('$')) != kNone;) {
    const size_t end = reference_end(text, dollar);
    if (end == kNone) throw Undecidable{"a reference that is never closed, which stops make"};
    const std::string_view body = text.substr(dollar + 1, end - dollar - 1);
    const std::string value = body.empty() || body == "$" ? "$"
                              : body.size() == 1
                                  ? value_of(std::string(body))
                                  : expand_reference(body.substr(1, body.size() - 2), body[0]);
    place_.budget.spend(value.size());
    result.append(text.substr(0, dollar)).append(value);
    text.remove_prefix(end);
  }
  return result.append(text);
}

std::string Expander::expand_in(const Frame& frame, std::string_view text) {
  place_.budget.spend(text.size());
  const ScopedValue<const Frame*> entered(frame_, &frame);
  return expand(std::string(text));  // a copy, since $(eval) may assign to its variable
}

const Binding* Expander::find(const std::string& name) {
  place_.budget.spend(Budget::kStep);
  for (const Frame* frame = frame_; frame != nullptr; frame = frame->outer) {
    place_.budget.spend(1);
    const auto local = frame->locals.find(name);
    if (local != frame->locals.end()) return &local->second;
    if (frame->is_call && is_number(name)) return nullptr;
  }
  if (const auto global = bindings_.find(name); global != bindings_.end()) {
    if (!global->second.unknown.empty()) throw Undecidable{global->second.unknown};
    return &global->second;
  }
  if (is_automatic(name)) throw Undecidable{"the target being made"};
  if (is_number(name)) throw Undecidable{"the arguments of a $(call)"};
  if (!name.empty() && name.find_first_of(kBlanks) == kNone) assumed_unset_.insert(name);
  return nullptr;
}

const Binding* Expander::find_value(const std::string& name) {
  const Binding* binding = find(name);
  if (binding == nullptr || !hides_credentials_ || binding->origin == "automatic") return binding;
  const credentials::Secrecy secrecy = credentials::secrecy_of(name);
  if (secrecy != credentials::Secrecy::kNone) place_.budget.spend(binding->text.size());
  if (carriers_.contains(name) || (secrecy != credentials::Secrecy::kNone &&
                                   credentials::is_secret(secrecy, trim(binding->text)))) {
    throw Undecidable{name + ", which is hidden"};
  }
  return binding;
}

bool Expander::is_defined(const std::string& name) {
  const Binding* binding = find(name);
  return binding != nullptr && !binding->text.empty();
}

std::string Expander::value_of(const std::string& name) {
  const Binding* binding = find_value(name);
  if (binding == nullptr) return "";
  if (binding->is_simple) {
    place_.budget.spend(binding->text.size());
    return binding->text;
  }
  for (const Frame* frame = frame_; frame != nullptr && !frame->is_call; frame = frame->outer) {
    if (frame->expanding == name) throw Undecidable{name + ", which refers to itself"};
  }
  return expand_in({.outer = frame_, .expanding = name}, binding->text);
}

std::string Expander::expand_reference(std::string_view inside, char open) {
  const size_t blank = inside.find_first_of(kBlanks);
  if (blank != kNone && is_function(inside.substr(0, blank))) {
    return apply(inside.substr(0, blank), skip_blanks(inside.substr(blank)), open);
  }
  const std::string name = expand(inside);
  const size_t colon = name.find(':');
  const size_t equals = name.find('=', colon);
  if (equals == kNone) return value_of(name);

  // $(NAME:.c=.o) is short for $(NAME:%.c=%.o).
  const std::string from = name.substr(colon + 1, equals - colon - 1);
  const std::string stem = Pattern(from).has_stem() ? "" : "%";
  return substitute(stem + from, stem + name.substr(equals + 1), value_of(name.substr(0, colon)),
                    place_.budget);
}

std::string Expander::apply(std::string_view name, std::string_view text, char open) {
  if (const Function* function = find_function(name)) {
    Words values;
    for (const auto argument : split_arguments(text, open, function->arity, function->arity)) {
      values.push_back(expand(argument));
    }
    return function->apply(values, place_);
  }
  if (name == "if") return choose(name, split_arguments(text, open, 2, 3));
  if (name == "or" || name == "and") return choose(name, split_arguments(text, open, 1, kNone));
  if (name == "intcmp") return compare(split_arguments(text, open, 2, 5));
  if (name == "foreach") return for_each(split_arguments(text, open, 3, 3));
  if (name == "let") return let(split_arguments(text, open, 3, 3));
  if (name == "call") return call(split_arguments(text, open, 1, kNone));
  if (is_one_of(name, "value origin flavor")) return inspect(name, expand(text));
  if (name == "error") throw Undecidable{"$(error), which stops make"};
  if (is_one_of(name, "shell file guile")) throw Undecidable{"$(" + std::string(name) + ")"};
  if (name == "eval") eval_(expand(text));
  return "";  // $(info) and $(warning) only print
}

std::string Expander::choose(std::string_view name, const Arguments& arguments) {
  if (name == "if") {
    const size_t branch = expand(trim(arguments[0])).empty() ? 2 : 1;
    return branch < arguments.size() ? expand(arguments[branch]) : "";
  }
  std::string value;
  for (const std::string_view argument : arguments) {
    value = expand(trim(argument));
    if (value.empty() == (name == "and")) break;
  }
  return value;
}

std::string Expander::compare(const Arguments& arguments) {
  const int64_t left = to_number(expand(arguments[0]));
  const int64_t right = to_number(expand(arguments[1]));
  if (arguments.size() == 2) return left == right ? std::to_string(left) : "";
  const size_t branch = left < right ? 2 : left == right || arguments.size() < 5 ? 3 : 4;
  return branch < arguments.size() ? expand(arguments[branch]) : "";
}

std::string Expander::inspect(std::string_view function, const std::string& name) {
  const Binding* binding = function == "value" ? find_value(name) : find(name);
  if (binding == nullptr) return function == "value" ? "" : "undefined";
  if (function == "value") {
    place_.budget.spend(binding->text.size());
    return binding->text;
  }
  if (function == "origin") return std::string(binding->origin);
  return binding->is_simple ? "simple" : "recursive";
}

std::string Expander::for_each(const Arguments& arguments) {
  Frame frame{frame_};
  Binding& variable = frame.locals[std::string(trim(expand(arguments[0])))];
  const std::string list = expand(arguments[1]);
  std::string result;
  for (std::string_view rest = skip_blanks(list); !rest.empty();) {
    variable = {std::string(take_word(rest)), true, "automatic"};
    result.append(expand_in(frame, arguments[2])).append(rest.empty() ? "" : " ");
  }
  return result;
}

std::string Expander::let(const Arguments& arguments) {
  const std::string names = expand(arguments[0]);
  const std::string values = expand(arguments[1]);
  Frame frame{frame_};
  for (std::string_view name = skip_blanks(names), rest = skip_blanks(values); !name.empty();) {
    place_.budget.spend(4 * Budget::kStep);
    Binding& variable = frame.locals[std::string(take_word(name))];
    variable = {std::string(name.empty() ? rest : take_word(rest)), true, "automatic"};
  }
  return expand_in(frame, arguments[2]);
}

std::string Expander::call(const Arguments& arguments) {
  Words values;
  for (const std::string_view argument : arguments) {
    place_.budget.spend(4 * Budget::kStep);
    values.push_back(expand(argument));
  }
  const std::string name(trim(values[0]));
  if (const Function* function = find_function(name); function && values.size() > function->arity) {
    return function->apply({values.begin() + 1, values.end()}, place_);
  }
  if (is_function(name)) throw Undecidable{"a $(call) of the function " + name};

  const Binding* binding = find_value(name);
  if (binding == nullptr || binding->is_simple) return value_of(name);
  Frame frame{.outer = frame_, .is_call = true};
  for (size_t i = 0; i < values.size(); ++i) {
    frame.locals[std::to_string(i)] = {std::move(values[i]), true, "automatic"};
  }
  return expand_in(frame, binding->text);
}

}  // namespace footfall::make
