// What a driver's strings and lists are, as far as its text tells. A part that is known only when
// the driver runs is written as a placeholder in braces: "{self.folder}/out".
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metadata/budget.h"

namespace footfall::python {

struct List;

struct Value {
  std::string text = "{...}";
  bool is_exact = false;  // `text` has no placeholder
  bool is_opaque = true;  // `text` is only a placeholder
  std::string program{};  // the file name that it ends in, or would by default
  List* list = nullptr;   // if it is a list, `text` is what stands for it
};

Value literal(std::string text);
Value placeholder(std::string_view name);
// Text after text.
Value concatenate(const Value& left, const Value& right);

// "--out" of "--out={name}"; nothing if the word is no flag.
std::optional<std::string> flag_of(const Value& word);

struct List {
  std::vector<Value> words;     // of every branch that adds some, in the order of the source
  std::string function;         // in which it was made
  bool is_whole = false;        // it is run, or named like "cmd"
  bool is_for_command = false;  // that, or it is returned, or named like "flags"
  bool is_ignored = false;      // it is a message or a test, or has become part of another

  // Empty if unknown. For a Python interpreter, the script.
  std::string program() const;
  bool has_flags() const;
};

// Owns every list of a driver. Values point to them, since Python's lists are shared and change.
class Lists {
 public:
  explicit Lists(Budget& budget) : budget_(budget) {}

  Value make(const std::string& function);
  // Adds a word, or the words of a list.
  void add(List& list, const Value& value);

  std::deque<List>& all() { return lists_; }

 private:
  Budget& budget_;
  std::deque<List> lists_;
};

}  // namespace footfall::python
