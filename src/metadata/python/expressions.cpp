// The Interpreter's knowledge of operators and of the standard library.
#include <algorithm>

#include "metadata/names.h"
#include "metadata/python/interpreter.h"

namespace footfall::python {

namespace {

using Kind = Node::Kind;

bool runs_program(std::string_view object, std::string_view function) {
  return is_one_of(function, "Popen check_call check_output") ||
         (object == "subprocess" && is_one_of(function, "run call getoutput getstatusoutput")) ||
         (object == "os" && is_one_of(function, "system popen"));
}

// What these are given is for people to read, or describes the driver's own command line.
bool only_talks(std::string_view function) {
  return is_one_of(
             function,
             "print write writelines debug info warn warning error exception critical log "
             "exit add_argument add_option parse_args parse_known_args startswith endswith") ||
         function.ends_with("Error");
}

Value join(const std::vector<Value>& parts, const Value& separator, Budget& budget) {
  Value joined = literal("");
  for (const Value& part : parts) {
    budget.spend(Budget::kStep + joined.text.size() + separator.text.size() + part.text.size());
    joined = concatenate(&part == parts.data() ? joined : concatenate(joined, separator), part);
  }
  return joined;
}

// "-j%d" % count
Value with_placeholders(std::string_view format) {
  std::string text;
  for (size_t percent = 0; (percent = format.find('%')) != kNone;) {
    const size_t end = std::min(format.find_first_of("%sdrfgxi", percent + 1), format.size() - 1);
    text.append(format.substr(0, percent)).append(format[end] == '%' ? "%" : Value{}.text);
    format.remove_prefix(end + 1);
  }
  return {text.append(format), false, false};
}

}  // namespace

Value Interpreter::evaluate(const Node& node) {
  const auto level = budget_.descend();
  Value value = evaluate_by_kind(node);
  budget_.spend(value.text.size());
  return value;
}

Value Interpreter::evaluate_by_kind(const Node& node) {
  switch (node.kind) {
    case Kind::kName:
      return look_up(node.text);
    case Kind::kLiteral:
      return literal(node.text);
    case Kind::kJoined: {
      std::vector<Value> parts;
      parts.reserve(node.parts.size());
      for (const Node& part : node.parts) parts.push_back(evaluate(part));
      for (Value& part : parts) part.list = nullptr;
      return join(parts, literal(""), budget_);
    }
    case Kind::kSequence: {
      Value sequence = new_list();
      for (const Node& part : node.parts) {
        const Value item = evaluate(part);
        // In [["perf", "-a"], ["ncu", "-f"]] each is a command of its own.
        const bool stands_alone = part.kind == Kind::kSequence && !item.list->program().empty();
        if (!stands_alone) lists_.add(*sequence.list, item);
      }
      return sequence;
    }
    case Kind::kMapping:
    case Kind::kPair:
    case Kind::kAttribute:
      for (const Node& part : node.parts) evaluate(part);
      return {};
    case Kind::kCall:
      return call(node);
    case Kind::kSubscript:
      evaluate(node.parts[0]);
      note_option(node.parts[0].text, evaluate(node.parts[1]));
      return {};
    case Kind::kOperation:
      return operate(node);
    case Kind::kChoice: {
      evaluate_aside(node.parts, 2);
      const Value first = evaluate(node.parts[0]);
      return either(first, evaluate(node.parts[1]));
    }
    case Kind::kOther:
      break;
  }
  return evaluate_aside(node.parts, 0);
}

// For the sake of any program that they run.
Value Interpreter::evaluate_aside(const std::vector<Node>& nodes, size_t first) {
  const Temporarily aside(is_aside_, true);
  for (size_t i = first; i < nodes.size(); ++i) evaluate(nodes[i]);
  return {};
}

Value Interpreter::operate(const Node& node) {
  const Value left = evaluate(node.parts[0]);
  if (node.text == "%") {
    evaluate_aside(node.parts, 1);
    return left.is_exact ? with_placeholders(left.text) : Value{};
  }
  const Value right = evaluate(node.parts[1]);
  if (node.text == "/") {  // of pathlib
    return right.is_opaque ? Value{} : join({left, right}, literal("/"), budget_);
  }
  if (left.list == nullptr && right.list == nullptr) {
    return left.is_opaque && right.is_opaque ? Value{} : concatenate(left, right);
  }
  Value sum = new_list();
  // A sum that is only shown, as in print(command + extra), must not use up its parts.
  if (is_aside_) return sum;
  lists_.add(*sum.list, left);
  lists_.add(*sum.list, right);
  return sum;
}

Value Interpreter::either(const Value& first, const Value& second) {
  if (first.list != nullptr || second.list != nullptr || flag_of(first) || flag_of(second)) {
    Value both = new_list();
    if (is_aside_) return both;
    for (const Value& value : {first, second}) {
      if (value.list != nullptr || flag_of(value)) lists_.add(*both.list, value);
    }
    return both.list->words.empty() ? Value{} : both;
  }
  if (first.text == second.text && !first.is_opaque) return first;
  return {.program = first.program.empty() ? second.program : first.program};
}

Value Interpreter::call(const Node& node) {
  const Node& callee = node.parts[0];
  const size_t dot = callee.kind == Kind::kName ? callee.text.rfind('.') : kNone;
  const std::string object = dot == kNone ? "" : callee.text.substr(0, dot);
  const std::string function = callee.text.substr(dot + 1);
  if (only_talks(function)) return evaluate_aside(node.parts, 1);

  const bool runs = runs_program(object, function);
  const Temporarily aside(is_aside_, is_aside_ && !runs);
  const Value self = callee.kind == Kind::kAttribute ? evaluate(callee.parts[0])
                     : object.empty()                ? Value{}
                                                     : look_up(object);
  if (function == "update" && names_environment(object)) set_environment(node);

  std::vector<Value> arguments;
  for (auto part = node.parts.begin() + 1; part != node.parts.end(); ++part) {
    const bool is_named = part->kind == Kind::kPair;
    if (is_named && part->parts[0].text == "env") set_environment(part->parts[1]);
    if (!is_named || (runs && part->parts[0].text == "args")) {
      arguments.push_back(evaluate(is_named ? part->parts[1] : *part));
    } else {
      evaluate(*part);
    }
  }

  if (runs && !arguments.empty()) {
    if (List* command = split_command(arguments[0]).list) {
      command->is_whole = command->is_for_command = true;
    }
    return {};
  }
  const bool is_library = is_one_of(object, "os os.path path shlex shutil pathlib copy");
  return callee.kind == Kind::kName && (object.empty() || is_library)
             ? call_function(function, arguments)
             : call_method(object, function, self, arguments);
}

Value Interpreter::call_function(std::string_view name, const std::vector<Value>& arguments) {
  if (arguments.empty()) return {};
  const Value& first = arguments[0];
  if (is_one_of(name, "join Path PurePath")) return join(arguments, literal("/"), budget_);
  if (name == "split") return split_command(first);
  if (is_one_of(name, "str list tuple quote fspath normpath copy deepcopy")) return first;
  if (is_one_of(name, "which abspath realpath expanduser expandvars")) {
    return {.program = first.program};
  }
  if (name == "putenv" && arguments.size() == 2) set_environment(first, arguments[1]);
  return name == "getenv" ? call_method("os.environ", "get", {}, arguments) : Value{};
}

Value Interpreter::call_method(const std::string& object, std::string_view method,
                               const Value& self, const std::vector<Value>& arguments) {
  if (method == "split" && arguments.empty()) return split_command(self);
  if (method == "format" && self.is_exact) return {self.text, false, false};
  if (is_one_of(method, "copy resolve absolute strip")) return self;
  if (arguments.empty()) return {};
  const Value& last = arguments.back();

  if (is_one_of(method, "append extend insert")) {
    List* list = self.list;
    if (list == nullptr && names_command(object)) {  // one that came from elsewhere
      const Value made = new_list();
      lists_.add(*(list = made.list), self);
      bind(object, made);
    }
    if (list != nullptr) lists_.add(*list, last);
  } else if (method == "join" && self.is_exact && last.list != nullptr) {
    return join(last.list->words, self, budget_);
  } else if (method == "setdefault" && names_environment(object) && arguments.size() == 2) {
    set_environment(arguments[0], last);
  } else if (method == "get" || method == "pop") {
    note_option(object, arguments[0]);
    if (arguments.size() == 2) return {.program = last.program};
  }
  return {};
}

// A command that is written as one string. Quotes keep a word together, as for a shell.
Value Interpreter::split_command(const Value& text) {
  if (text.list != nullptr || text.is_opaque) return text;
  Value command = new_list();
  std::string word;
  char quote = 0;
  for (const char c : text.text + ' ') {
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote != 0 || (c != ' ' && c != '\t' && c != '\n')) {
      word += c;
    } else if (!word.empty()) {
      Value value = literal(std::exchange(word, ""));
      value.is_exact = text.is_exact || value.text.find('{') == kNone;
      lists_.add(*command.list, value);
    }
  }
  return command;
}

void Interpreter::note_option(std::string_view object, const Value& key) {
  if (option_read_.empty() && key.is_exact &&
      has_word(object,
               "config configuration conf cfg kwargs options opts settings params environ")) {
    option_read_ = key.text;
  }
}

}  // namespace footfall::python
