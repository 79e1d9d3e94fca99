// Reads a Makefile line by line, in make's own order of tests: recipe, assignment, conditional,
// directive, rule.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "metadata/make/conditionals.h"
#include "metadata/make/credential_flow.h"
#include "metadata/make/makefile.h"
#include "metadata/make/rules.h"
#include "metadata/make/variables.h"
#include "metadata/names.h"

namespace footfall::make {

namespace {

// Without the backslashes that kept it in one piece, or a leading "./".
std::string plain_name(std::string_view name) {
  while (name.starts_with("./") && name.size() > 2) name.remove_prefix(2);
  std::string plain;
  for (const char c : name) {
    if (plain.ends_with('\\') && (c == ' ' || c == ':' || c == ';')) plain.pop_back();
    plain += c;
  }
  return plain;
}

class Parser {
 public:
  Parser(const Files& files, const std::string& path, EnvironmentPolicy policy,
         std::set<std::string> carriers = {})
      : place_{files, folder_of(path), {}},
        expander_(place_, policy != EnvironmentPolicy::kAll, std::move(carriers),
                  [this](std::string_view text) { evaluate_text(text); }),
        variables_(expander_, files.real_path(place_.folder)) {
    makefile_.path = path;
  }

  Makefile parse() {
    try {
      read_file(makefile_.path, std::string(base_name(makefile_.path)));
    } catch (const Undecidable& undecidable) {
      makefile_.doubts.push_back(
          {makefile_.path, reached_line_, "the rest is not read: it needs " + undecidable.cause});
    }
    makefile_.variables = variables_.finish();
    makefile_.assumed_unset = expander_.assumed_unset();
    remove_repeats(makefile_.phony_targets);
    remove_repeats(makefile_.includes);
    return std::move(makefile_);
  }

 private:
  // A file, or the text of an $(eval), while it is being read.
  struct Source {
    const Source* outer;
    const std::string& path;
    std::string real_path;  // empty for an $(eval), which has the place of the line that holds it
    Lines lines;
    Conditionals conditionals;
    uint32_t line = 0;
    std::optional<WrittenRule> rule{};  // whose recipe may go on
    uint32_t rule_line = 0;
  };

  bool is_certain() const { return source_ == nullptr || source_->conditionals.is_certain(); }

  void doubt(std::string reason) { doubt_at(source_->line, std::move(reason)); }
  void doubt_at(uint32_t line, std::string reason) {
    if (!reason.empty()) add_doubt(makefile_.doubts, {source_->path, line, std::move(reason)});
  }

  std::optional<std::string> evaluate(std::string_view text, const char* subject) {
    Outcome outcome = expander_.evaluate(text);
    if (!outcome.value) doubt(subject + (" depends on " + outcome.cause));
    return std::move(outcome.value);
  }

  void read_file(const std::string& path, const std::string& name) {
    const std::string real_path = place_.files.real_path(path);
    for (const Source* open = source_; open != nullptr && !real_path.empty(); open = open->outer) {
      if (open->real_path == real_path) throw Error(path + " includes itself");
    }
    makefile_.files_read.push_back(path);
    const std::string text = read_text(place_.files, path);
    place_.budget.spend(text.size());
    variables_.add_to_makefile_list(name);
    read({source_, path, real_path, Lines(text), {expander_, is_certain()}});
  }

  void evaluate_text(std::string_view text) {
    // Once all is read, looking at one variable must not change the others.
    if (source_ == nullptr) throw Undecidable{"$(eval)"};
    read({source_, source_->path, "", Lines(text), {expander_, is_certain()}, source_->line});
  }

  void read(Source source) {
    const auto level = place_.budget.descend();
    const ScopedValue<Source*> entered(source_, &source);
    while (const std::optional<std::string_view> raw = source.lines.next()) {
      if (!source.real_path.empty()) source.line = source.lines.number();
      if (source.outer == nullptr) reached_line_ = source.line;
      place_.budget.spend(2 * Budget::kStep);
      take_line(*raw);
    }
    end_rule();
    if (source.conditionals.is_open()) doubt("an endif is missing");
  }

  void take_line(std::string_view raw) {
    Conditionals& conditionals = source_->conditionals;
    const bool has_prefix = raw.starts_with(variables_.recipe_prefix());
    if (has_prefix && source_->rule) {
      if (conditionals.is_reading()) add_recipe(*source_->rule, raw.substr(1));
      return;
    }
    const std::string line = strip_comment(join_continuations(raw));
    if (std::optional<Assignment> assignment = parse_assignment(line)) {
      return take_assignment(*assignment);
    }
    std::string_view rest = line;
    const std::string_view word = take_word(rest);
    // Automake has a bare `if`, at the margin. Further in it is the shell's, in a skipped recipe.
    if (is_one_of(word, "ifeq ifneq ifdef ifndef else endif") || line.starts_with("if ")) {
      return doubt(conditionals.take(word, rest));
    }
    if (word.empty() || !conditionals.is_reading()) return;

    end_rule();
    if (is_one_of(word, "include -include sinclude")) return include(rest, word != "include");
    if (word == "export" || word == "unexport") {
      for (const std::string& name : names(rest)) variables_.set_exported(name, word == "export");
      return;
    }
    if (word == "vpath") return;
    if (word == "load" || word == "-load") return doubt("the object that it loads is not run");
    if (has_prefix) return doubt("this recipe line belongs to no rule");
    take_rule(raw);
  }

  void take_assignment(Assignment& assignment) {
    if (assignment.form == Assignment::Form::kDefine) {
      std::optional<std::string> body = take_definition(source_->lines, variables_.recipe_prefix());
      if (!body) return doubt("this define has no endef");
      assignment.value = std::move(*body);
    }
    if (!source_->conditionals.is_reading()) return;
    end_rule();
    if (!expand_name(assignment)) return;
    const std::string cause = variables_.assign(assignment, is_certain());
    if (!cause.empty()) doubt("the value of " + assignment.name + " depends on " + cause);
  }

  bool expand_name(Assignment& assignment) {
    place_.budget.spend(8 * Budget::kStep);
    const std::optional<std::string> name = evaluate(assignment.name, "the variable's name");
    if (name) assignment.name = trim(*name);
    if (assignment.name.empty()) doubt("the variable has no name");
    return name && !assignment.name.empty();
  }

  // Word by word, so that one that cannot be expanded stays as written and spoils no other.
  Words names(std::string_view text) {
    Words result;
    for (const std::string_view word : split_names(text)) {
      const std::string expanded = evaluate(word, "a name").value_or(std::string(word));
      for (const std::string_view name : split_names(expanded)) {
        place_.budget.spend(Budget::kStep);
        const bool is_wild = find_unquoted(name, "*?[") != kNone && !name.starts_with('~');
        const Words files = is_wild ? glob(name, place_) : Words{};
        for (const std::string& file : files) result.push_back(plain_name(file));
        if (files.empty()) result.push_back(plain_name(name));
      }
    }
    return result;
  }

  void include(std::string_view text, bool may_be_missing) {
    for (const std::string& name : names(text)) {
      makefile_.includes.push_back(name);
      if (name.find('$') != kNone) continue;  // names() has said why
      place_.budget.spend(64 * Budget::kStep);
      const std::string path = join_path(place_.folder == "." ? "" : place_.folder, name);
      const FileKind kind = place_.files.kind(path);
      if (may_be_missing && kind == FileKind::kMissing) continue;
      try {
        read_file(path, name);
      } catch (const Error& error) {
        // It may have been read to its end before it was refused.
        if (kind == FileKind::kFile) place_.budget.spend(1 << 20);
        doubt(error.what());
      }
    }
  }

  void take_rule(std::string_view raw) {
    const size_t stop = find_unquoted(raw, ";#");
    const bool has_recipe = stop != kNone && raw[stop] == ';';
    const std::string head = strip_comment(join_continuations(raw.substr(0, stop)));
    const size_t colon = find_unquoted(head, ":");
    if (colon == kNone) return take_computed_rule(head, has_recipe ? raw.substr(stop) : "");

    WrittenRule rule;
    rule.grouped = colon > 0 && head[colon - 1] == '&';
    rule.double_colon = head[colon + 1] == ':';
    rule.undecided = !is_certain();
    rule.targets = names(head.substr(0, rule.grouped ? colon - 1 : colon));
    std::string_view rest = std::string_view(head).substr(colon + (rule.double_colon ? 2 : 1));

    std::optional<Assignment> assignment = parse_assignment(rest);
    if (assignment && assignment->form == Assignment::Form::kLine) {
      if (has_recipe) assignment->value += strip_comment(join_continuations(raw.substr(stop)));
      return assign_for_targets(rule.targets, *assignment);
    }
    if (const size_t second = find_unquoted(rest, ":"); second != kNone) {
      const Words patterns = names(rest.substr(0, second));
      if (patterns.size() != 1 || !Pattern(patterns[0]).has_stem()) {
        return doubt("a static pattern rule needs one pattern with a % between its colons");
      }
      rule.target_pattern = patterns[0];
      rest.remove_prefix(second + 1);
    }
    take_prerequisites(rule.rule, rest);
    if (has_recipe) add_recipe(rule, raw.substr(stop + 1));
    source_->rule = std::move(rule);
    source_->rule_line = source_->line;
  }

  // A line such as $(eval ...) comes to nothing; any other must come to a rule.
  void take_computed_rule(std::string_view head, std::string_view recipe) {
    const std::optional<std::string> text = evaluate(head, "this line");
    if (!text || trim(*text).empty()) return;
    std::string line = escape_references(*text);
    std::ranges::replace(line, '\n', ' ');
    if (find_unquoted(line.substr(0, find_unquoted(line, ";#")), ":") == kNone) {
      return doubt(head.starts_with(' ') ? "this is not make syntax; a recipe needs a tab"
                                         : "this is not make syntax");
    }
    const auto level = place_.budget.descend();
    take_rule(line.append(recipe));
  }

  void take_prerequisites(Rule& rule, std::string_view text) {
    Words* list = &rule.dependencies;
    for (const std::string& name : names(text)) {
      const size_t bar = std::min(find_unquoted(name, "|"), name.size());
      if (bar > 0) list->push_back(name.substr(0, bar));
      if (bar < name.size()) list = &rule.order_only;
      if (bar + 1 < name.size()) list->push_back(name.substr(bar + 1));
    }
    if (text.find("$$") != kNone && makefile_.targets.find(".SECONDEXPANSION") != nullptr) {
      doubt("a prerequisite depends on second expansion");
    }
  }

  void assign_for_targets(const Words& targets, Assignment& assignment) {
    if (!expand_name(assignment)) return;
    for (const std::string& target : targets) {
      place_.budget.spend(32 * Budget::kStep + assignment.name.size() + assignment.value.size());
      record(makefile_.target_variables[target][assignment.name], assignment, is_certain());
    }
  }

  // As the shell would get it: with its continuations, less the prefix of each line.
  void add_recipe(WrittenRule& rule, std::string_view text) {
    std::string recipe;
    char previous = 0;
    for (const char c : skip_blanks(text)) {
      if (std::exchange(previous, c) != '\n' || c != variables_.recipe_prefix()) recipe += c;
    }
    if (!recipe.empty()) rule.rule.recipes.push_back(std::move(recipe));
    rule.undecided |= !is_certain();
  }

  void end_rule() {
    if (const std::optional<WrittenRule> rule = std::exchange(source_->rule, std::nullopt)) {
      doubt_at(source_->rule_line, add_rule(makefile_, *rule, place_.budget));
    }
  }

  Makefile makefile_;
  MakeContext place_;
  Expander expander_;
  Variables variables_;
  Source* source_ = nullptr;
  uint32_t reached_line_ = 0;  // in the outermost file
};

}  // namespace

Makefile parse_makefile(const Files& files, const std::string& path, EnvironmentPolicy policy) {
  Makefile makefile = Parser(files, path, policy).parse();
  if (policy == EnvironmentPolicy::kAll) return makefile;
  const CredentialFlow flow(makefile);
  // The first reading has expanded these variables into other values and into names.
  if (!flow.carriers().empty()) makefile = Parser(files, path, policy, flow.carriers()).parse();
  flow.hide(makefile);
  return makefile;
}

}  // namespace footfall::make
