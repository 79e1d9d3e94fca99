// As much of Python's grammar as tells how strings and lists are put together. All else is kept
// as kOther with its parts, and nothing is refused.
#pragma once

#include <string>
#include <vector>

#include "metadata/budget.h"
#include "metadata/python/tokens.h"

namespace footfall::python {

struct Node {
  enum class Kind {
    kName,       // text, with its dots: "os.path.join"
    kLiteral,    // text: a string without fields, or a number
    kJoined,     // the parts of an f-string
    kSequence,   // the items of a list or tuple; text is "," if it has no brackets
    kMapping,    // the items of a dict or set
    kPair,       // key and value, of a dict's item or a keyword argument
    kCall,       // the function, then its arguments
    kAttribute,  // text, of the one part
    kSubscript,  // the object and the index
    kOperation,  // text is +, / or %, between two parts
    kChoice,     // two values, of which a condition picks one; then that condition, if written
    kOther,
  };

  Kind kind = Kind::kOther;
  std::string text{};
  std::vector<Node> parts{};
};

struct Statement {
  std::string_view keyword;   // "def", "for", "return" and so on, if it starts with one
  std::vector<Node> targets;  // of an assignment or a loop
  bool adds = false;          // +=
  Node value;
};

// Those of one line, as in `if a: b; c`. Throws Undecidable.
std::vector<Statement> parse_statements(const std::vector<Token>& tokens, Budget& budget);

}  // namespace footfall::python
