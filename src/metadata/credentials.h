// Keeps passwords and tokens out of files that are made to be shared. It goes by how names and
// values look, and errs towards hiding.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace footfall {

constexpr std::string_view kHidden = "[hidden]";

bool names_credential(std::string_view name);

// Whether the word after this one on a command line is a credential, as after "--password".
bool announces_credential(std::string_view word);

// All of `value` is hidden if `name` is that of a credential, and else those parts of it that look
// like one. With an empty `name`, this is the way to treat a command line that is one text.
std::string hide_credentials(std::string_view name, std::string_view value);

// For a command line as argv. The number of words stays, and a second call changes nothing.
std::vector<std::string> hide_credentials(std::vector<std::string> command);

}  // namespace footfall
