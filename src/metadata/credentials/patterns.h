// Searches that need no knowledge of a text's language. Each takes time linear in the text.
#pragma once

#include <string_view>

#include "metadata/credentials/mask.h"

namespace footfall::credentials {

// Passwords in "scheme://user:password@host" and in "user:password@host".
void mark_url_passwords(std::string_view text, Mask& mask);

// Tokens that their issuers give a known prefix, and private keys in PEM.
void mark_known_tokens(std::string_view text, Mask& mask);

// Values after a credential's name: in query strings, connection strings, headers, JSON, YAML, XML,
// SQL and assignments.
void mark_named_values(std::string_view text, Mask& mask);

}  // namespace footfall::credentials
