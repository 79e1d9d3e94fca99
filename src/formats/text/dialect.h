// Other tools' text traces, which have a fixed form for each line. A Dialect knows the form; this
// file does the rest for all of them: titles, comments, what spreadsheets do, and the messages.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/lines.h"
#include "formats/text/scanner.h"
#include "model/import.h"

namespace footfall::text {

// The first lines of a file, as they are.
using Sample = std::vector<std::string_view>;

enum class Verdict {
  kTaken,
  kPassed,   // no event: a banner, say
  kRefused,  // and nothing was given to the builder
};

class Dialect {
 public:
  virtual ~Dialect() = default;

  // The command may be left empty.
  virtual ImageInfo image() const = 0;
  // Completes "expected ...".
  virtual std::string_view form() const = 0;
  // What a header may call the format's columns, with spaces between.
  virtual std::string_view column_names() const { return {}; }
  // Why the sample may be of another format although its lines can be read; it completes "this
  // format reads them, but ...". Empty only if the sample has evidence for this format.
  virtual std::string_view doubt() const = 0;
  // Whether the sample has lines that no other format has, so that what is around them is of no
  // account.
  virtual bool is_unmistakable() const { return false; }
  // Whether any line of the sample says if it is a read or a write.
  virtual bool has_operations() const { return true; }

  // The scanner stands at the line's first word, which is no comment.
  virtual Verdict read(Scanner& line, AccessBuilder& builder) = 0;
  // After the last line: notes what the user should know of the whole trace.
  virtual void conclude(const std::string& /*name*/, const Import& /*import*/) const {}
};

// How well some lines fit a format.
struct Fit {
  size_t taken = 0;
  size_t refused = 0;
  size_t titles = 0;       // these are not among the refused
  size_t first_taken = 0;  // an index among the lines
};
Fit fit_of(Dialect& dialect, const Sample& lines);

// Calls `use` with a Scanner at the first word of each line that has one, whatever its separators.
void for_each_row(const Sample& sample, const std::function<void(Scanner)>& use);

// A line that should be an event and is not is a loss. Throws if no line is one.
void read_dialect(LineReader& lines, Dialect& dialect, const Import& import);

}  // namespace footfall::text
