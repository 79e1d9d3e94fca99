// Replaces references with values, as make does. Where make would run a program, or take a value
// from its surroundings, this throws Undecidable instead.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "metadata/make/functions.h"

namespace footfall::make {

// A variable as make holds it.
struct Binding {
  std::string text;
  bool is_simple = false;  // already expanded
  std::string_view origin = "file";
  std::string unknown{};  // if not empty, what the value depends on; `text` then means nothing
};

// The value of an expression, or else what it depends on.
struct Outcome {
  std::optional<std::string> value;
  std::string cause;
};

class Expander {
 public:
  using Eval = std::function<void(std::string_view text)>;

  // `eval` reads the argument of $(eval). If credentials are hidden, so are the values of
  // `carriers`, which are variables that hold one under an ordinary name.
  Expander(MakeContext& place, bool hides_credentials, std::set<std::string> carriers, Eval eval);

  // Both throw Undecidable only if the budget is all spent.
  Outcome evaluate(std::string_view text);
  Outcome attempt(const std::function<std::string()>& work);

  // These throw Undecidable.
  std::string expand(std::string_view text);
  std::string value_of(const std::string& name);
  bool is_defined(const std::string& name);  // as `ifdef` means it

  std::unordered_map<std::string, Binding>& bindings() { return bindings_; }
  const std::set<std::string>& assumed_unset() const { return assumed_unset_; }

  // A conditional may look at a credential, since it shows nothing of it.
  [[nodiscard]] ScopedValue<bool> reveal_credentials() { return {hides_credentials_, false}; }

 private:
  using Arguments = std::vector<std::string_view>;

  // The variables of one $(call), $(foreach) or $(let), or one variable being expanded.
  struct Frame {
    const Frame* outer = nullptr;
    std::map<std::string, Binding> locals{};
    bool is_call = false;
    std::string_view expanding{};
  };

  const Binding* find(const std::string& name);
  const Binding* find_value(const std::string& name);
  std::string expand_in(const Frame& frame, std::string_view text);
  std::string expand_reference(std::string_view inside, char open);
  std::string apply(std::string_view name, std::string_view text, char open);
  std::string choose(std::string_view name, const Arguments& arguments);
  std::string compare(const Arguments& arguments);
  std::string inspect(std::string_view function, const std::string& name);
  std::string for_each(const Arguments& arguments);
  std::string let(const Arguments& arguments);
  std::string call(const Arguments& arguments);

  MakeContext& place_;
  bool hides_credentials_;
  std::set<std::string> carriers_;
  Eval eval_;
  std::unordered_map<std::string, Binding> bindings_;
  std::set<std::string> assumed_unset_;
  const Frame* frame_ = nullptr;
};

}  // namespace footfall::make
