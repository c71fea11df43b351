#include "gate/cli/init.h"

namespace toolgate {

Result<int> init_command(const CommonOptions& /*common*/, const InitOptions& /*options*/) {
  return fail("this build has no init");
}

}  // namespace toolgate
