#include "agents/wiring/acp_wiring.h"

#include <algorithm>
#include <set>

#include "agents/adapter.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

std::vector<std::string> words_before_agent(const GateProgram& gate) {
  std::vector<std::string> words = gate.words({"acp"});
  words.erase(words.begin());
  words.emplace_back("--");
  return words;
}

std::vector<SettingsEdit> wrapping_of_agent(const KeyPath& key, const std::string& program,
                                            const GateProgram& gate) {
  std::vector<std::string> words = words_before_agent(gate);
  words.push_back(program);
  return {{SettingsEdit::Kind::set, key_below(key, "command"), {json_quote(gate.path)}},
          {SettingsEdit::Kind::insert, key_below(key, "args"), mapped(words, json_quote), 0}};
}

// An editor that was started from the desktop may have another PATH.
std::string entry_for_agent(Agent agent, const std::string& program, const GateProgram& gate) {
  std::vector<std::string> words = words_before_agent(gate);
  words.insert(words.end(), {program, std::string(adapter_of(agent).acp.word)});
  JsonObject entry;
  entry.string("type", "custom").string("command", gate.path);
  return entry.raw("args", json_string_array(words)).take();
}

}  // namespace

AcpWiring inspect_acp_agents(const McpClient& editor, const GateProgram& gate,
                             const state::Workspace& workspace) {
  AcpWiring wiring;
  if (editor.agents_key.empty()) return wiring;
  const std::string file = editor.files(workspace).front().path;
  const KeyPath table{std::string(editor.agents_key)};
  const auto fix = [&](std::string summary, std::vector<SettingsEdit> edits) {
    wiring.fixes.push_back({.file = file,
                            .summary = std::move(summary),
                            .client = std::string(editor.name),
                            .edits = std::move(edits)});
  };
  const SettingsFile settings = settings_or_none(file);
  std::set<Agent> listed;
  for (const auto& [name, entry] : settings.at(table).members()) {
    const auto program = entry["command"].string();
    if (!program) {
      wiring.limits.push_back(format(
          "it downloads and starts the agent \"{}\" itself, so only that agent's hook checks it",
          visible(name)));
      continue;
    }
    std::vector<std::string> words = json_strings(entry["args"]);
    const bool is_gated = base_name(*program) == "toolgate" && !words.empty() && words[0] == "acp";
    words.insert(words.begin(), *program);
    if (const auto agent = agent_among(words)) listed.insert(*agent);
    if (is_gated) continue;
    fix(format("put the gate in front of the agent \"{}\"", visible(name)),
        wrapping_of_agent(key_below(table, name), *program, gate));
  }
  for (const std::string_view name : agent_names.words) {
    const Agent agent = agent_names.find(name).value();
    if (adapter_of(agent).acp.word.empty() || listed.contains(agent)) continue;
    const KeyPath key = key_below(table, format("{} (toolgate)", name));
    const auto program =
        find_program({{std::string(name)}, environment_avoiding(workspace.project.root), "/"});
    if (!program || !settings.at(key).is_missing()) continue;
    fix(format("add the agent \"{}\"", key.back()),
        {{SettingsEdit::Kind::set, key, {entry_for_agent(agent, *program, gate)}}});
  }
  return wiring;
}

}  // namespace toolgate::agents
