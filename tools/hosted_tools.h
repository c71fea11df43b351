// The tools that the gate runs itself under a policy: built-in ones and plugins.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/call/call.h"
#include "gate/call/catalog.h"
#include "ruleset/policy.h"

namespace toolgate {

inline bool is_hosted(const Identity& identity) {
  return identity.source() == Source::builtin || identity.source() == Source::plugin;
}

std::vector<CatalogEntry> hosted_tools(const Settings& settings);

// Null unless the policy declares it.
const PluginSettings* find_plugin(const Settings& settings, const Identity& identity);

// What is wrong with the call whatever the rules say: its tool is off, or its arguments do not fit.
std::optional<std::string> misfit_of(const Call& call, const Settings& settings);

}  // namespace toolgate
