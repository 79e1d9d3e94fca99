// Judges from a name, and then from its value, whether the value is a credential. The name may be
// that of an option, a variable, a header or a key in JSON.
#pragma once

#include <string_view>

namespace footfall::credentials {

// In rising order.
enum class Secrecy {
  kNone,
  kUnlessCount,  // as kLikely, and any number is harmless too: --keys 1000000
  kLikely,       // a credential, unless it is a small number, a file or a word such as "true"
  kCertain,
};

Secrecy secrecy_of(std::string_view name);
bool is_secret(Secrecy secrecy, std::string_view value);

// Whether an option, such as --no-password, says by its name that no value follows it.
bool is_switch(std::string_view option);

// Whether the value is just $(NAME) or ${NAME}, which shows nothing of a credential.
bool is_reference(std::string_view value);

bool has_file_extension(std::string_view name);

}  // namespace footfall::credentials
