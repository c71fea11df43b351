#include "ruleset/policy.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "identity/agent.h"
#include "ruleset/engine/act_judge.h"
#include "ruleset/engine/call_judge.h"
#include "ruleset/engine/flow_rules.h"
#include "ruleset/engine/guards.h"
#include "ruleset/syntax/policy_file.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

// A mistyped name would silently drop that agent's denies.
Result<> check_agent(const PolicyInputs& inputs) {
  if (inputs.agent.empty()) return {};
  std::vector<std::string_view> agents(agent_names.words.begin(), agent_names.words.end());
  for (const SourceFile& source : source_files(inputs)) {
    agents.insert(agents.end(), source.file->agents.begin(), source.file->agents.end());
  }
  if (std::ranges::count(agents, inputs.agent) > 0) return {};
  return fail("the agent {} is not known, and no policy has an [agents] table for it; {}",
              in_quotes(inputs.agent), suggest(inputs.agent, agents));
}

bool denies_reading(const RuleList& list) {
  return list.kinds.front() == EffectKind::read && list.verdict == Verdict::deny &&
         list.scope.is_for_all_callers() && list.scope.server.empty();
}

// A `!` lifts only its own list, so a project's exceptions would otherwise be void.
void yield_to_project(Layer& secrets, const std::vector<Layer>& layers) {
  std::set<std::string_view> taken;
  for (const Layer& layer : layers) {
    if (layer.kind != LayerKind::project || !layer.trusted) continue;
    for (const RuleList& list : layer.trusted->lists | std::views::filter(denies_reading)) {
      for (const Pattern& pattern : list.patterns) {
        if (!pattern.negated) taken.insert(pattern.text);
      }
    }
  }
  auto rest = std::make_shared<PolicyFile>(*secrets.trusted);
  for (RuleList& list : rest->lists | std::views::filter(denies_reading)) {
    std::erase_if(list.patterns,
                  [&](const Pattern& one) { return !one.negated && taken.contains(one.text); });
  }
  std::erase_if(rest->lists, [](const RuleList& list) {
    return std::ranges::all_of(list.patterns, &Pattern::negated);
  });
  secrets.trusted = std::move(rest);
}

class UnlistedFiles final : public Filesystem {
 public:
  explicit UnlistedFiles(const Filesystem& files) : files_(files) {}

  FileKind kind_of(const std::string& path) const override { return files_.kind_of(path); }
  bool is_special(const std::string& path) const override { return files_.is_special(path); }
  std::optional<std::string> link_target(const std::string& path) const override {
    return files_.link_target(path);
  }
  std::optional<std::vector<FolderEntry>> list(const std::string& /*folder*/) const override {
    missed_a_list_ = true;
    return std::nullopt;
  }

  bool missed_a_list() const { return missed_a_list_; }

 private:
  const Filesystem& files_;
  mutable bool missed_a_list_ = false;
};

class CompiledPolicy final : public Policy {
 public:
  CompiledPolicy(PolicyInputs inputs, const Filesystem& files)
      : inputs_(std::move(inputs)),
        files_(files),
        rules_(inputs_, files),
        servers_(merge_servers(inputs_, files)) {
    for (const auto& [name, server] : servers_) settings_.servers.push_back(server.settings);
    flow_.fill(settings_);
    for (const SourceFile& source : source_files(inputs_)) {
      settings_.users.insert(source.file->users.begin(), source.file->users.end());
      settings_.groups.insert(source.file->groups.begin(), source.file->groups.end());
    }
    std::uint64_t audit_floor = 0;
    bool is_gateway_managed = false;
    for (const Layer& layer : inputs_.layers) {
      if (!layer.trusted) continue;
      const PolicyFile& file = *layer.trusted;
      settings_.ask_timeout = file.ask_timeout.value_or(settings_.ask_timeout);
      settings_.sandbox.add(file.sandbox);
      // All projects share the trail, so none of them has a say.
      if (file.audit_bytes && layer.kind != LayerKind::project)
        settings_.audit_bytes = audit_floor = std::max(audit_floor, *file.audit_bytes);
      UndoSettings& undo = settings_.undo;
      undo = {file.undo_is_enabled.value_or(undo.is_enabled), file.undo_keep.value_or(undo.keep),
              file.undo_bytes.value_or(undo.bytes)};
      settings_.agents.insert(file.agents.begin(), file.agents.end());
      if (file.gateway && !is_gateway_managed) {
        settings_.gateway = file.gateway;
        is_gateway_managed = layer.kind == LayerKind::managed;
      }
      if (layer.kind == LayerKind::managed)
        settings_.sandbox.managed_level = file.sandbox.level.value_or(Level::compat);
      settings_.builtins = file.builtins.value_or(settings_.builtins);
      for (const WrittenPlugin& plugin : file.plugins) add_plugin(plugin, layer);
      for (const WrittenHook& hook : file.hooks) {
        settings_.hooks.emplace_back(hook.settings).cwd = folder_of(layer, inputs_.places);
        written_hooks_.push_back(&hook);
      }
    }
  }

  Decision decide_from(const Standpoint& standpoint, const Identity& identity,
                       Json arguments) const override {
    return decide_among(files_, standpoint, identity, arguments);
  }

  std::optional<Decision> decide_at_once(const Standpoint& standpoint, const Identity& identity,
                                         Json arguments) const override {
    const UnlistedFiles files(files_);
    Decision decision = decide_among(files, standpoint, identity, arguments);
    return files.missed_a_list() ? std::nullopt : std::optional(std::move(decision));
  }

  JudgedEffect judge_tool(const Identity& identity) const override {
    return judge_without_arguments(rules_, identity);
  }

  JudgedEffect judge_path(EffectKind kind, const std::string& path, FileKind file,
                          std::string_view server) const override {
    Actor actor{.server = server};
    if (const auto found = servers_.find(server); found != servers_.end())
      actor.own_paths = found->second.own_paths;
    return rules_.judge_path(kind, {.resolved = path, .kind = file}, actor);
  }

  JudgedEffect judge_program(const std::vector<std::string>& words,
                             const std::string& folder) const override {
    return judge_started_program({rules_, servers_, plugins_, inputs_.places, files_},
                                 {.folder = folder, .hold = {.is_supervised = true}}, words);
  }

  const std::vector<std::string>& nearby_folders() const override {
    return rules_.nearby_folders();
  }

  void look_again() const override { rules_.packages().look_again(); }

  std::string package_stamp(const std::string& folder) const override {
    const auto package = rules_.packages().around(folder);
    return package && package->folder == folder ? package->stamp : "";
  }

  const std::vector<ListedRule>& rules() const override {
    std::call_once(listing_, [this] { listed_ = rules_.list(); });
    return listed_;
  }

  std::vector<HookSettings> hooks(HookStage stage, const Identity& identity) const override {
    std::vector<HookSettings> found;
    for (std::size_t i = 0; i < written_hooks_.size(); ++i) {
      const WrittenHook& hook = *written_hooks_[i];
      if (hook.stage == stage && matches_tool(hook.tools, identity))
        found.push_back(settings_.hooks[i]);
    }
    return found;
  }

  FlowRole flow_role(const Identity& identity, const std::string& server,
                     const Decision& decision) const override {
    return flow_.role(identity, server, decision);
  }

  std::vector<CallLimit> limits_on(const Identity& identity) const override {
    return flow_.limits_on(identity);
  }

  std::vector<std::pair<std::string_view, ListedRule>> flow_patterns() const override {
    return flow_.patterns();
  }

  const Settings& settings() const override { return settings_; }
  const Places& places() const override { return inputs_.places; }

 private:
  Decision decide_among(const Filesystem& files, const Standpoint& standpoint,
                        const Identity& identity, Json arguments) const {
    look_again();
    return judge_call({rules_, servers_, plugins_, inputs_.places, files, standpoint.folder,
                       standpoint.logs, standpoint.hold},
                      identity, arguments);
  }

  void add_plugin(const WrittenPlugin& written, const Layer& layer) {
    const Identity identity(Source::plugin, written.settings.plugin, written.settings.tool);
    PluginSettings& settings = settings_.plugins[identity.text()] = written.settings;
    settings.cwd = folder_of(layer, inputs_.places);
    for (const MappedArgument& argument : written.effects) settings.effects.insert(argument.kind);
    Server& plugin = plugins_[identity.text()] = {.start_folder = settings.cwd};
    if (!written.effects.empty()) plugin.mappings[identity.name()] = written.effects;
  }

  PolicyInputs inputs_;
  const Filesystem& files_;
  Rulebook rules_;
  mutable std::vector<ListedRule> listed_;  // Made on first use, and shared by all sandboxes.
  mutable std::once_flag listing_;
  Servers servers_;
  Servers plugins_;
  FlowRules flow_{inputs_.layers, servers_};
  Settings settings_;
  std::vector<const WrittenHook*> written_hooks_;  // Side by side with those of `settings_`.
};

}  // namespace

Result<std::shared_ptr<const Policy>> Policy::compile(PolicyInputs inputs,
                                                      const Filesystem& files) {
  TOOLGATE_CHECK(check_agent(inputs));
  for (Layer& layer : inputs.layers) {
    if (layer.yields && layer.trusted) yield_to_project(layer, inputs.layers);
  }
  return std::make_shared<const CompiledPolicy>(std::move(inputs), files);
}

}  // namespace toolgate::inline ruleset
