// Follows a driver's statements once, from top to bottom and through every branch, keeping track
// of the strings and lists that its names stand for. It runs nothing and imports nothing.
#pragma once

#include <map>
#include <string>

#include "metadata/python/syntax.h"
#include "metadata/python/values.h"
#include "metadata/table.h"

namespace footfall::python {

class Interpreter {
 public:
  using Names = std::map<std::string, Value>;

  // `globals` are those of an earlier pass: a method may use a name that is set further down.
  Interpreter(Budget& budget, bool hides_credentials, Names globals);

  // Throws Undecidable.
  void execute(const Line& line);

  const std::deque<List>& lists() { return lists_.all(); }
  const Table<std::string>& options() const { return options_; }
  const Table<std::string>& environment() const { return environment_; }
  // The module's names and the attributes of `self` that stand for text.
  Names global_texts() const;

 private:
  struct Scope {
    uint32_t indent;
    std::string function;  // empty for a class
    Names locals{};
  };

  // interpreter.cpp: statements and names
  void execute(const Statement& statement, uint32_t indent);
  void assign(const Node& target, const Statement& statement, const Value& value);
  void bind(const std::string& name, Value value);
  Value look_up(const std::string& name);
  Value new_list();
  void set_environment(const Node& settings);
  void set_environment(const Value& name, const Value& value);

  // expressions.cpp
  Value evaluate(const Node& node);
  Value evaluate_by_kind(const Node& node);
  Value evaluate_aside(const std::vector<Node>& nodes, size_t first);
  Value operate(const Node& node);
  Value either(const Value& first, const Value& second);
  Value call(const Node& node);
  Value call_method(const std::string& object, std::string_view method, const Value& self,
                    const std::vector<Value>& arguments);
  Value call_function(std::string_view name, const std::vector<Value>& arguments);
  Value split_command(const Value& text);
  void note_option(std::string_view object, const Value& key);

  Budget& budget_;
  bool hides_credentials_;
  Lists lists_;
  Names earlier_globals_;
  Names globals_;
  std::vector<Scope> scopes_;
  Table<std::string> options_;
  Table<std::string> environment_;
  std::string option_read_;  // by the current statement
  bool is_aside_ = false;    // lists made here are no commands, unless something runs them
};

// As "cmd" and "extra_flags" are.
bool names_command(std::string_view name);
// As "os.environ" and "child_env" are.
bool names_environment(std::string_view name);

}  // namespace footfall::python
