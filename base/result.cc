#include "base/result.h"

#include <cerrno>
#include <system_error>

namespace toolgate::inline base {

std::unexpected<Error> fail_errno(std::string_view what) {
  const int code = errno;
  return fail("{}: {}", what, std::generic_category().message(code));
}

}  // namespace toolgate::inline base
