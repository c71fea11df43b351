#include "cli/history/rule_choice.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/shell/prefix.h"
#include "ruleset/syntax/glob.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::cli {
namespace {

std::unexpected<Error> would_allow_denied() {
  return fail("a rule for it would also cover a call that was denied");
}

std::string first_word_of(const std::string& command) {
  return command.substr(0, command.find(' '));
}

// Such as a commit's, which no later command will have again.
bool holds_message(const std::string& command) {
  static constexpr std::string_view programs[] = {"git", "gh", "hg", "jj", "svn", "glab"};
  static constexpr std::string_view options[] = {"--message", "--title", "--body", "--notes"};
  const auto takes_message = [](std::string_view word) {
    const bool is_short = word.starts_with('-') && !word.starts_with("--");
    return is_short ? word.ends_with('m')
                    : std::ranges::count(options, word.substr(0, word.find('='))) > 0;
  };
  const std::string unquoted = replace_all(command, "'", "");
  return std::ranges::count(programs, first_word_of(command)) > 0 &&
         std::ranges::any_of(split(unquoted, ' '), takes_message);
}

}  // namespace

RulePlace place_for(const PastCall& call, const JudgedEffect& effect) {
  const bool server_has_section = is_path(effect.kind) || effect.kind == EffectKind::net;
  // What was approved for one person is opened for no other.
  const bool is_anybodys = call.person.name.empty();
  const std::string server = server_has_section && is_anybodys ? call.server() : "";
  return {.agent = server.empty() && is_anybodys ? call.agent : "",
          .server = server,
          .kind = effect.kind,
          .is_env = effect.prefix.ends_with('=') && !effect.prefix.contains(' '),
          .user = call.person.name};
}

RuleChoice::RuleChoice(std::string project, std::string home)
    : project_(std::move(project)), home_(std::move(home)) {}

void RuleChoice::note_approved(const PastCall& call, const JudgedEffect& effect) {
  const RulePlace place = place_for(call, effect);
  const bool is_new = approved_.emplace(place, effect.target).second;
  if (is_new && is_path(effect.kind) && effect.cause.empty() && effect.rememberable)
    ++files_in_[{place, parent_path(effect.target)}];
}

// A denial speaks against what is new in the call, and not against the tool or the `npm test` that
// it shares with approved ones. If nothing is new, it speaks against all that the call does.
void RuleChoice::note_denied(const PastCall& call, const std::vector<JudgedEffect>& held) {
  const auto is_new = [&](const JudgedEffect& effect) {
    return !approved_.contains({place_for(call, effect), effect.target});
  };
  const auto is_deed = [](const JudgedEffect& effect) { return effect.kind != EffectKind::tool; };
  const auto is_denied = [](const JudgedEffect& effect) { return effect.verdict == Verdict::deny; };
  const bool has_new = std::ranges::any_of(
      held, [&](const JudgedEffect& effect) { return is_new(effect) || is_denied(effect); });
  const bool has_deed = std::ranges::any_of(held, is_deed);
  for (const JudgedEffect& effect : held) {
    if (has_new ? !is_new(effect) && !is_denied(effect) : has_deed && !is_deed(effect)) continue;
    for (const RulePlace& place :
         {RulePlace{.kind = effect.kind}, RulePlace{.kind = effect.kind, .user = call.person.name},
          RulePlace{.agent = call.agent, .kind = effect.kind},
          RulePlace{.server = call.server(), .kind = effect.kind}}) {
      denied_.emplace(place, effect.target);
      // Its prefix leaves out the options that `allow` passes over, as in `git -C dir push`.
      if (!effect.prefix.empty()) denied_.emplace(place, effect.prefix + ' ');
    }
  }
}

void RuleChoice::note_each_denied(const PastCall& call, const std::vector<JudgedEffect>& held) {
  for (JudgedEffect effect : held) {
    effect.verdict = Verdict::deny;
    note_denied(call, {effect});
    // A record does not say which subcommand follows the options.
    const std::string program = first_word_of(effect.target);
    if (effect.kind == EffectKind::exec && effect.prefix.empty() &&
        effect.target.starts_with(program + " -"))
      programs_with_no_prefix_.insert(program);
    denied_unknown_variable_ |=
        effect.kind == EffectKind::exec && effect.rule.is_built_in() && effect.target.contains('=');
  }
}

void RuleChoice::rule_out(EffectKind kind, const std::string& pattern) {
  ruled_out_.emplace(kind, pattern);
}

// Whether the target was denied or, with a separator, anything that goes on from it.
bool RuleChoice::covers_denied(const RulePlace& place, const std::string& target,
                               char separator) const {
  const RulePlace checked = place.list == Verdict::allow ? place : RulePlace{.kind = place.kind};
  if (denied_.contains({checked, target})) return true;
  if (separator == '\0') return false;
  const std::string start = target + separator;
  const auto next = denied_.lower_bound({checked, start});
  return next != denied_.end() && next->first == checked && next->second.starts_with(start);
}

bool RuleChoice::is_usable(EffectKind kind, const std::string& pattern) const {
  // TOML can spell nothing but UTF-8.
  for (std::string_view rest = pattern; !rest.empty(); rest.remove_prefix(utf8_length(rest))) {
    if (utf8_length(rest) == 0) return false;
  }
  const auto parsed = parse_pattern(kind, pattern);
  const auto is_literal = [&](const Step& step) { return step.kind == Step::Kind::name; };
  return parsed && !parsed->negated && std::ranges::all_of(parsed->steps, is_literal) &&
         !ruled_out_.contains({kind, pattern});
}

bool RuleChoice::is_too_wide(const std::string& path) const {
  return parent_path(path) == "/" || is_within(home_, path) ||
         (is_within(project_, path) && path != project_);
}

std::string RuleChoice::path_pattern_of(const std::string& path) const {
  std::string pattern = !is_within(path, project_) && is_within(path, home_)
                            ? "~/" + escape_glob(relative_path(path, home_))
                            : pattern_for_path(path, project_);
  // Bare, these are refused as habits from shells.
  pattern = replace_all(pattern, "{", "\\{");
  if (pattern.ends_with(' ')) pattern.insert(pattern.size() - 1, "\\");
  return pattern;
}

Result<std::string> RuleChoice::pattern_for_file(const RulePlace& place,
                                                 const JudgedEffect& effect) const {
  const std::string& path = effect.target;
  if (is_too_wide(path)) return fail("a rule for it would open all that is below it");
  if (covers_denied(place, path, '/')) return would_allow_denied();
  std::string pattern = path_pattern_of(path);
  if (!is_usable(place.kind, pattern)) return fail("no pattern stands for just that");

  // An `ask` rule was meant, so nothing is lifted from it that was not approved.
  if (place.list == Verdict::ask) return pattern;
  for (std::string folder = parent_path(path);
       !is_too_wide(folder) && !covers_denied(place, folder, '/'); folder = parent_path(folder)) {
    const auto files = files_in_.find({place, folder});
    const bool may_widen =
        is_within(folder, project_) ? folder != project_ : place.kind == EffectKind::read;
    if (approved_.contains({place, folder}) ||
        (may_widen && files != files_in_.end() && files->second >= files_for_a_folder)) {
      if (std::string wider = path_pattern_of(folder); is_usable(place.kind, wider))
        pattern = std::move(wider);
    }
  }
  return pattern;
}

Result<std::string> RuleChoice::pattern_for_command(const RulePlace& place,
                                                    const JudgedEffect& effect) const {
  const bool prefix_is_exact = effect.prefix.ends_with(" $");
  if (!prefix_is_exact && !programs_with_no_prefix_.contains(first_word_of(effect.prefix)) &&
      effect.cause.empty() && !admits_destructive_forms(effect.prefix) &&
      !covers_denied(place, effect.prefix, ' ') && is_usable(place.kind, effect.prefix))
    return effect.prefix;
  if (covers_denied(place, effect.target, '\0')) return would_allow_denied();
  if (holds_message(effect.target)) {
    return fail(
        "a rule for just these words would hold their message, and one for the command "
        "would allow its other forms too; an `always` answer covers the harmless ones");
  }
  std::string exact = prefix_is_exact ? effect.prefix : effect.target + " $";
  if (!is_usable(place.kind, exact)) return fail("no pattern stands for just that");
  return exact;
}

Result<std::string> RuleChoice::pattern_for(const RulePlace& place,
                                            const JudgedEffect& effect) const {
  if (is_path(effect.kind)) return pattern_for_file(place, effect);
  if (place.is_env) {
    if (denied_unknown_variable_ ||
        covers_denied({.agent = place.agent, .kind = place.kind, .user = place.user}, effect.prefix,
                      ' '))
      return would_allow_denied();
    return effect.prefix.substr(0, effect.prefix.size() - 1);
  }
  if (effect.kind == EffectKind::exec) return pattern_for_command(place, effect);
  if (effect.kind == EffectKind::push) return fail("a rule for it would hold for every remote");
  if (covers_denied(place, effect.target, '\0') || !is_usable(place.kind, effect.target))
    return would_allow_denied();
  return effect.target;
}

}  // namespace toolgate::cli
