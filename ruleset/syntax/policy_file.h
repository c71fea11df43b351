// What one policy file says, checked but not yet placed among the other layers.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ruleset/decision.h"
#include "ruleset/engine/presets.h"
#include "ruleset/policy.h"
#include "ruleset/settings.h"
#include "ruleset/syntax/condition.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::inline ruleset {

// For whom something holds. An empty name stands for all.
struct Scope {
  std::string agent;
  std::string server;
  std::string user;
  std::string group;

  bool is_for_all_callers() const { return agent.empty() && user.empty() && group.empty(); }
  bool takes_in(std::string_view calling_agent, const Person& person) const {
    return (agent.empty() || agent == calling_agent) && (user.empty() || user == person.name) &&
           (group.empty() || person.is_in(group));
  }
};

// One `allow`, `ask` or `deny` list, or one [[rule]]: as far as a `!pattern` reaches.
struct RuleList {
  std::vector<EffectKind> kinds;  // Only built-in lists have several.
  Verdict verdict = Verdict::deny;
  Scope scope;
  std::vector<Pattern> patterns;
  std::vector<ArgumentTest> when;
  std::string reason;
  bool remember = true;
  People approvers;
};

struct WrittenDefault {
  EffectKind kind = EffectKind::tool;
  Verdict verdict = Verdict::deny;
  Scope scope;
  std::uint32_t line = 0;
};

// A name in `exec.env`.
struct WrittenVariable {
  std::string glob;
  Scope scope;
};

struct WrittenServer {
  std::string name;
  std::uint32_t line = 0;
  std::optional<std::string> command;
  std::optional<std::vector<std::string>> args;
  std::map<std::string, std::string> env;
  std::optional<std::string> cwd;
  std::optional<std::string> url;
  std::map<std::string, std::string> headers;
  std::optional<OAuthSettings> oauth;
  std::optional<bool> pin;
  std::optional<std::chrono::milliseconds> start_timeout;
  std::optional<std::chrono::milliseconds> call_timeout;
  std::optional<bool> prefix;
  std::optional<bool> sandboxed;
  std::optional<std::vector<std::string>> install_net;
  const Preset* preset = nullptr;
  ToolMappings effects;
};

struct WrittenPlugin {
  PluginSettings settings;  // All but `cwd`, which depends on the layer.
  Mapping effects;
};

struct WrittenHook {
  HookStage stage = HookStage::before;
  std::vector<Pattern> tools;
  HookSettings settings;  // All but `cwd`, which depends on the layer.
};

struct WrittenFlow {
  std::optional<FlowSettings> settings;
  std::vector<Pattern> untrusted;
  std::vector<Pattern> outward;
};

struct WrittenLimit {
  std::vector<Pattern> tools;
  CallLimit limit;
};

struct PolicyFile {
  std::string name;
  std::vector<RuleList> lists;  // In order of line; none is empty.
  std::vector<WrittenDefault> defaults;
  std::vector<WrittenVariable> variables;
  std::vector<std::string> agents;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  std::optional<GatewaySettings> gateway;
  std::vector<WrittenServer> servers;
  std::vector<WrittenPlugin> plugins;
  std::optional<std::set<std::string>> builtins;
  std::vector<WrittenHook> hooks;
  std::optional<std::chrono::milliseconds> ask_timeout;
  std::optional<std::uint64_t> audit_bytes;
  std::optional<bool> undo_is_enabled;
  std::optional<std::chrono::milliseconds> undo_keep;
  std::optional<std::uint64_t> undo_bytes;
  WrittenFlow flow;
  std::vector<WrittenLimit> limits;
  SandboxSettings sandbox;
};

}  // namespace toolgate::inline ruleset
