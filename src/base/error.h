#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace footfall {

// Bad input, or a machine that cannot do what was asked. The message is for the user: it names
// the place, the cause and, where there is one, the remedy. Our own bugs are assertions instead.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The command line asks for something that makes no sense.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Bytes that are not what they should be. Whoever reads them adds the place, and goes on if it can.
class BadData : public Error {
 public:
  using Error::Error;
};

// An input that is of no format that footfall reads. In an archive, such a file is passed over.
class UnknownFormat : public Error {
 public:
  using Error::Error;
};

// "<what>: <the system's words for `code`>"
std::string describe_errno(std::string_view what, int code);
[[noreturn]] void throw_errno(std::string_view what);

}  // namespace footfall
