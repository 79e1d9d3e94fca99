#include "output/text_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace footfall {

namespace {

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

size_t characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

size_t offset_of_character(std::string_view text, size_t index) {
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if (starts_character(text[at]) && index-- == 0) break;
  }
  return at;
}

}  // namespace

std::string fit(std::string_view text, size_t width) {
  std::string safe = printable(text);
  const size_t length = characters(safe);
  if (length <= width) return safe;
  const size_t kept = std::max<size_t>(width, 5) - 3;
  return safe.substr(0, offset_of_character(safe, kept / 2)) + "..." +
         safe.substr(offset_of_character(safe, length - (kept - kept / 2)));
}

std::string wrap(std::string_view text, size_t width) {
  std::string out;
  size_t column = 0;
  for (const std::string_view word : split(text, ' ')) {
    if (column > 0) {
      const bool fits = column + 1 + characters(word) <= width;
      out += fits ? " " : "\n  ";
      column = fits ? column + 1 : 2;
    }
    out += word;
    column += characters(word);
  }
  return out + "\n";
}

std::string bold(std::string_view text, const TextStyle& style) {
  return style.colour ? fmt::format("\033[1m{}\033[0m", text) : std::string(text);
}

std::string table(const std::vector<std::vector<std::string>>& rows, const TextStyle& style,
                  size_t least_name_width) {
  constexpr size_t kGap = 2;
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters(printable(row[i])));
  }
  size_t numbers = 0;
  for (size_t i = 1; i < widths.size(); ++i) numbers += widths[i] + kGap;
  const size_t room = std::max(style.width, numbers + least_name_width) - numbers;
  widths[0] = std::min(room, std::max(widths[0] + kGap, std::max<size_t>(numbers, 80) - numbers));

  std::string out;
  for (const auto& row : rows) {
    const bool is_heading = &row == rows.data();
    const std::string name =
        is_heading ? fit(row[0], widths[0]) : "  " + fit(row[0], widths[0] - kGap);
    std::string line = name + std::string(widths[0] - characters(name), ' ');
    for (size_t i = 1; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += std::string(widths[i] + kGap - characters(cell), ' ') + cell;
    }
    line.resize(line.find_last_not_of(' ') + 1);
    out += (is_heading ? bold(line, style) : line) + "\n";
  }
  return out;
}

std::string chart(std::span<const double> values, size_t height, std::string_view top_label,
                  const TextStyle& style) {
  constexpr std::array<std::string_view, 9> kBlocks = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::array<std::string_view, 9> kAscii = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
  const double most = values.empty() ? 0 : *std::ranges::max_element(values);
  std::string out;
  for (size_t row = height; row-- > 0;) {
    const std::string_view label = row + 1 == height ? top_label : row == 0 ? "0" : "";
    out += fmt::format("{:>{}} {}", label, kChartIndent - 2, style.unicode ? "│" : "|");
    for (const double value : values) {
      // Rounded up, so that nothing but zero looks like zero.
      const double eighths =
          most > 0 ? std::ceil(value / most * static_cast<double>(height) * 8) : 0;
      const auto filled =
          static_cast<size_t>(std::clamp(eighths - 8 * static_cast<double>(row), 0.0, 8.0));
      out += (style.unicode ? kBlocks : kAscii)[filled];
    }
    out.erase(out.find_last_not_of(' ') + 1);
    out += '\n';
  }
  return out;
}

bool LabelRow::put(size_t column, std::string_view label) {
  if (!text_.empty() && column <= text_.size()) return false;
  text_.resize(column, ' ');
  text_ += label;
  return true;
}

std::string LabelRow::line(std::string_view title) const {
  return fmt::format("{:>{}}  {}\n", title, kChartIndent - 2, text_);
}

}  // namespace footfall
