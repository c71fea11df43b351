// What a policy declares besides rules.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "identity/person.h"
#include "ruleset/decision.h"
#include "ruleset/flow.h"
#include "ruleset/sandbox_settings.h"

namespace toolgate::inline ruleset {

// What a login cannot find out from the server.
struct OAuthSettings {
  std::string issuer;     // Where its metadata names another than the server does.
  std::string client_id;  // Or the URL of a client's metadata document.
  std::string client_secret;
  std::vector<std::string> scopes;
  std::string redirect_uri;         // On loopback. By default http://127.0.0.1/callback.
  std::uint16_t callback_port = 0;  // Any that is free.
  bool per_user = false;            // At a gateway, each person has a login of their own.

  bool operator==(const OAuthSettings&) const = default;
};

// `${VAR}` is still unexpanded in every field.
struct ServerSettings {
  std::string name;
  std::string command;  // Empty where the table only holds rules, for `serve -- CMD`.
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  std::string cwd;  // Absolute; by default the project root, or else the working folder.
  std::string url;  // In place of a command.
  std::map<std::string, std::string> headers;
  OAuthSettings oauth;
  std::chrono::milliseconds start_timeout = std::chrono::minutes(1);
  std::chrono::milliseconds call_timeout = std::chrono::minutes(10);  // With no sign of progress.
  bool pin = true;
  bool prefix = true;
  bool sandboxed = true;
  std::optional<std::vector<std::string>> install_net;  // Host patterns.
  std::string declared_at;                              // "file:line"

  std::vector<std::string> named_paths;  // Its arguments that name existing paths, resolved.
  std::map<std::string, std::set<EffectKind>> effects;  // Of each tool whose arguments are mapped.

  bool is_remote() const { return !url.empty(); }
  bool operator==(const ServerSettings&) const = default;
};

inline constexpr std::array<std::string_view, 9> builtin_tools{
    "read", "write", "edit", "delete", "list", "glob", "grep", "bash", "fetch"};

// A command that is declared as the tool `plugin:PLUGIN:TOOL`.
struct PluginSettings {
  std::string plugin;
  std::string tool;
  std::string description;
  std::string input_schema = R"({"properties":{},"type":"object"})";
  std::vector<std::string> command;
  std::string cwd;  // The folder that its policy file is anchored at.
  std::chrono::milliseconds timeout = std::chrono::minutes(10);
  std::string declared_at;
  std::set<EffectKind> effects;
};

struct HookSettings {
  std::vector<std::string> command;
  std::string cwd;  // The folder that its policy file is anchored at.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  std::string declared_at;
};

struct UndoSettings {
  bool is_enabled = true;
  std::chrono::milliseconds keep = std::chrono::days(7);
  std::uint64_t bytes = std::uint64_t{2} << 30U;
};

// `${VAR}` is still unexpanded in `client_secret` and `webhook`.
struct GatewaySettings {
  std::string issuer;
  std::string audience;
  std::string url;  // Of the MCP endpoint, as clients reach it.
  std::string user_claim = "sub";
  std::string groups_claim = "groups";
  std::vector<std::string> scopes;
  std::string client_id;  // Of the page.
  std::string client_secret;
  std::string webhook;
  People auditors;
};

struct Settings {
  std::chrono::milliseconds ask_timeout = std::chrono::minutes(5);
  std::uint64_t audit_bytes = std::uint64_t{256} << 20U;
  UndoSettings undo;
  FlowSettings flow;
  std::vector<CallLimit> limits;
  SandboxSettings sandbox;
  std::optional<GatewaySettings> gateway;
  std::set<std::string> agents;  // These three: that have a table.
  std::set<std::string> users;
  std::set<std::string> groups;
  std::vector<HookSettings> hooks;  // Of every stage and tool.
  std::set<std::string> builtins;
  std::map<std::string, PluginSettings> plugins;  // By identity.
  std::vector<ServerSettings> servers;            // In order of name.

  // Then sessions have a memory.
  bool looks_back() const { return flow.check != FlowCheck::off || !limits.empty(); }

  // Null if there is none.
  const PluginSettings* plugin(const std::string& identity) const {
    const auto found = plugins.find(identity);
    return found == plugins.end() ? nullptr : &found->second;
  }

  const ServerSettings* server(std::string_view name) const {
    const auto found = std::ranges::find(servers, name, &ServerSettings::name);
    return found == servers.end() ? nullptr : &*found;
  }
};

}  // namespace toolgate::inline ruleset
