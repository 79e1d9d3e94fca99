#include "metadata/make/variables.h"

#include "base/text.h"

namespace footfall::make {

namespace {

// These matter because `CC ?= gcc` does nothing: make has set CC already.
constexpr std::string_view kDefaults =
    "AR=ar;ARFLAGS=rv;AS=as;CC=cc;CPP=$(CC) -E;CXX=g++;FC=f77;F77=$(FC);LD=ld;LEX=lex;MAKE=make;"
    "RM=rm -f;SHELL=/bin/sh;YACC=yacc;MAKELEVEL=0;MAKEFLAGS=;MAKEFILE_LIST=;OUTPUT_OPTION=-o $@;"
    "COMPILE.c=$(CC) $(CFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c;"
    "COMPILE.cc=$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(TARGET_ARCH) -c;COMPILE.cpp=$(COMPILE.cc);"
    "LINK.c=$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH);"
    "LINK.cc=$(CXX) $(CXXFLAGS) $(CPPFLAGS) $(LDFLAGS) $(TARGET_ARCH);LINK.cpp=$(LINK.cc);"
    "LINK.o=$(CC) $(LDFLAGS) $(TARGET_ARCH)";

// Nearly always set, so that taking them for empty would be a wrong guess.
constexpr std::string_view kAmbient =
    "HOME PATH PWD USER LOGNAME MAKE_VERSION MAKE_HOST .FEATURES .VARIABLES .INCLUDE_DIRS";

void append(std::string& text, std::string_view more) {
  text.append(text.empty() || more.empty() ? "" : " ").append(more);
}

bool is_set(const Variable& variable) { return !variable.setting.op.empty(); }

}  // namespace

void record(Variable& variable, const Assignment& assignment, bool is_certain) {
  const Setting setting{assignment.op, assignment.value};
  if (assignment.form == Assignment::Form::kUndefine) {
    if (is_certain) variable = {};
    if (is_set(variable)) variable.undecided.push_back({"undefine", ""});
    return;
  }
  variable.modifiers.insert(assignment.modifiers.begin(), assignment.modifiers.end());
  if (setting.op == "?=" && is_set(variable)) {
    if (!variable.undecided.empty()) variable.undecided.push_back(setting);
  } else if (!is_certain) {
    if (!is_set(variable)) variable.setting = setting;
    variable.undecided.push_back(setting);
  } else if (setting.op == "+=" && is_set(variable)) {
    append(variable.setting.value, setting.value);
  } else {
    variable.setting = setting;
    variable.undecided.clear();
  }
}

Variables::Variables(Expander& expander, const std::string& real_folder) : expander_(expander) {
  auto& bindings = expander_.bindings();
  for (const std::string_view entry : split(kDefaults, ';')) {
    const size_t equals = entry.find('=');
    bindings[std::string(entry.substr(0, equals))] = {std::string(entry.substr(equals + 1)), false,
                                                      "default"};
  }
  for (const std::string_view word : split(kAmbient, ' ')) {
    const std::string name(word);
    bindings[name].unknown = name + ", which is set where make runs";
  }
  bindings["CURDIR"] = {real_folder, true};
}

// What the assignment's own text comes to. For += that is only the part to be added.
Binding Variables::bind(const Assignment& assignment, std::string& cause) {
  const auto& [form, name, op, value, modifiers] = assignment;
  if (op == "!=") return {.text = "", .unknown = "a command run by !="};

  const auto old = expander_.bindings().find(name);
  const bool adds_to_simple =
      op == "+=" && old != expander_.bindings().end() && old->second.is_simple;
  if (!op.starts_with(':') && !adds_to_simple) return {value};

  Outcome outcome = expander_.evaluate(value);
  cause = outcome.cause;
  if (op == ":::=") return {escape_references(outcome.value.value_or("")), false, "file", cause};
  return {std::move(outcome.value).value_or(""), true, "file", cause};
}

std::string Variables::assign(const Assignment& assignment, bool is_certain) {
  auto& bindings = expander_.bindings();
  const std::string& name = assignment.name;
  const bool overrides = assignment.modifiers.contains("override");
  const auto old = bindings.find(name);
  const bool existed = old != bindings.end();
  if (existed && old->second.origin == "override" && !overrides) return "";

  record(written_[name], assignment, is_certain);
  if (existed && assignment.op == "?=") return "";
  if (assignment.form == Assignment::Form::kUndefine && is_certain) {
    bindings.erase(name);
    return "";
  }

  std::string cause;
  Binding fresh = bind(assignment, cause);
  Binding& binding = bindings[name];
  if (existed && assignment.op == "+=") {
    append(binding.text, fresh.text);
    if (binding.unknown.empty()) binding.unknown = fresh.unknown;
  } else {
    binding = std::move(fresh);
  }
  binding.origin = overrides ? "override" : "file";
  if (!is_certain) binding.unknown = name + ", which is set in an undecided conditional";
  if (name == ".RECIPEPREFIX") recipe_prefix_ = binding.text.empty() ? '\t' : binding.text[0];
  return cause;
}

void Variables::set_exported(const std::string& name, bool exported) {
  std::set<std::string>& modifiers = written_[name].modifiers;
  if (exported) {
    modifiers.insert("export");
  } else {
    modifiers.erase("export");
  }
}

void Variables::add_to_makefile_list(const std::string& name) {
  append(expander_.bindings()["MAKEFILE_LIST"].text, escape_references(name));
}

Table<Variable> Variables::finish() {
  Table<Variable> result;
  bool is_spent = false;
  for (const auto& [name, written] : written_) {
    if (!is_set(written)) continue;
    Variable& variable = result[name] = written;
    // A plain value costs nothing, and so is known even when the budget is spent.
    const Binding& binding = expander_.bindings()[name];
    if (!binding.unknown.empty()) continue;
    if (binding.is_simple || binding.text.find('$') == std::string::npos) {
      variable.expanded = binding.text;
      continue;
    }
    try {
      if (!is_spent) variable.expanded = expander_.evaluate(binding.text).value;
    } catch (const Undecidable&) {
      is_spent = true;
    }
  }
  return result;
}

}  // namespace footfall::make
