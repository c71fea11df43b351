#include "gate/cli/translate.h"

namespace toolgate {

Result<int> import_command(const CommonOptions& /*common*/, Agent /*agent*/,
                           const std::string& /*file*/) {
  return fail("this build has no import");
}

Result<int> export_command(CommonOptions /*common*/, Agent /*agent*/, const std::string& /*part*/) {
  return fail("this build has no export");
}

}  // namespace toolgate
