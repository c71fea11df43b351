#include "mcp/replicas.h"

#include "base/digest.h"

namespace toolgate::mcp {

const std::string& own_replica() {
  static const std::string name = random_hex(8);
  return name;
}

}  // namespace toolgate::mcp
