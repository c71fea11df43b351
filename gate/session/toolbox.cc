#include "gate/session/toolbox.h"

#include "base/diff.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"
#include "identity/definition.h"
#include "tools/hosted_tools.h"

namespace toolgate {

const Catalog& Toolbox::catalog() {
  if (listed_policy_ == policy_.loaded() && listed_changes_ == fleet_.change_count())
    return catalog_;
  listed_policy_ = policy_.loaded();
  listed_changes_ = fleet_.change_count();
  std::vector<CatalogEntry> entries;
  if (!policy_.workspace().options.wrapped) entries = hosted_tools(listed_policy_->settings());
  std::ranges::move(fleet_.entries(mcp::ListKind::tools), std::back_inserter(entries));
  pins_.apply(entries, listed_policy_->settings());
  return catalog_ = Catalog(std::move(entries));
}

void Toolbox::store_changed() {
  pins_.store_changed();
  listed_policy_.reset();
}

std::vector<std::string> Toolbox::notices() {
  catalog();
  std::vector<std::string> found;
  for (const auto& [server, changes] : pins_.changes()) {
    std::vector<std::string> names;
    for (const Pin& pin : changes) names.push_back(pin.tool);
    found.push_back(visible(
        format("server \"{}\" has changed these tools since they were pinned: {}. They do not run "
               "until that is accepted; see `toolgate pins`, then `toolgate pins accept`.",
               server, cut(join(names, ", "), 500))));
  }
  return found;
}

std::optional<ToolChange> Toolbox::unaccepted_change(const Call& call) {
  constexpr std::size_t max_shown_bytes = std::size_t{32} << 10U;
  const Catalog& tools = catalog();
  const CatalogEntry* tool =
      pins_.changes().empty() ? nullptr : tools.by_identity(call.identity.text());
  if (tool == nullptr || tool->pinned.empty()) return std::nullopt;

  const std::vector<Pin>& changes = pins_.changes().at(call.server);
  std::string text =
      format("toolgate: the server {} has changed its tools since they were pinned.\n",
             visible(call.server));
  for (const Pin& pin : changes)
    text += format("{}:\n{}", visible(pin.tool),
                   line_diff(definition_lines(pin.definition), definition_lines(pin.changed)));
  text += "They do not run until you accept that.";
  if (text.size() > max_shown_bytes) text.clear();
  return ToolChange{{std::move(text), {std::string(deny_choice), "accept"}}, [this, changes] {
                      pins_.accept(changes);
                      listed_policy_.reset();
                    }};
}

std::string Toolbox::binding(const std::string& server, const std::string& identity) {
  const CatalogEntry* tool = catalog().by_identity(identity);
  const auto definition = [&] {
    return tool == nullptr ? "" : definition_digest(Json::trusted(tool->definition));
  };
  if (!server.empty()) {
    const std::optional<std::string> fingerprint = fleet_.fingerprint(server);
    return fingerprint ? sha256({*fingerprint, definition()}) : "";
  }
  const PluginSettings* plugin =
      tool == nullptr ? nullptr : find_plugin(listed_policy_->settings(), tool->identity());
  if (plugin == nullptr) return "";
  return sha256({json_string_array(plugin->command),
                 relative_path(plugin->cwd, listed_policy_->places().project), definition()});
}

std::vector<std::string> Toolbox::identities_of(const std::string& server) {
  std::vector<std::string> found;
  for (const CatalogEntry& tool : catalog().entries()) {
    if (tool.server() == server) found.push_back(tool.identity().text());
  }
  return found;
}

std::optional<std::string> Toolbox::misfit(const Call& call) {
  return is_hosted(call.identity) ? misfit_of(call, policy_.loaded()->settings()) : std::nullopt;
}

std::optional<std::string> Toolbox::obstacle(const Call& call, const Decision& decision) {
  if (is_hosted(call.identity)) return host_.obstacle(*policy_.loaded(), decision);
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind == EffectKind::tool) continue;
    if (auto found = fleet_.obstacle(call.server, effect)) return found;
  }
  return std::nullopt;
}

}  // namespace toolgate
