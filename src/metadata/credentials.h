// Keeps passwords and tokens out of files that are made to be shared. It goes by how names and
// values look, and where it is in doubt it hides. The searches are in credentials/.
//
// Hiding takes time linear in the text, and hiding a second time changes nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace footfall {

constexpr std::string_view kHidden = "[hidden]";

// Whether a variable of this name may hold a credential, whatever its value is.
bool names_credential(std::string_view name);

// All of `value` is hidden if `name` is that of a credential, and else those parts of it that look
// like one. With an empty `name`, this is the way to treat a command line that is one text, which
// is read as a shell would read it.
std::string hide_credentials(std::string_view name, std::string_view value);

// For a command line as argv. The number of words stays.
std::vector<std::string> hide_credentials(std::vector<std::string> command);

}  // namespace footfall
