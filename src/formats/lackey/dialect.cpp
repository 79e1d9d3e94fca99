#include "formats/lackey/dialect.h"

#include <string>
#include <vector>

#include "base/text.h"
#include "formats/text/evidence.h"

namespace footfall::lackey {

namespace {

using text::Scanner;
using text::Verdict;

// Takes "==123==", or the "--123--" and "**123**" of Valgrind's other messages.
std::optional<uint64_t> take_banner(Scanner& line) {
  for (const char mark : {'=', '-', '*'}) {
    Scanner rest = line;
    uint64_t pid = 0;
    if (!rest.take(mark) || !rest.take(mark)) continue;
    // --time-stamp=yes puts the time before the pid.
    if (!rest.decimal(pid)) continue;
    if (rest.take(':') && (rest.word().empty() || !rest.decimal(pid))) continue;
    if (!rest.take(mark) || !rest.take(mark)) continue;
    line = rest;
    line.skip_blanks();
    return pid;
  }
  return std::nullopt;
}

// Valgrind puts a backslash before a space or a backslash inside an argument.
std::vector<std::string> words_of_command(std::string_view text) {
  std::vector<std::string> words(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ' ') {
      words.emplace_back();
    } else {
      words.back() += text[text[i] == '\\' && i + 1 < text.size() ? ++i : i];
    }
  }
  return words;
}

class Lackey final : public text::Dialect {
 public:
  explicit Lackey(const text::Sample& sample) {
    constexpr std::string_view kCommand = "Command: ";
    for (const std::string_view text : sample) {
      Scanner line(trim(text));
      const std::optional<uint64_t> pid = take_banner(line);
      if (!pid || !line.rest().starts_with(kCommand)) continue;
      image_.pid = static_cast<uint32_t>(*pid);
      image_.command = words_of_command(line.rest().substr(kCommand.size()));
      break;
    }
    text::for_each_row(sample, [&](Scanner line) { judge(line); });
  }

  ImageInfo image() const override { return image_; }
  std::string_view form() const override { return "lackey's I, L, S or M and then address,size"; }
  bool is_unmistakable() const override { return has_commas_; }

  std::string_view doubt() const override {
    if (has_commas_) return {};
    if (!shows_hex_) return "it would take addresses of digits alone for hex";
    return text::look_like_sizes(sizes_) ? "" : "its sizes would be unusual ones";
  }

  Verdict read(Scanner& line, AccessBuilder& builder) override {
    const char kind = line.rest()[0];
    if (kind != 'I' && kind != 'L' && kind != 'S' && kind != 'M') [[unlikely]] {
      return read_other(line, builder);
    }
    line.take(kind);
    return read_event(kind, line, builder);
  }

  void conclude(const std::string& name, const Import& import) const override {
    if (!has_several_processes_) return;
    import.losses.add("merged-processes",
                      name +
                          " holds the output of several processes, whose accesses cannot be told "
                          "apart; give lackey --log-file=NAME.%p");
  }

 private:
  void judge(Scanner line) {
    const std::string kind = lower_case(line.word());
    const std::string_view rest = line.rest();
    uint64_t number = 0;
    if (kind.size() != 1 || std::string_view("ilsm").find(kind) == kind.npos || !line.hex(number))
      return;
    shows_hex_ |= text::shows_hex(rest.substr(0, rest.size() - line.rest().size()));
    const bool has_comma = line.take(',');
    line.skip_blanks();
    if (!line.decimal(number) || !line.gap() || !line.at_end()) return;
    has_commas_ |= has_comma;
    if (kind != "i") sizes_.push_back(number);
  }

  [[gnu::noinline]] Verdict read_other(Scanner& line, AccessBuilder& builder) {
    if (const std::optional<uint64_t> pid = take_banner(line)) {
      has_several_processes_ |= last_pid_.value_or(*pid) != *pid;
      last_pid_ = pid;
      return Verdict::kPassed;
    }
    const std::string word = lower_case(line.word());
    if (word.size() != 1 || std::string_view("ilsm").find(word) == word.npos)
      return Verdict::kRefused;
    return read_numbers(static_cast<char>(word[0] - 'a' + 'A'), line, builder);
  }

  [[gnu::flatten]] static Verdict read_event(char kind, Scanner& line, AccessBuilder& builder) {
    if (line.gap()) return read_numbers(kind, line, builder);
    // --trace-superblocks=yes adds lines of "SB address".
    return kind == 'S' && line.take('B') && line.gap() ? Verdict::kPassed : Verdict::kRefused;
  }

  static Verdict read_numbers(char kind, Scanner& line, AccessBuilder& builder) {
    uint64_t address = 0;
    uint64_t size = 0;
    if (!line.hex(address)) return Verdict::kRefused;
    const bool has_comma = line.take(',');
    if (!line.gap() && !has_comma) return Verdict::kRefused;
    if (!line.decimal(size) || !line.gap() || !line.at_end() || size > kMaxAccessBytes) {
      return Verdict::kRefused;
    }
    if (kind == 'I') {
      builder.count_instructions(1);
      builder.set_instruction(address);
    } else {
      if (size == 0) return Verdict::kRefused;
      builder.add(address, size, kind == 'S');
      if (kind == 'M') builder.add(address, size, true);
    }
    return Verdict::kTaken;
  }

  ImageInfo image_{.command = {}, .time_unit = TimeUnit::kNone};
  // Of the sample. A spreadsheet puts its own separators in place of the commas.
  bool has_commas_ = false;
  bool shows_hex_ = false;
  std::vector<uint64_t> sizes_;

  std::optional<uint64_t> last_pid_;
  bool has_several_processes_ = false;
};

}  // namespace

bool is_title(std::string_view text) {
  Scanner line(text);
  return take_banner(line) && line.rest().starts_with("Lackey,");
}

std::unique_ptr<text::Dialect> make_dialect(const text::Sample& sample) {
  return std::make_unique<Lackey>(sample);
}

}  // namespace footfall::lackey
