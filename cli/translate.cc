#include "cli/translate.h"

#include <algorithm>

#include "agents/adapter.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/output.h"

namespace toolgate::cli {
namespace {

std::string losses_as_json(const std::vector<agents::Loss>& losses) {
  return json_array(mapped(losses, [](const agents::Loss& loss) {
    return JsonObject()
        .string("origin", loss.origin)
        .string("message", loss.message)
        .boolean("looser", loss.is_looser)
        .take();
  }));
}

std::string export_as_json(const agents::ExportedPolicy& exported) {
  const auto parts = mapped(exported.parts, [](const agents::ExportedPart& part) {
    const auto& [name, file, text] = part;
    return JsonObject().string("name", name).string("file", file).string("text", text).take();
  });
  return JsonObject()
      .raw("parts", json_array(parts))
      .raw("losses", losses_as_json(exported.losses))
      .take();
}

}  // namespace

Result<int> import_command(const CommonOptions& common, Agent agent, const std::string& file) {
  const auto text = read_file(file, agents::max_imported_bytes);
  TOOLGATE_CHECK(text);
  if (!*text) return fail("{}: there is no such file", file);
  const auto folder = real_path(file.contains('/') ? parent_path(file) : ".");
  const bool is_users_own = folder == real_path(format("{}/{}", environment_variable("HOME"),
                                                       agents::adapter_of(agent).preset.folder));
  const auto imported = agents::import_rules(agent, {file, is_users_own}, **text);
  TOOLGATE_CHECK(imported);
  if (common.json) {
    print(JsonObject()
              .string("policy", imported->text)
              .raw("losses", losses_as_json(imported->losses))
              .take());
    return 0;
  }
  print_untrusted(imported->text);
  for (const agents::Loss& loss : imported->losses) warn(loss.text());
  return 0;
}

Result<int> export_command(CommonOptions common, Agent agent, const std::string& part) {
  if (common.workspace.agent.empty()) common.workspace.agent = agent_names[agent];
  if (common.workspace.agent != agent_names[agent])
    return fail("export applies [agents.{}] by itself; leave out --agent", agent_names[agent]);
  // Without the agent's own rules, which it has already.
  const auto live = state::LivePolicy::load(common.workspace);
  TOOLGATE_CHECK(live);
  for (const std::string& notice : (*live)->notices()) warn(notice);
  for (const state::PolicySource& source : (*live)->sources()) {
    // The stricter of two texts is more than one list of rules can hold.
    if (source.awaits_trust() && source.trusted_text())
      return fail("{} has changed since it was trusted; run `toolgate trust` first",
                  source.location().name);
  }
  agents::ExportedPolicy exported = agents::export_rules(agent, *(*live)->loaded());
  if (!part.empty()) {
    const std::vector<std::string> names = mapped(exported.parts, &agents::ExportedPart::name);
    std::erase_if(exported.parts,
                  [&](const agents::ExportedPart& one) { return one.name != part; });
    if (exported.parts.empty())
      return fail("{} has no part \"{}\"; use one of {}", agent_names[agent], part,
                  join(names, ", "));
    exported.has_comments = false;
  }
  if (common.json) {
    print(export_as_json(exported));
    return 0;
  }
  print_untrusted(exported.main_file());
  for (const agents::Loss& loss : exported.losses) warn(loss.text());
  for (const agents::ExportedPart& other : std::span(exported.parts).subspan(1))
    warn(format("`--part {}` prints what belongs in {}", other.name, other.file));
  return 0;
}

}  // namespace toolgate::cli
