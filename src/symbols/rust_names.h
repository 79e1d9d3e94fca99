// Demangles the two kinds of symbols that rustc makes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace footfall {

// Rust's legacy symbols are mangled like C++'s, with a hash at the end and escapes of their own.
// This takes what a C++ demangler has made of a symbol, and leaves any other name as it is.
std::string finish_rust_name(std::string name);

// For a symbol of the v0 scheme, which starts with "_R". Hashes and lifetimes are left out. It
// gives nothing if the symbol is damaged, or has non-ASCII names or compound constants.
std::optional<std::string> demangle_rust_v0(std::string_view symbol);

}  // namespace footfall
