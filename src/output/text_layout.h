// Tables, charts and headings for a terminal.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace footfall {

struct TextStyle {
  std::optional<size_t> top;  // rows in each table
  size_t width = 80;
  bool unicode = false;
  bool colour = false;
};

// Makes `text` printable and at most `width` characters, by leaving out its middle.
std::string fit(std::string_view text, size_t width);

// Breaks at spaces. Every line ends in a newline, and those after the first are indented.
std::string wrap(std::string_view text, size_t width);

std::string bold(std::string_view text, const TextStyle& style);

// The first row is the heading. The first column is text, which gets the room that is left;
// the others are aligned to the right.
std::string table(const std::vector<std::vector<std::string>>& rows, const TextStyle& style,
                  size_t least_name_width = 28);

// The terminal column at which a chart's bars start.
constexpr size_t kChartIndent = 12;

// Draws a bar for each value. The largest is `height` rows tall and is labelled `top_label`.
std::string chart(std::span<const double> values, size_t height, std::string_view top_label,
                  const TextStyle& style);

// A row of labels under a chart.
class LabelRow {
 public:
  // Returns false, and omits the label, if an earlier label is in the way.
  bool put(size_t column, std::string_view label);
  size_t size() const { return text_.size(); }
  std::string line(std::string_view title) const;

 private:
  std::string text_;
};

}  // namespace footfall
