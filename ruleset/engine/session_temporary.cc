#include "ruleset/engine/session_temporary.h"

#include "base/os/files.h"

namespace toolgate::inline ruleset {

bool is_session_temporary(const std::string& path, const Filesystem& files,
                          const std::function<bool(EffectKind, const std::string&)>& allows) {
  constexpr std::string_view start = "/tmp/";
  if (!is_within(path, "/tmp")) return false;
  const std::string first = path.substr(0, path.find('/', start.size()));
  return (first == "/tmp" || files.kind_of(first) == FileKind::missing) &&
         !allows(EffectKind::write, first) && !allows(EffectKind::read, first);
}

}  // namespace toolgate::inline ruleset
