#include "gate/confine/serve_words.h"

#include <algorithm>
#include <map>

#include "base/os/files.h"
#include "gate/confine/planner.h"
#include "gate/confine/serve_relay.h"

namespace toolgate::gate {
namespace {

// Inside, the agent filled in a word's variables from the sandbox's environment, which lacks most.
bool may_have_become(const DeclaredServe& serve, const std::vector<std::string>& asked) {
  if (asked.size() != serve.words.size()) return false;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    if (asked[i] != serve.words[i] && serve.written[i] == serve.words[i]) return false;
  }
  return true;
}

std::map<std::string, std::string> options_of_gate(const state::Workspace& workspace) {
  const state::WorkspaceOptions& options = workspace.options;
  const state::SandboxOptions& sandbox = options.sandbox;
  std::map<std::string, std::string> flags{{"--policy", options.policy},
                                           {"--project", workspace.project.root},
                                           {"--agent", options.agent}};
  // Naming the root would drop the policy of a project around it.
  if (!workspace.project.enclosing.empty()) flags.erase("--project");
  if (sandbox.level) flags["--level"] = level_names[*sandbox.level];
  if (sandbox.tier) flags["--tier"] = sandbox::tier_names[*sandbox.tier];
  std::erase_if(flags, [](const auto& flag) { return flag.second.empty(); });
  return flags;
}

std::vector<std::string> words_outside(const std::vector<std::string>& declared,
                                       const state::Workspace& workspace) {
  const auto own = options_of_gate(workspace);
  std::vector<std::string> words{own_program(), "serve"};
  for (const auto& [flag, value] : own) words.push_back(format("{}={}", flag, value));
  for (const Capability lost : workspace.options.sandbox.allow_degraded)
    words.push_back(format("--allow-degraded={}", capability_names[lost]));
  if (workspace.options.sandbox.shadow_verify) words.emplace_back("--shadow-verify");
  const auto dashes = std::ranges::find(declared, "--");
  for (auto word = declared.begin(); word < dashes; ++word) {
    if (!own.contains(word->substr(0, word->find('=')))) {
      words.push_back(*word);
    } else if (!word->contains('=') && word + 1 < dashes) {
      ++word;
    }
  }
  words.insert(words.end(), dashes, declared.end());
  return words;
}

}  // namespace

Result<Command> serve_command_for(const std::vector<std::string>& asked,
                                  const std::vector<DeclaredServe>& declared,
                                  const state::Workspace& workspace) {
  auto found = std::ranges::find_if(declared, [&](const DeclaredServe& serve) {
    return serve.written == asked || serve.words == asked;
  });
  if (found == declared.end()) {
    found = std::ranges::find_if(
        declared, [&](const DeclaredServe& serve) { return may_have_become(serve, asked); });
  }
  const bool is_plain =
      asked.empty() || asked == std::vector<std::string>{"--agent", workspace.options.agent};
  if (found == declared.end() && !is_plain) {
    return fail(
        "the gate that launched this sandbox starts only the servers of its policy (plain "
        "`toolgate serve`), or one with exactly the words that the agent's configuration had "
        "before the launch");
  }
  const DeclaredServe plain;
  const DeclaredServe& serve = found == declared.end() ? plain : *found;
  if (!serve.refusal.empty()) return fail("{}", serve.refusal);
  Command command{.words = words_outside(serve.words, workspace),
                  .environment = serve.environment,
                  .cwd = join_path(workspace.project.working_folder, serve.cwd)};
  command.environment.insert(own_environment().begin(), own_environment().end());
  return command;
}

}  // namespace toolgate::gate
