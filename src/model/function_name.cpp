#include "model/function_name.h"

#include <algorithm>

#include "base/text.h"

namespace footfall {

std::string_view without_clone_suffix(std::string_view name) {
  // Not every dot starts a suffix: Go has "main.f".
  static const std::vector<std::string_view> kStarts = split(
      " [clone ,.cold,.constprop.,.isra.,.part.,._omp_fn.,.omp_outlined,.lto_priv.,.llvm.,"
      ".localalias,.__uniq.,.default,.arch_,.avx,.sse,.ssse3,.fma,.bmi,.popcnt",
      ',');
  size_t end = name.size();
  for (const std::string_view start : kStarts) end = std::min(end, name.find(start));
  return end == 0 ? name : name.substr(0, end);
}

std::string_view without_parameters(std::string_view name) {
  const size_t close = name.rfind(')');
  if (close == name.npos || name.find_first_of(":}>", close) != name.npos) return name;
  int depth = 0;
  for (size_t i = close; i > 0; --i) {
    depth += name[i] == ')' ? 1 : name[i] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

// Rust writes a trait's method as "<Type as Trait>::method", which gives "Type::method".
std::string without_template_arguments(std::string_view name) {
  std::string out;
  int depth = 0;
  bool is_in_self_type = name.starts_with('<');
  for (size_t i = is_in_self_type ? 1 : 0; i < name.size(); ++i) {
    if (depth > 0 && name.substr(i).starts_with(" -> ")) i += 3;
    if (is_in_self_type && depth == 0 && (name[i] == '>' || name.substr(i).starts_with(" as "))) {
      is_in_self_type = false;
      depth = 1;
    }
    if (depth == 0 && out.ends_with("operator")) {
      const size_t end = std::min(name.find_first_not_of("<>=-", i), name.size());
      out += name.substr(i, end - i);
      if ((i = end) == name.size()) break;
    }
    if (name[i] == '<' || (name[i] == '[' && (depth > 0 || name.substr(i).starts_with("[abi:")))) {
      ++depth;
    } else if (depth > 0 && (name[i] == '>' || name[i] == ']')) {
      --depth;
    } else if (depth == 0) {
      out += name[i];
    }
  }
  while (out.ends_with(' ')) out.pop_back();
  return out;
}

namespace {

// "run<int, a::f(int)::{lambda()#1}>" gives "a::f(int)", and a name with no such argument nothing.
std::string_view home_of_lambda_argument(std::string_view name) {
  const size_t end = name.find("::{lambda(");
  if (end == name.npos) return {};
  int depth = 0;
  for (size_t start = end; start > 0; --start) {
    const char before = name[start - 1];
    if (depth == 0 && (before == '<' || before == ','))
      return trim(name.substr(start, end - start));
    depth += before == ')' || before == '>' ? 1 : before == '(' || before == '<' ? -1 : 0;
    if (depth < 0) break;
  }
  return {};
}

}  // namespace

std::string brief_name(std::string_view name) {
  if (name.size() > kBriefNameBytes) name = without_parameters(without_clone_suffix(name));
  if (name.size() <= kBriefNameBytes) return std::string(name);
  const std::string_view home = home_of_lambda_argument(name);
  if (home.empty()) return without_template_arguments(name);
  return without_template_arguments(name) + " [lambda in " +
         without_template_arguments(without_parameters(home)) + "]";
}

namespace {

// glibc's version of strlen for one processor is __strlen_avx2.
bool is_library_version(std::string_view wanted, std::string_view symbol) {
  const std::string prefix = "__" + std::string(wanted) + "_";
  if (!symbol.starts_with(prefix)) return false;
  symbol.remove_prefix(prefix.size());
  return symbol.starts_with("avx") || symbol.starts_with("sse") || symbol.starts_with("ssse") ||
         symbol.starts_with("fma") || symbol.starts_with("erms");
}

}  // namespace

bool names_function(std::string_view wanted, std::string_view symbol) {
  if (symbol.ends_with(kResolverSuffix)) return wanted == symbol;
  if (is_library_version(wanted, symbol)) return true;
  // Fortran puts "__module_MOD_" before a name, or else an underscore after it.
  if (symbol.ends_with('_') && symbol.substr(0, symbol.size() - 1) == wanted) return true;
  const auto is_tail_of = [&](std::string_view name) {
    if (!name.ends_with(wanted)) return false;
    name.remove_suffix(wanted.size());
    return name.empty() || name.ends_with("::") || name.ends_with("_MOD_") || name.ends_with(' ');
  };
  const std::string_view original = without_clone_suffix(symbol);
  const std::string_view called = without_parameters(original);
  return !wanted.empty() && (wanted == symbol || is_tail_of(original) || is_tail_of(called) ||
                             is_tail_of(without_template_arguments(called)));
}

}  // namespace footfall
