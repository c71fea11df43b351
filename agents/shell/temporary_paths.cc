#include "agents/shell/temporary_paths.h"

#include <algorithm>

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/agent_tools.h"
#include "ruleset/engine/path.h"
#include "sandbox/file_plan.h"

namespace toolgate::agents {
namespace {

// With the argument that is just that path. Any other effect comes with none.
std::vector<std::pair<std::string, std::string>> paths_named_by(const gate::Call& call) {
  std::vector<std::pair<std::string, std::string>> paths;
  if (!is_known_agent_tool(call.identity)) return paths;
  for (const NamedEffect& named :
       agent_tool_effects(call.identity, call.arguments()).value_or(std::vector<NamedEffect>())) {
    // A search's pattern starts at its folder, unless it says otherwise.
    const std::string text = named.text.value_or("/");
    if (!named.folder.empty() && is_path(named.kind) && !text.starts_with('/') && !climbs(text))
      continue;
    const bool is_whole = is_path(named.kind) && named.text &&
                          call.arguments()[named.argument].string() == named.text;
    paths.emplace_back(is_whole ? named.argument : "", normal_path(named.text.value_or("")));
  }
  return paths;
}

}  // namespace

bool is_all_in_temporary(const gate::Call& call, const Policy& policy) {
  if (!call.arguments_text.contains("/tmp")) return false;
  const auto paths = paths_named_by(call);
  return !paths.empty() && std::ranges::all_of(paths, [&](const auto& named) {
    return !named.first.empty() && call.arguments()[named.first].raw().starts_with("\"/") &&
           sandbox::is_session_temporary(policy, named.second, disk());
  });
}

Result<std::string> arguments_on_host(const gate::Call& call, const std::string& folder) {
  std::string arguments = call.arguments_text;
  for (const auto& [argument, path] : paths_named_by(call)) {
    const std::string place = normal_path(join_path(folder, relative_path(path, "/tmp")));
    // A command may have put a link there, which the tool would follow on the host.
    if (resolve_path(disk(), place).path != place)
      return fail("{} leads through a link, which only a command can follow", visible(path));
    arguments = Json::trusted(arguments).with(argument, json_quote(place));
  }
  return arguments;
}

std::string as_commands_see(std::string_view json, const std::string& folder) {
  const std::string quoted = json_quote(folder);
  return replace_all(json, quoted.substr(1, quoted.size() - 2), "/tmp");
}

}  // namespace toolgate::agents
