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

// Where a chart's first column stands.
constexpr size_t kChartIndent = 12;

// A column for each value, scaled so that the largest fills `height` lines and is `top_label`.
std::string chart(std::span<const double> values, size_t height, std::string_view top_label,
                  const TextStyle& style);

// A line under a chart.
class LabelRow {
 public:
  // Leaves the label out if an earlier one is in the way, and says so.
  bool put(size_t column, std::string_view label);
  size_t size() const { return text_.size(); }
  std::string line(std::string_view title) const;

 private:
  std::string text_;
};

}  // namespace footfall
