#include "ruleset/engine/act_judge.h"

#include "base/os/files.h"
#include "ruleset/engine/guards.h"
#include "ruleset/shell/destructive_forms.h"
#include "ruleset/shell/prefix.h"
#include "ruleset/shell/programs.h"

namespace toolgate::inline ruleset {

Result<> judge_act(const CallContext& context, Actor actor, Json arguments,
                   std::vector<JudgedEffect>& effects) {
  for (const EffectKind kind : {EffectKind::remove, EffectKind::write, EffectKind::read}) {
    for (const Json entry : arguments[name_of(kind)].elements()) {
      std::string path = entry.text();
      if (!path.starts_with('/')) return fail("a path is not absolute");
      const bool is_folder = path.size() > 1 && path.ends_with('/');
      if (is_folder) path.pop_back();
      JudgedEffect& effect = effects.emplace_back(context.rules.judge_path(
          kind, {.resolved = path, .kind = is_folder ? FileKind::folder : FileKind::file}, actor));
      if (arguments["checkout"].boolean() == true) ask_about_policy_text(effect, context.places);
      if (arguments["worktree"].boolean() == true) ask_about_other_policy(effect, context.places);
      if (const std::string git = git_folder_around(path);
          effect.rule.is_unspoken() && !git.empty()) {
        effect.target = git;
        effect.opens_folder = true;
      }
    }
  }
  for (const Json path : arguments["unkept"].elements())
    effects.push_back(unkept_change(path.text()));
  const std::vector<std::string> words = arguments["run"].texts();
  actor.folder = arguments["cwd"].text();
  if (!words.empty()) effects.push_back(judge_started_program(context, actor, words));
  if (effects.empty()) return fail("it names no act");
  return {};
}

std::string git_folder_around(const std::string& path) {
  constexpr std::string_view name = "/.git";
  const std::size_t start = path.find("/.git/");
  return start == std::string::npos ? "" : path.substr(0, start + name.size());
}

JudgedEffect unkept_change(std::string path) {
  return {.kind = EffectKind::write,
          .target = std::move(path),
          .verdict = Verdict::ask,
          .rule = built_in_rule,
          .reason = "what it replaces cannot be kept for undo",
          .cause = std::string(unkept_cause),
          .rememberable = false};
}

JudgedEffect judge_started_program(const CallContext& context, const Actor& actor,
                                   const std::vector<std::string>& words) {
  CommandUse command{.kind = ProgramKind::needs_no_rule, .folder = actor.folder};
  for (const std::string& word : words) command.words.push_back({word});
  command.shortened = without_harmless_options(command.words);
  JudgedEffect effect = context.rules.judge_command(command, actor);
  // The guards are on the gate's own commands, which find no state to change in a sandbox.
  if (effect.rule.is_built_in() && !effect.cause.empty()) effect.verdict = Verdict::allow;
  if (effect.verdict != Verdict::ask || !effect.rememberable) return effect;

  // An answer covers what it would if the same words stood in a line.
  const std::string_view name = base_name(words.front());
  const bool is_known = find_file_command(name) != nullptr || find_wrapper(name) != nullptr;
  command.kind = is_known ? ProgramKind::known : ProgramKind::unknown;
  command.is_destructive =
      (!is_known || name == "curl") &&
      is_destructive(without_runners(command.words), context.files, actor.folder);
  effect.prefix = grant_prefix(command);
  effect.rememberable = !effect.prefix.empty();
  return effect;
}

}  // namespace toolgate::inline ruleset
