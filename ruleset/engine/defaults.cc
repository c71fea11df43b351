#include "ruleset/engine/defaults.h"

#include <utility>

namespace toolgate::inline ruleset {

void Defaults::Section::set(const Default& setting) {
  const Scope& scope = setting.written->scope;
  Default& held = scope.server.empty() ? general : by_server[scope.server];
  // No order ranks a person's groups, so the strictest holds.
  if (!scope.group.empty() && held.written != nullptr && !held.written->scope.group.empty() &&
      held.written->scope.group != scope.group && held.written->verdict > setting.written->verdict)
    return;
  held = setting;
}

Default Defaults::Section::find(std::string_view server) const {
  const auto own = by_server.find(server);
  return own != by_server.end() && own->second.rank >= general.rank ? own->second : general;
}

Defaults::Defaults(const PolicyInputs& inputs, View view) {
  const std::vector<SourceFile> sources = source_files(inputs);
  std::size_t rank = 0;
  // From the widest scope to the narrowest.
  for (const auto narrowed :
       {static_cast<std::string Scope::*>(nullptr), &Scope::agent, &Scope::group, &Scope::user}) {
    for (const auto& [file, layer, trust] : sources) {
      ++rank;
      for (const WrittenDefault& written : file->defaults) {
        const Scope& scope = written.scope;
        const bool is_due =
            narrowed == nullptr ? scope.is_for_all_callers() : !(scope.*narrowed).empty();
        if (!is_due || !scope.takes_in(inputs.agent, inputs.person) || !counts_in(view, trust))
          continue;
        const Default setting{&written, file->name, rank};
        all_.at(std::to_underlying(written.kind)).set(setting);
        if (layer->kind != LayerKind::managed) continue;
        managed_.at(std::to_underlying(written.kind)).set(setting);
      }
    }
  }
}

std::vector<Default> Defaults::in_force() const {
  std::vector<Default> found;
  for (std::size_t index = 0; index < all_.size(); ++index) {
    const auto kind = static_cast<EffectKind>(index);
    if (const Default general = find(kind, ""); general.written) found.push_back(general);
    for (const auto& [server, own] : all_.at(index).by_server) found.push_back(find(kind, server));
  }
  return found;
}

Default Defaults::find(EffectKind kind, std::string_view server) const {
  const Default last = all_.at(std::to_underlying(kind)).find(server);
  const Default floor = managed_.at(std::to_underlying(kind)).find(server);
  return floor.written && floor.written->verdict > last.written->verdict ? floor : last;
}

}  // namespace toolgate::inline ruleset
