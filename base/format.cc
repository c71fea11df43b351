#define FMT_HEADER_ONLY
#include "base/format.h"

namespace toolgate::inline base {

std::string format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace toolgate::inline base
