#include "agents/wiring/hook_wiring.h"

#include <algorithm>

#include <re2/re2.h>

#include "agents/wiring/tracked_files.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate {
namespace {

// An agent runs the call when its own timeout passes, so the hook must block before that.
constexpr std::string_view wired_deadline = "10m";
constexpr std::int64_t wired_timeout_seconds = 660;

constexpr std::string_view opencode_plugin =
#include <opencode_plugin.inc>
    ;

std::vector<std::string> hook_words(Agent agent, const GateProgram& gate) {
  return gate.words(
      {"hook", std::string(agent_names[agent]), "--deadline", std::string(wired_deadline)});
}

std::string hook_group(Agent agent, const GateProgram& gate) {
  // Agents block only on status 2 with a message.
  const std::string line =
      shell_words(hook_words(agent, gate)) +
      " || { echo 'toolgate blocked this call, since its hook failed.' >&2; exit 2; }";
  JsonObject handler;
  handler.string("type", "command")
      .string("command", line)
      .integer("timeout", wired_timeout_seconds * (agent == Agent::gemini ? 1000 : 1));
  if (agent == Agent::claude) handler.string("onFailure", "block");
  return JsonObject().string("matcher", "*").raw("hooks", json_array({handler.take()})).take();
}

HookWiring check_hook_program(const std::string& program, const std::string& file) {
  if (program.empty() || is_program_there(program)) return {HookState::installed};
  return {HookState::broken,
          format("the hook in {} runs {}, which is not there; run `toolgate init --undo` and then "
                 "`toolgate init`",
                 file, program)};
}

SettingsEdit trust_codex_hook(const std::string& file, std::size_t group, std::size_t handler,
                              const std::string& hash) {
  const std::string name = format("{}:pre_tool_use:{}:{}", file, group, handler);
  return {SettingsEdit::Kind::set, {"hooks", "state", name, "trusted_hash"}, {json_quote(hash)}};
}

class HookInspection {
 public:
  HookInspection(Agent agent, const GateProgram& gate, const Workspace& workspace)
      : agent_(agent),
        gate_(gate),
        workspace_(workspace),
        file_(user_settings_path(agent, workspace)),
        key_{"hooks", agent == Agent::gemini ? "BeforeTool" : "PreToolUse"} {}

  HookWiring of_plugin() const {
    const std::string path = join_path(parent_path(file_), "plugins/toolgate.js");
    const auto text = read_file(path, max_agent_settings_bytes);
    if (!text) return {HookState::broken, text.error().message};
    WiringChange fix = change("add the plugin that puts each tool call before the gate");
    fix.file = path;
    fix.content = replace_all(opencode_plugin, "['toolgate', 'hook', 'opencode']",
                              json_string_array(hook_words(agent_, gate_)));
    if (!*text) return missing(fix);
    static const RE2 command(R"re((?m)^const command = \["([^"\\]*))re");
    std::string program;
    if (!RE2::PartialMatch(**text, command, &program))
      return {HookState::broken, format("{} is not the gate's plugin; move it away", path)};
    return check_hook_program(program, path);
  }

  HookWiring of_settings() {
    auto settings = SettingsFile::read(file_);
    if (!settings) return {HookState::broken, settings.error().message};
    settings_ = std::move(*settings);
    HookWiring found = find_hook();
    if (const std::string off = switched_off(); !off.empty())
      found = {HookState::disabled, off, found.fix};
    return found;
  }

 private:
  WiringChange change(std::string summary) const {
    return {
        .file = file_, .summary = std::move(summary), .client = std::string(agent_names[agent_])};
  }

  HookWiring missing(WiringChange fix) const {
    const std::string advice = init_advice(agent_names[agent_], fix.file, true);
    return {HookState::missing, "its own tools are not checked, since it has no hook; " + advice,
            std::move(fix)};
  }

  HookWiring find_hook() const {
    // The program is known only if it is one plain or quoted word.
    const RE2 own(
        format(R"(^(?:'([^']*)'|([\w./-]+)|.*toolgate\S*) hook {}\b)", agent_names[agent_]));
    const std::vector<Json> groups = settings_.at(key_).elements();
    for (std::size_t group = 0; group < groups.size(); ++group) {
      const std::string matcher = groups[group]["matcher"].string().value_or("");
      if (!matcher.empty() && matcher != "*" && matcher != ".*") continue;
      const std::vector<Json> handlers = groups[group]["hooks"].elements();
      for (std::size_t handler = 0; handler < handlers.size(); ++handler) {
        const std::string line = handlers[handler]["command"].string().value_or("");
        std::string quoted;
        std::string plain;
        if (!line.contains("toolgate") || !RE2::PartialMatch(line, own, &quoted, &plain)) continue;
        HookWiring found = check_hook_program(quoted + plain, file_);
        if (agent_ == Agent::gemini) return check_not_listed(handlers[handler], std::move(found));
        if (agent_ != Agent::codex || found.state != HookState::installed) return found;
        return check_trust(trust_codex_hook(file_, group, handler,
                                            codex_hook_hash(groups[group], handlers[handler])));
      }
    }
    const std::string group = hook_group(agent_, gate_);
    WiringChange fix = change("add the hook that puts each tool call before the gate");
    fix.edits.push_back({SettingsEdit::Kind::insert, key_, {group}});
    if (agent_ == Agent::codex) {
      const Json added = Json::trusted(group);
      fix.summary += ", and mark it as trusted";
      fix.edits.push_back(trust_codex_hook(
          file_, groups.size(), 0, codex_hook_hash(added, added["hooks"].elements().front())));
    }
    return missing(std::move(fix));
  }

  // Gemini CLI knows a hook by its name, or else by its command.
  HookWiring check_not_listed(Json handler, HookWiring found) const {
    std::string name = handler["name"].string().value_or("");
    if (name.empty()) name = handler["command"].string().value_or("");
    for (const ConfigFile& file : server_files(McpClient::gemini, workspace_)) {
      const SettingsFile settings = settings_or_none(file.path);
      if (std::ranges::count(json_strings(settings.at({"hooksConfig", "disabled"})), name) > 0) {
        return {HookState::disabled,
                format("`hooksConfig.disabled` in {} lists the hook; remove it there", file.path)};
      }
    }
    return found;
  }

  HookWiring check_trust(const SettingsEdit& trust) const {
    const Json state = settings_.at({trust.key.begin(), trust.key.end() - 1});
    if (state["enabled"].boolean() == false)
      return {HookState::disabled, format("the hook has `enabled = false` in {}", file_)};
    if (state["trusted_hash"].raw() == trust.values.front()) return {HookState::installed};
    WiringChange fix = change("mark the gate's hook as trusted");
    fix.edits.push_back(trust);
    return {HookState::untrusted,
            "its hook is not trusted, so Codex skips it without a word; " +
                init_advice(agent_names[agent_], file_, true),
            std::move(fix)};
  }

  std::string switched_off() const {
    struct Switch {
      Agent agent;
      std::string_view project_files;
      std::string_view key;
      bool off;
    };
    static constexpr Switch switches[] = {
        {Agent::claude, ".claude/settings.json .claude/settings.local.json", "disableAllHooks",
         true},
        {Agent::codex, ".codex/config.toml", "features.hooks", false},
        {Agent::codex, ".codex/config.toml", "features.codex_hooks", false},
        {Agent::gemini, ".gemini/settings.json", "hooksConfig.enabled", false}};
    for (const Switch& one : switches) {
      if (one.agent != agent_) continue;
      std::vector<std::string> files{file_};
      for (const std::string_view name : split(one.project_files, ' ')) {
        if (!workspace_.project.root.empty())
          files.push_back(join_path(workspace_.project.root, name));
      }
      const auto parts = split(one.key, '.');
      for (const std::string& file : files) {
        const SettingsFile settings = settings_or_none(file);
        if (settings.at({parts.begin(), parts.end()}).boolean() == one.off)
          return format("`{}` in {} turns all hooks off; remove it", one.key, file);
      }
    }
    return "";
  }

  Agent agent_;
  const GateProgram& gate_;
  const Workspace& workspace_;
  std::string file_;
  KeyPath key_;
  SettingsFile settings_;
};

}  // namespace

HookWiring inspect_hook(Agent agent, const GateProgram& gate, const Workspace& workspace) {
  HookInspection inspection(agent, gate, workspace);
  return agent == Agent::opencode ? inspection.of_plugin() : inspection.of_settings();
}

std::string codex_hook_hash(Json group, Json handler) {
  JsonObject normal;
  normal.string("type", "command")
      .raw("command", handler["command"].raw())
      .integer("timeout", std::max<std::int64_t>(handler["timeout"].integer().value_or(600), 1))
      .boolean("async", handler["async"].boolean().value_or(false));
  if (const auto message = handler["statusMessage"].string())
    normal.string("statusMessage", *message);
  JsonObject identity;
  identity.string("event_name", "pre_tool_use").raw("hooks", json_array({normal.take()}));
  if (const auto matcher = group["matcher"].string()) identity.string("matcher", *matcher);
  return "sha256:" + sha256({canonical_json(Json::trusted(identity.take()))});
}

}  // namespace toolgate
