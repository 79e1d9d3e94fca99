#include "metadata/make/functions.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <unordered_set>

#include "base/text.h"
#include "metadata/make/syntax.h"

namespace footfall::make {

namespace {

constexpr uint64_t kSystemCall = 16 * Budget::kStep;

// Words with spaces between them, paid for as they come, so that no result outgrows the budget.
class WordList {
 public:
  explicit WordList(Budget& budget) : budget_(budget) {}

  void add(std::string_view word) {
    budget_.spend(word.size() + 4);
    if (!word.empty()) text_.append(text_.empty() ? "" : " ").append(word);
  }
  std::string take() { return std::move(text_); }

 private:
  Budget& budget_;
  std::string text_;
};

template <class Change>
std::string map_words(std::string_view text, Budget& budget, Change change) {
  WordList result(budget);
  for (text = skip_blanks(text); !text.empty();) result.add(change(take_word(text)));
  return result.take();
}

template <std::string_view (*kPart)(std::string_view)>
std::string part_of_each(const Words& arguments, MakeContext& place) {
  return map_words(arguments[0], place.budget, kPart);
}

std::string_view whole(std::string_view name) { return name; }
std::string_view file_part(std::string_view name) { return name.substr(name.rfind('/') + 1); }
std::string_view folder_part(std::string_view name) {
  return name.find('/') == kNone ? "./" : name.substr(0, name.rfind('/') + 1);
}
std::string_view suffix_part(std::string_view name) {
  const size_t dot = name.find_last_of("./");
  return dot != kNone && name[dot] == '.' ? name.substr(dot) : "";
}
std::string_view without_suffix(std::string_view name) {
  return name.substr(0, name.size() - suffix_part(name).size());
}

// Unlike string_view::find, memmem takes linear time whatever the input.
size_t search(std::string_view text, std::string_view part) {
  const void* found = ::memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? kNone : static_cast<const char*>(found) - text.data();
}

std::string subst(const Words& arguments, MakeContext& place) {
  const std::string& from = arguments[0];
  const std::string& to = arguments[1];
  std::string_view text = arguments[2];
  if (from.empty()) return arguments[2] + to;
  std::string result;
  for (size_t at = 0; (at = search(text, from)) != kNone; text.remove_prefix(at + from.size())) {
    place.budget.spend(to.size() + 4);
    result.append(text.substr(0, at)).append(to);
  }
  return result.append(text);
}

template <bool kKeepMatches>
std::string filter(const Words& arguments, MakeContext& place) {
  std::unordered_set<std::string> literals;
  std::vector<Pattern> patterns;
  uint64_t cost = 0;
  for (const std::string_view word : split_words(arguments[0])) {
    place.budget.spend(Budget::kStep);
    if (Pattern pattern(word); pattern.has_stem()) {
      patterns.push_back(std::move(pattern));
      cost += word.size();
    } else {
      literals.insert(pattern.with_stem(""));
    }
  }
  return map_words(arguments[1], place.budget, [&](std::string_view word) {
    place.budget.spend(cost);
    const bool matches = literals.contains(std::string(word)) ||
                         std::ranges::any_of(patterns, [&](const Pattern& pattern) {
                           return pattern.match(word).has_value();
                         });
    return matches == kKeepMatches ? word : "";
  });
}

std::string sort(const Words& arguments, MakeContext& place) {
  std::set<std::string_view> sorted;
  for (std::string_view text = arguments[0]; !text.empty(); place.budget.spend(Budget::kStep)) {
    sorted.insert(take_word(text));
  }
  WordList result(place.budget);
  for (const std::string_view word : sorted) result.add(word);
  return result.take();
}

std::string word_range(int64_t first, int64_t last, std::string_view text, Budget& budget) {
  if (first < 1) throw Undecidable{"a word number below 1, which stops make"};
  int64_t number = 0;
  return map_words(text, budget, [&](std::string_view word) {
    ++number;
    return number >= first && number <= last ? word : "";
  });
}

std::string join(const Words& arguments, MakeContext& place) {
  WordList result(place.budget);
  for (std::string_view a = arguments[0], b = arguments[1]; !a.empty() || !b.empty();) {
    result.add(std::string(take_word(a)).append(take_word(b)));
  }
  return result.take();
}

std::string wildcard(const Words& arguments, MakeContext& place) {
  WordList result(place.budget);
  for (const std::string_view pattern : split_names(arguments[0])) {
    for (const std::string& name : glob(pattern, place)) result.add(name);
  }
  return result.take();
}

std::string abspath(const Words& arguments, MakeContext& place) {
  const std::string start = place.files.real_path(place.folder);
  place.budget.spend(kSystemCall);
  return map_words(arguments[0], place.budget, [&](std::string_view name) {
    const std::string path = join_path(start, name);
    std::string plain;
    for (const std::string_view step : split(path, '/')) {
      if (step == "..") {
        plain.erase(std::min(plain.rfind('/'), plain.size()));
      } else if (!step.empty() && step != ".") {
        plain.append("/").append(step);
      }
    }
    return plain.empty() ? "/" : plain;
  });
}

std::string realpath(const Words& arguments, MakeContext& place) {
  return map_words(arguments[0], place.budget, [&](std::string_view name) {
    place.budget.spend(kSystemCall);
    return place.files.real_path(join_path(place.folder, name));
  });
}

constexpr auto kFunctions = std::to_array<Function>({
    {"subst", 3, subst},
    {"patsubst", 3,
     [](const Words& a, MakeContext& place) { return substitute(a[0], a[1], a[2], place.budget); }},
    {"strip", 1, part_of_each<whole>},
    {"findstring", 2,
     [](const Words& a, MakeContext&) { return search(a[1], a[0]) != kNone ? a[0] : ""; }},
    {"filter", 2, filter<true>},
    {"filter-out", 2, filter<false>},
    {"sort", 1, sort},
    {"word", 2,
     [](const Words& a, MakeContext& place) {
       return word_range(to_number(a[0]), to_number(a[0]), a[1], place.budget);
     }},
    {"wordlist", 3,
     [](const Words& a, MakeContext& place) {
       return word_range(to_number(a[0]), to_number(a[1]), a[2], place.budget);
     }},
    {"words", 1,
     [](const Words& a, MakeContext&) { return std::to_string(split_words(a[0]).size()); }},
    {"firstword", 1,
     [](const Words& a, MakeContext& place) { return word_range(1, 1, a[0], place.budget); }},
    {"lastword", 1,
     [](const Words& a, MakeContext&) {
       const std::string_view text = trim(a[0]);
       return std::string(text.substr(text.find_last_of(kBlanks) + 1));
     }},
    {"dir", 1, part_of_each<folder_part>},
    {"notdir", 1, part_of_each<file_part>},
    {"suffix", 1, part_of_each<suffix_part>},
    {"basename", 1, part_of_each<without_suffix>},
    {"addsuffix", 2,
     [](const Words& a, MakeContext& place) {
       return map_words(a[1], place.budget, [&](auto word) { return std::string(word) + a[0]; });
     }},
    {"addprefix", 2,
     [](const Words& a, MakeContext& place) {
       return map_words(a[1], place.budget, [&](auto word) { return a[0] + std::string(word); });
     }},
    {"join", 2, join},
    {"wildcard", 1, wildcard},
    {"abspath", 1, abspath},
    {"realpath", 1, realpath},
});

}  // namespace

const Function* find_function(std::string_view name) {
  const auto found = std::ranges::find(kFunctions, name, &Function::name);
  return found == kFunctions.end() ? nullptr : &*found;
}

Pattern::Pattern(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '%') {
      suffix_ = text.substr(at + 1);
      return;
    }
    if (text.substr(at).starts_with("\\%")) ++at;
    prefix_ += text[at];
  }
}

std::optional<std::string_view> Pattern::match(std::string_view word) const {
  if (!word.starts_with(prefix_)) return std::nullopt;
  word.remove_prefix(prefix_.size());
  if (!suffix_) return word.empty() ? std::optional(word) : std::nullopt;
  if (!word.ends_with(*suffix_)) return std::nullopt;
  return word.substr(0, word.size() - suffix_->size());
}

std::string Pattern::with_stem(std::string_view stem) const {
  return suffix_ ? std::string(prefix_).append(stem).append(*suffix_) : prefix_;
}

std::string substitute(std::string_view from, std::string_view to, std::string_view text,
                       Budget& budget) {
  const Pattern pattern(from);
  const Pattern replacement(to);
  return map_words(text, budget, [&](std::string_view word) {
    const std::optional<std::string_view> stem = pattern.match(word);
    return stem ? replacement.with_stem(pattern.has_stem() ? *stem : "%") : std::string(word);
  });
}

// Folder by folder and not with glob(3), which could not be stopped on /*/*/*/*/*/*.
Words glob(std::string_view pattern, MakeContext& place) {
  if (pattern.starts_with('~')) throw Undecidable{"the home folder"};
  Words paths = {""};
  std::string_view separator;
  for (const std::string_view step : split(pattern, '/')) {
    const std::string wanted(step);
    Words longer;
    for (const std::string& path : paths) {
      const std::string start = path + std::string(separator);
      place.budget.spend(kSystemCall + start.size() + step.size());
      if (step.find_first_of("*?[\\") == kNone) {
        longer.push_back(start + wanted);
        continue;
      }
      for (const std::string& name : place.files.list(join_path(place.folder, start))) {
        place.budget.spend(Budget::kStep + start.size() + name.size() + step.size());
        if (::fnmatch(wanted.c_str(), name.c_str(), FNM_PERIOD) == 0)
          longer.push_back(start + name);
      }
    }
    paths = std::move(longer);
    separator = "/";
  }
  std::erase_if(paths, [&](const std::string& path) {
    place.budget.spend(kSystemCall);
    return place.files.kind(join_path(place.folder, path)) == FileKind::kMissing;
  });
  std::ranges::sort(paths);
  return paths;
}

int64_t to_number(std::string_view text) {
  text = trim(text);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw Undecidable{"a word where a number should be, which stops make"};
  }
  return number;
}

}  // namespace footfall::make
