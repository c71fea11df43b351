#include "identity/definition.h"

#include "base/digest.h"

namespace toolgate::inline identity {

std::string definition_digest(Json definition) {
  return sha256({canonical_json(definition)});
}

}  // namespace toolgate::inline identity
