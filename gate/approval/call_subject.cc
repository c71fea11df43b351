#include "gate/approval/call_subject.h"

#include <set>
#include <vector>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/decision.h"

namespace toolgate::gate {

CallSubject subject_of_call(Json arguments, Json effects, const std::string& project) {
  constexpr std::size_t max_bytes = 200;
  std::vector<std::string> parts;
  std::set<std::string> known;
  const auto add = [&](std::string part) {
    if (known.insert(part).second) parts.push_back(std::move(part));
  };

  const auto command = arguments["command"].string();
  for (const Json effect : effects.elements()) {
    const auto kind = effect_kind_named(effect["kind"].text());
    if (kind == EffectKind::exec && command) return {visible(cut(*command, max_bytes)), true};
    if (kind != EffectKind::tool) add(relative_path(effect["target"].text(), project));
  }
  if (parts.empty()) {
    for (const auto& [key, value] : arguments.members())
      add(format("{}: {}", key, value.string().value_or(std::string(value.raw()))));
  }
  return {visible(cut(join(parts, ", "), max_bytes))};
}

}  // namespace toolgate::gate
