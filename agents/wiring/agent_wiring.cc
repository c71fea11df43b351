#include "agents/wiring/agent_wiring.h"

#include <algorithm>

#include <re2/re2.h>

#include "agents/adapter.h"
#include "agents/wiring/tracked_files.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::agents {
namespace {

// An agent runs the call when its own timeout passes, so the hook must block before that.
constexpr std::string_view wired_deadline = "10m";
constexpr std::int64_t wired_timeout_seconds = 660;

// Agents block only on status 2 with a message.
constexpr std::string_view blocking_fallback =
    " || { echo 'toolgate blocked this call, since its hook failed.' >&2; exit 2; }";

// A prompt only vouches for what it names, so it goes on whatever becomes of its hook.
std::string_view fallback_for(HookEvent event) {
  return event == HookEvent::prompt ? " || true" : blocking_fallback;
}

constexpr Names<HookEvent, 4> hook_summaries{
    "add the hook that puts each tool call before the gate",
    "add the hook that shows the gate each result", "add the hook that shows the gate each result",
    "add the hook that tells the gate what you wrote yourself"};

std::string hook_group(Agent agent, HookEvent event, const GateProgram& gate) {
  const AgentWiring& wiring = adapter_of(agent).wiring;
  const std::vector<std::string> words = hook_words(agent, gate);
  std::string line = shell_words(words);
  if (wiring.runs_hooks_in_sh) {
    line = format("(set -- {}; . {})", shell_words({words.begin() + 1, words.end()}),
                  shell_words({gate.path}));
  }
  line += fallback_for(event);
  JsonObject handler;
  handler.string("type", "command")
      .string("command", line)
      .integer("timeout", wired_timeout_seconds * wiring.timeout_units_in_second);
  JsonObject group;
  if (event != HookEvent::prompt) {
    group.string("matcher", "*");
    for (const auto& [key, value] : Json::trusted(wiring.handler_keys).members())
      handler.raw(key, value.raw());
  }
  return group.raw("hooks", json_array({handler.take()})).take();
}

struct ListedHook {
  std::size_t group = 0;
  std::size_t handler = 0;
  std::string program;  // Known only if it is one plain or quoted word.
  bool is_inits = false;
};

std::optional<ListedHook> gates_hook_among(const std::vector<Json>& groups, Agent agent,
                                           HookEvent event) {
  const RE2 own(format(R"(^(?:'([^']*)'|([\w./-]+)|.*toolgate\S*) hook {}\b)", agent_names[agent]));
  const RE2 sourced(
      format(R"(^\(set -- hook {}\b.*; \. (?:'([^']*)'|([\w./-]+)|'.*')\) )", agent_names[agent]));
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const std::string matcher = groups[group]["matcher"].text();
    if (!matcher.empty() && matcher != "*" && matcher != ".*") continue;
    const std::vector<Json> handlers = groups[group]["hooks"].elements();
    for (std::size_t handler = 0; handler < handlers.size(); ++handler) {
      const std::string line = handlers[handler]["command"].text();
      std::string quoted;
      std::string plain;
      if (!line.contains("toolgate") || !(RE2::PartialMatch(line, sourced, &quoted, &plain) ||
                                          RE2::PartialMatch(line, own, &quoted, &plain)))
        continue;
      return ListedHook{group, handler, quoted + plain,
                        handlers.size() == 1 && line.ends_with(fallback_for(event))};
    }
  }
  return std::nullopt;
}

HookWiring check_hook_program(const std::string& program, const std::string& file) {
  if (program.empty() || is_program_there(program)) return {HookState::installed};
  return {HookState::broken,
          format("the hook in {} runs {}, which is not there; mend or remove it", file, program)};
}

HookWiring find_listed_hook(Agent agent, HookEvent event, const GateProgram& gate,
                            const SettingsFile& settings, const state::Workspace& workspace) {
  const AgentAdapter& adapter = adapter_of(agent);
  const auto vetted = [&](HookWiring found, const HookPlace& place) {
    return adapter.wiring.vet_hook ? adapter.wiring.vet_hook(std::move(found), place, workspace)
                                   : found;
  };
  const KeyPath key{"hooks", std::string(adapter.hook.events[event])};
  const std::vector<Json> groups = settings.at(key).elements();
  const std::optional<ListedHook> found = gates_hook_among(groups, agent, event);
  WiringChange fix = settings_change(agent, std::string(hook_summaries[event]), workspace);
  const bool is_outdated =
      found && found->is_inits && found->program.starts_with('/') && found->program != gate.path;
  if (found && !is_outdated) {
    const Json group = groups[found->group];
    return vetted(found->program == gate.path ? HookWiring{HookState::installed}
                                              : check_hook_program(found->program, fix.file),
                  {settings, event, found->group, found->handler, group,
                   group["hooks"].elements()[found->handler]});
  }
  const std::string group = hook_group(agent, event, gate);
  const Json added = Json::trusted(group);
  if (found) {
    fix.summary = "have the hook find the gate wherever that moves";
    fix.edits.push_back({SettingsEdit::Kind::erase, key, {}, found->group});
  }
  fix.edits.push_back(
      {SettingsEdit::Kind::insert, key, {group}, found ? found->group : SettingsEdit::at_end});
  return vetted(found || event != HookEvent::call ? outdated_hook(std::move(fix))
                                                  : missing_hook(std::move(fix)),
                {settings, event, found ? found->group : groups.size(), 0, added,
                 added["hooks"].elements().front()});
}

HookWiring both_hooks(HookWiring before, HookWiring after) {
  if (before.problem.empty()) {
    before.state = after.state;
    before.problem = std::move(after.problem);
  }
  if (!before.fix) {
    before.fix = std::move(after.fix);
  } else if (after.fix) {
    if (!before.fix->summary.contains(after.fix->summary))
      before.fix->summary += '\n' + after.fix->summary;
    std::ranges::move(after.fix->edits, std::back_inserter(before.fix->edits));
  }
  return before;
}

std::string switched_off(const AgentWiring& wiring, const std::string& users,
                         const state::Project& project) {
  std::vector files{users};
  for (const std::string_view name : wiring.project_settings) {
    if (!project.root.empty()) files.push_back(join_path(project.root, name));
  }
  for (const auto& [key, off] : wiring.off_switches) {
    for (const std::string& file : files) {
      if (settings_or_none(file).at(key_of_dotted(key)).boolean() == off)
        return format("`{}` in {} turns all hooks off; remove it", key, file);
    }
  }
  return "";
}

}  // namespace

bool WiringRequest::keeps(const std::string& path) const {
  return !shared && git_tracks(path);
}

HookWiring inspect_listed_hook(Agent agent, const GateProgram& gate,
                               const state::Workspace& workspace) {
  const std::string file = user_settings_path(agent, workspace);
  const auto settings = SettingsFile::read(file);
  if (!settings) return {HookState::broken, settings.error().message};
  HookWiring found = find_listed_hook(agent, HookEvent::call, gate, *settings, workspace);
  for (const HookEvent event : {HookEvent::result, HookEvent::failure, HookEvent::prompt}) {
    if (adapter_of(agent).hook.events[event].empty()) continue;
    found =
        both_hooks(std::move(found), find_listed_hook(agent, event, gate, *settings, workspace));
  }
  const std::string off = switched_off(adapter_of(agent).wiring, file, workspace.project);
  return off.empty() ? found : HookWiring{HookState::disabled, off, found.fix};
}

std::string user_settings_path(Agent agent, const state::Workspace& workspace) {
  const std::string folder = client_of(agent).folder(workspace);
  std::string path;
  for (const std::string_view name : adapter_of(agent).wiring.settings_names) {
    path = join_path(folder, name);
    if (path_exists(path)) break;
  }
  return path;
}

WiringChange settings_change(Agent agent, std::string summary, const state::Workspace& workspace) {
  return {user_settings_path(agent, workspace), std::move(summary),
          std::string(agent_names[agent])};
}

Result<std::optional<WiringChange>> turn_own_tools_off(Agent agent,
                                                       const state::Workspace& workspace) {
  WiringChange change = settings_change(agent, std::string(host_mode_summary), workspace);
  TOOLGATE_CHECK(adapter_of(agent).wiring.turn_own_tools_off(change));
  return change.edits.empty() && !change.content ? std::nullopt : std::optional(change);
}

std::vector<std::string> hook_words(Agent agent, const GateProgram& gate) {
  return gate.words(
      {"hook", std::string(agent_names[agent]), "--deadline", std::string(wired_deadline)});
}

HookWiring missing_hook(WiringChange fix) {
  const std::string advice = init_advice(fix.client, fix.file, true);
  return {HookState::missing, "its own tools are not checked, since it has no hook; " + advice,
          std::move(fix)};
}

HookWiring outdated_hook(WiringChange fix) {
  const std::string advice = init_advice(fix.client, fix.file, true);
  return {HookState::installed,
          "it was wired by hand or by an earlier version, so the gate misses results or prompts, "
          "and searches can show denied files; " +
              advice,
          std::move(fix)};
}

}  // namespace toolgate::agents
