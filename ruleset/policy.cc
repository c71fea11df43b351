#include "ruleset/policy.h"

#include <algorithm>
#include <utility>

#include "ruleset/call_judge.h"
#include "ruleset/guards.h"
#include "ruleset/policy_file.h"
#include "ruleset/reader.h"

namespace toolgate {
namespace {

constexpr std::string_view known_agents[] = {"claude", "codex", "gemini", "opencode"};

// A mistyped name would silently drop that agent's denies.
Result<> check_agent(const PolicyInputs& inputs) {
  if (inputs.agent.empty()) return {};
  std::vector<std::string_view> agents(std::begin(known_agents), std::end(known_agents));
  for (const SourceFile& source : source_files(inputs)) {
    agents.insert(agents.end(), source.file->agents.begin(), source.file->agents.end());
  }
  if (std::ranges::count(agents, inputs.agent) > 0) return {};
  return fail("the agent {} is not known, and no policy has an [agents] table for it; {}",
              in_quotes(inputs.agent), suggest(inputs.agent, agents));
}

class CompiledPolicy final : public Policy {
 public:
  CompiledPolicy(PolicyInputs inputs, const Filesystem& files)
      : inputs_(std::move(inputs)),
        files_(files),
        rules_(inputs_, files),
        servers_(merge_servers(inputs_, files)) {
    for (const auto& [name, server] : servers_) settings_.servers.push_back(server.settings);
    for (const Layer& layer : inputs_.layers) {
      if (!layer.trusted) continue;
      settings_.ask_timeout = layer.trusted->ask_timeout.value_or(settings_.ask_timeout);
    }
  }

  Decision decide(const Identity& identity, Json arguments) const override {
    return judge_call({rules_, servers_, inputs_.places, files_}, identity, arguments);
  }

  JudgedEffect judge_tool(const Identity& identity) const override {
    return judge_without_arguments(rules_, identity);
  }

  std::vector<HookSettings> hooks(HookStage stage, const Identity& identity) const override {
    std::vector<HookSettings> found;
    for (const Layer& layer : inputs_.layers) {
      if (!layer.trusted) continue;
      for (const WrittenHook& hook : layer.trusted->hooks) {
        if (hook.stage != stage || !matches_tool(hook.tools, identity)) continue;
        found.push_back(hook.settings);
        found.back().cwd = folder_of(layer, inputs_.places);
      }
    }
    return found;
  }

  const Settings& settings() const override { return settings_; }
  const Places& places() const override { return inputs_.places; }

 private:
  PolicyInputs inputs_;
  const Filesystem& files_;
  Rulebook rules_;
  Servers servers_;
  Settings settings_;
};

}  // namespace

Result<std::shared_ptr<const Policy>> Policy::compile(PolicyInputs inputs,
                                                      const Filesystem& files) {
  TOOLGATE_CHECK(check_agent(inputs));
  return std::make_shared<const CompiledPolicy>(std::move(inputs), files);
}

}  // namespace toolgate
