#include "metadata/python/driver.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "metadata/python/interpreter.h"

namespace footfall::python {

namespace {

std::vector<Doubt> follow(Interpreter& interpreter, Budget& budget, std::string_view source,
                          const std::string& path) {
  std::vector<Doubt> doubts;
  Tokenizer tokenizer(source);
  for (Line line; tokenizer.next(line);) {
    std::string fault(line.fault);
    try {
      const auto ration = budget.ration();
      if (fault.empty()) interpreter.execute(line);
    } catch (const Undecidable& undecidable) {
      fault = "it needs " + undecidable.cause;
    }
    if (fault.empty()) continue;
    add_doubt(doubts, {path, line.number, "the statement is not read: " + fault});
    if (are_too_many(doubts)) break;
  }
  return doubts;
}

// ["perf", "-a"] speaks for itself; ["-a"] and ["perf"] need the word of their surroundings.
bool is_command(const List& list) {
  if (list.is_ignored) return false;
  if (list.program().empty()) return list.is_for_command && list.has_flags();
  return list.is_whole || list.has_flags();
}

std::string stem_of(std::string_view file) {
  return std::string(file.substr(
      0, file.ends_with(kDriverSuffix) ? file.size() - kDriverSuffix.size() : file.rfind(".py")));
}

// The one named like the driver, else the first that a function like build_command() makes.
std::string main_program(const std::vector<const List*>& commands, const std::string& stem) {
  const auto rank = [&](const List* list) {
    const std::string program = list->program();
    return std::tuple(program == stem, !program.empty() && names_command(list->function),
                      program.find(stem) != program.npos, !program.empty(), list->has_flags());
  };
  return commands.empty() ? "" : (*std::ranges::max_element(commands, {}, rank))->program();
}

Table<CommandGroup> group_commands(const std::deque<List>& lists, const std::string& stem) {
  std::vector<const List*> commands;
  for (const List& list : lists) {
    if (is_command(list)) commands.push_back(&list);
  }
  const std::string main = main_program(commands, stem);

  Table<CommandGroup> groups;
  std::set<std::pair<const CommandGroup*, std::string>> seen_flags;
  std::set<std::vector<std::string>> seen_lines;
  for (const List* command : commands) {
    // Flags that are put together apart from any program are taken to be for the main one.
    const std::string program = command->program();
    const bool is_main = program.empty() || program == main;
    CommandGroup& group = groups[is_main ? stem : stem_of(program)];
    group.program = is_main ? main : program;

    std::vector<std::string> line;
    for (const Value& word : command->words) {
      line.push_back(word.text);
      const std::optional<std::string> flag = flag_of(word);
      if (flag && seen_flags.emplace(&group, *flag).second) group.flags.push_back(*flag);
    }
    if (seen_lines.insert(line).second) group.lines.push_back(std::move(line));
  }
  return groups;
}

}  // namespace

Driver read_driver(const Files& files, const std::string& path, EnvironmentPolicy policy) {
  const std::string source = read_text(files, path);
  Driver driver;
  Interpreter::Names globals;
  for (const bool is_final : {false, true}) {
    Budget budget;
    Interpreter interpreter(budget, policy != EnvironmentPolicy::kAll, globals);
    driver.doubts = follow(interpreter, budget, source, path);
    globals = interpreter.global_texts();
    if (!is_final) continue;
    driver.groups = group_commands(interpreter.lists(), stem_of(base_name(path)));
    driver.options = interpreter.options();
    driver.environment = interpreter.environment();
  }
  return driver;
}

}  // namespace footfall::python
