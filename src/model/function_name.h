// Taking demangled function names apart.
#pragma once

#include <string>
#include <string_view>

namespace footfall {

// The symbol of an indirect function is not that function, but code that chooses a version of it.
constexpr std::string_view kResolverSuffix = " [resolver]";

// "f(int) [clone .cold]" gives "f(int)", and "f.constprop.0" gives "f".
std::string_view without_clone_suffix(std::string_view name);

// "void a::f<int>(int) const" gives "void a::f<int>".
std::string_view without_parameters(std::string_view name);

// "a<int>::f<b<c>>" gives "a::f". ABI tags go too.
std::string without_template_arguments(std::string_view name);

// For a table or a sentence: a long C++ name loses its parameters, and then its template arguments.
// If one of those is a lambda, its home stays: that is what tells the instances of a parallel loop
// apart.
constexpr size_t kBriefNameBytes = 34;
std::string brief_name(std::string_view name);

// Whether `wanted` names the demangled `symbol`: whole, or without its parameters, template
// arguments, return type or leading namespaces. The compiler's clones and split-off parts of a
// function ("f.constprop.0", "f.cold", "f._omp_fn.0") go by its name, and so do its versions
// for different processors ("f.avx2", "__f_avx2").
bool names_function(std::string_view wanted, std::string_view symbol);

}  // namespace footfall
