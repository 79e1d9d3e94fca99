#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace footfall {

std::string describe_errno(std::string_view what, int code) {
  return std::string(what) + ": " + std::generic_category().message(code);
}

void throw_errno(std::string_view what) { throw Error(describe_errno(what, errno)); }

}  // namespace footfall
