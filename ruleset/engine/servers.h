// The servers of the trusted layers, merged, with what their tools' arguments mean.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "ruleset/engine/presets.h"
#include "ruleset/policy.h"
#include "ruleset/settings.h"

namespace toolgate::inline ruleset {

struct Server {
  ServerSettings settings;
  const Preset* preset = nullptr;
  ToolMappings mappings;
  PathDialect dialect = PathDialect::unknown;
  std::string start_folder;            // Of relative paths in its calls.
  std::vector<std::string> own_paths;  // Resolved. Only a wrapped server has any.
};

using Servers = std::map<std::string, Server, std::less<>>;

Servers merge_servers(const PolicyInputs& inputs, const Filesystem& files);

// Where a server runs and a call's relative paths start, unless something says otherwise.
const std::string& default_folder(const Places& places);

}  // namespace toolgate::inline ruleset
