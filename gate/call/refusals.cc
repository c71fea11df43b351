#include "gate/call/refusals.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/grant.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::gate {
namespace {

// Only makes sense for a tool that the policy declares.
std::string terminal_command(const Call& call, const state::WorkspaceOptions& options) {
  constexpr std::size_t longest_shown = 400;
  std::vector<std::string> words{"toolgate", "call"};
  using Flag = std::pair<std::string_view, const std::string&>;
  for (const auto& [flag, value] :
       {Flag{"--policy", options.policy}, Flag{"--project", options.project},
        Flag{"--agent", options.agent}}) {
    if (!value.empty()) words.insert(words.end(), {std::string(flag), value});
  }
  words.push_back(call.identity.text());
  const std::string_view arguments = call.arguments().raw();
  const bool fits = arguments.size() <= longest_shown && visible(arguments) == arguments;
  words.emplace_back(fits ? arguments : "ARGUMENTS");
  return shell_words(words);
}

std::string rule_change(const JudgedEffect& effect, const state::Workspace& workspace) {
  if (!effect.cause.empty()) return format("change the rule at {}", effect.rule.text());
  const std::string& root = workspace.project.root;
  std::string pattern =
      is_path(effect.kind) ? pattern_for_path(effect.target, root) : effect.target;
  if (effect.kind == EffectKind::exec || effect.kind == EffectKind::push) pattern = effect.prefix;
  std::string where = format("{}, then run `toolgate trust`", policy_file_name);
  if (root.empty()) where = join_path(workspace.folders.config, "policy.toml");
  if (!workspace.options.policy.empty()) where = workspace.options.policy;
  if (effect.prefix.ends_with('=') && !effect.prefix.contains(' '))
    return format("add \"{}\" to exec.env in {}", pattern.substr(0, pattern.size() - 1), where);
  return format("add {} to {}.allow in {}", visible(json_quote(cut(pattern, 400))),
                section_of(effect.kind), where);
}

}  // namespace

std::string describe_effect(const JudgedEffect& effect, const std::string& project) {
  const std::string target =
      is_path(effect.kind) ? relative_path(effect.target, project) : effect.target;
  const std::string_view what =
      Names<Ground, 4>{name_of(effect.kind), "target", "tool", "sending to"}[effect.ground];
  return visible(format("{} {} ({}: {})", what, cut(target, 1000), effect.rule.text(),
                        cut(effect.reason, 1000)));
}

Refusal denied_by_policy(const Call& call, const Decision& decision, const std::string& project) {
  const JudgedEffect& effect = decision.deciding();
  return {
      format("toolgate refused {}. Denied: {}.\nDo not retry it{} or reach the same end another "
             "way. Go on "
             "without it, or ask the user to change the policy.",
             call.identity.text(), describe_effect(effect, project),
             effect.ground == Ground::limit ? " sooner," : "")};
}

std::string quoted_note(std::string_view note) {
  return note.empty() ? "" : format("\nThe user's note: {}", visible_lines(note));
}

Refusal denied_by_person(const Call& call, const Decision& decision, const std::string& project,
                         std::string_view note) {
  return {format(
      "toolgate refused {}. The user was asked and denied it: {}.\nDo not retry it. Go on without "
      "it, or ask the user what they want instead.{}",
      call.identity.text(), describe_effect(decision.deciding(), project), quoted_note(note))};
}

Refusal unfit(const Call& call, std::string_view why) {
  return {format("toolgate did not run {}: {}.", call.identity.text(), why)};
}

Refusal obstructed(const Call& call, std::string_view why) {
  return {format(
      "toolgate refused {}: {}\nNo approval changes that. Go on without it, or tell the user.",
      call.identity.text(), why)};
}

Refusal changed_since_pinned(const Call& call, std::string_view why) {
  return {format(
      "toolgate refused {}. It is new or has changed since its server was pinned, and {}.\nThe "
      "user can see the difference with `toolgate pins`, and accept it with `{}`.",
      call.identity.text(), why,
      visible(shell_words({"toolgate", "pins", "accept", call.server})))};
}

Refusal unanswered(const Call& call, const Decision& decision, std::string_view why,
                   bool stays_open, const state::Workspace& workspace) {
  // No rule would help while another effect asks every time.
  const auto lasting = std::ranges::find_if(decision.effects, [](const JudgedEffect& effect) {
    return effect.verdict == Verdict::ask && !effect.rememberable;
  });
  const JudgedEffect& deciding = decision.deciding();
  const JudgedEffect& asking =
      lasting == decision.effects.end() || deciding.ground != Ground::call ? deciding : *lasting;
  std::vector<std::string> ways;
  if (stays_open)
    ways.emplace_back("answer it in `toolgate approve` within an hour (then repeat the same call)");
  if (call.could_be_typed() && !workspace.options.wrapped && asking.approvers.empty()) {
    ways.push_back(format("run `{}` in a terminal", terminal_command(call, workspace.options)));
  }
  if (asking.rememberable && asking.ground == Ground::call && !asking.rule.is_built_in())
    ways.push_back(rule_change(asking, workspace));
  if (ways.empty()) ways.emplace_back("use an agent that shows MCP prompts, or do it by hand");
  return {
      format("toolgate refused {}. It needs approval: {}. But {}.\nTo approve it, the user can {}.",
             call.identity.text(), describe_effect(asking, workspace.project.root), why,
             join(ways, ", or "))};
}

std::string_view who_has_to_fix(const Person& caller) {
  return caller.name.empty() ? "The user has to fix that first."
                             : "If that lasts, the user has to tell whoever runs the gateway.";
}

Refusal unanswered_at_gateway(const Call& call, const Decision& decision, std::string_view why,
                              std::string_view page, const std::string& project) {
  const Approvers& approvers = decision.effects.front().approvers;
  std::string text =
      format("toolgate refused {}. It needs approval: {}. But {}.", call.identity.text(),
             describe_effect(decision.deciding(), project), why);
  if (!page.empty()) {
    text += format("\nWithin an hour, {} can approve it at {} (then repeat the same call).",
                   approvers.empty() ? "the user" : visible(describe_approvers(approvers)), page);
  }
  return {std::move(text)};
}

}  // namespace toolgate::gate
