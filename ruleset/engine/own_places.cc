#include "ruleset/engine/own_places.h"

#include <algorithm>

#include "base/os/files.h"

namespace toolgate::inline ruleset {

bool is_in_every_sandbox(std::string_view path) {
  const auto holds = [&](std::string_view folder) { return is_within(path, folder); };
  return std::ranges::any_of(system_folders, holds) || holds("/proc") || holds("/dev");
}

bool is_session_temporary(const std::string& path, const Filesystem& files,
                          const std::function<bool(EffectKind, const std::string&)>& allows) {
  constexpr std::string_view start = "/tmp/";
  if (!is_within(path, "/tmp")) return false;
  const std::string first = path.substr(0, path.find('/', start.size()));
  return (first == "/tmp" || files.kind_of(first) == FileKind::missing) &&
         !allows(EffectKind::write, first) && !allows(EffectKind::read, first);
}

}  // namespace toolgate::inline ruleset
