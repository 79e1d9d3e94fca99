#include "model/stack_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "model/function_name.h"

namespace footfall {

namespace {

// These limits keep a stack within the 64 KiB that a recording allows a text.
constexpr size_t kMostFrameNameBytes = 480;
constexpr size_t kKeptOuterFrames = 64;
constexpr size_t kKeptInnerFrames = 56;
constexpr size_t kMostRememberedStacks = 4096;

std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
  return text;
}

std::string frame_name(const Function& function) {
  if (function.name.empty()) {
    const std::string_view module = base_name(function.module);
    if (module.starts_with('[')) return on_one_line(std::string(module));
    return on_one_line(fmt::format("[{}]", module.empty() ? "unknown" : module));
  }
  return on_one_line(function.name.size() <= kMostFrameNameBytes
                         ? function.name
                         : brief_name(function.name).substr(0, kMostFrameNameBytes));
}

// A function with no symbol is named by its place in its file, as "[0x1234 in app]".
bool has_symbol(const Function& function) {
  return !function.name.empty() && !function.name.starts_with('[');
}

}  // namespace

ParsedStack parse_stack_text(std::string_view text) {
  ParsedStack stack;
  if (text.empty()) return stack;
  for (const std::string_view frame : split(text, '\n')) {
    const size_t tab = frame.find('\t');
    stack.frames.push_back(frame.substr(0, tab));
    if (tab == frame.npos) continue;
    stack.own_function = stack.frames.back();
    const std::string_view place = frame.substr(tab + 1);
    if (const size_t colon = place.rfind(':'); colon != place.npos) {
      stack.file = place.substr(0, colon);
      std::from_chars(place.data() + colon + 1, place.data() + place.size(), stack.line);
    }
  }
  return stack;
}

std::string_view StackTexts::of(StackId stack) {
  if (texts_.size() == kMostRememberedStacks) texts_.clear();
  const auto [found, is_new] = texts_.try_emplace(stack);
  if (is_new) found->second = write(stack);
  return found->second;
}

std::string StackTexts::write(StackId stack) {
  const Catalog& names = catalog_.names();
  std::vector<Place> places;  // innermost first
  for (; stack != 0; stack = catalog_.stacks()[stack].caller) {
    for (const Place& place : catalog_.locations()[catalog_.stacks()[stack].location].frames) {
      if (purpose_ == Purpose::kSamples || names.function(place.function).module != kKernelModule)
        places.push_back(place);
    }
  }
  const auto own = std::ranges::find_if(places, [&](const Place& place) {
    const Function& function = names.function(place.function);
    return has_symbol(function) && !function.module.starts_with('[') && function.name != "_start" &&
           origins_.of(place) != CodeOrigins::Origin::kLibrary;
  });
  std::string text;
  for (size_t i = places.size(); i-- > 0;) {
    if (i >= kKeptInnerFrames && places.size() - i > kKeptOuterFrames) {
      if (i == kKeptInnerFrames) text += "\n[more frames]";
      continue;
    }
    text.append(text.empty() ? "" : "\n").append(frame_name(names.function(places[i].function)));
    if (own - places.begin() != static_cast<ptrdiff_t>(i)) continue;
    text += '\t';
    if (const SourceLine& line = names.source_line(own->line);
        purpose_ == Purpose::kWaits && line.line != 0)
      text += fmt::format("{}:{}", on_one_line(line.file), line.line);
  }
  return text;
}

}  // namespace footfall
