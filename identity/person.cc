#include "identity/person.h"

#include "base/text.h"

namespace toolgate::inline identity {

std::string describe_approvers(const Approvers& approvers) {
  return join(mapped(approvers, [](const People& people) { return join(people, " or "); }),
              ", who is also ");
}

}  // namespace toolgate::inline identity
