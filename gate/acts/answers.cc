#include "gate/acts/answers.h"

#include <algorithm>
#include <span>

#include "base/os/files.h"
#include "ruleset/engine/act_judge.h"
#include "ruleset/engine/path_judge.h"

namespace toolgate::gate {
namespace {

constexpr std::chrono::seconds longest_pause{2};
constexpr std::ptrdiff_t most_denials_named = 20;  // Of one burst.

// The line may have it behind a runner such as `npx`, and may end in words that were not known.
bool starts_approved(const JudgedEffect& act, const JudgedEffect& judged) {
  const std::span<const std::string> given = std::span(act.words).subspan(1);
  for (std::span<const std::string> rest = judged.words; !rest.empty(); rest = rest.subspan(1)) {
    if (base_name(rest.front()) != act.words.front()) continue;
    const auto [known, actual] = std::ranges::mismatch(rest.subspan(1), given);
    if (known == rest.end() &&
        (judged.has_more_words ? act.cause == judged.cause : actual == given.end()))
      return true;
  }
  return false;
}

bool is_on_the_way(const sandbox::Objection& act, const std::string& path) {
  const std::string& made = act.effect.target;
  if (!act.is_new) return false;
  if (act.is_folder && is_within(path, made)) return true;
  return !act.effect.rule.is_built_in() && !act.is_folder &&
         parent_path(made) == parent_path(path) &&
         (act.is_temporary || std::ranges::count(sandbox::principals_of(made), path) > 0);
}

}  // namespace

bool carries_out(const sandbox::Objection& act, const JudgedEffect& judged) {
  const JudgedEffect& effect = act.effect;
  if (effect.kind == EffectKind::exec)
    return effect.verdict == Verdict::ask && judged.kind == EffectKind::exec &&
           starts_approved(effect, judged);
  if (!is_path(judged.kind) || !judged.target.starts_with('/') || judged.is_guess ||
      judged.is_private)
    return false;
  const std::string path =
      base_name(judged.target) == folder_contents ? parent_path(judged.target) : judged.target;
  // Whatever deletes a file has also been judged as writing it.
  const bool has_same_kind =
      effect.kind == judged.kind ||
      (effect.kind == EffectKind::write && judged.kind == EffectKind::remove && !act.is_new);
  const bool has_same_rule =
      effect.is_by_default() || (effect.verdict == Verdict::ask && effect.cause == judged.cause);
  if (judged.kind == EffectKind::write && effect.kind == EffectKind::write &&
      is_on_the_way(act, path))
    return has_same_rule || (effect.verdict == Verdict::ask && judged.rule.is_built_in());
  // Some programs replace a file by removing it first.
  const bool is_replaced = effect.kind == EffectKind::remove && judged.kind == EffectKind::write &&
                           effect.target == path && effect.rule.is_built_in();
  return (has_same_kind || is_replaced) && has_same_rule && effect.verdict == Verdict::ask &&
         judged.verdict == Verdict::ask && is_within(effect.target, path);
}

// What may run later is approved file by file, unless it is only removed.
bool are_alike(const JudgedEffect& first, const JudgedEffect& next) {
  if (first.kind != next.kind || first.verdict != next.verdict ||
      first.rule.is_built_in() != next.rule.is_built_in() ||
      (first.cause == unkept_cause) != (next.cause == unkept_cause))
    return false;
  if (first.kind == EffectKind::exec)
    return first.target == next.target && first.words == next.words;
  if (!first.rule.is_built_in() || first.verdict == Verdict::deny) return first.cause == next.cause;
  return first.kind == EffectKind::remove || is_within(next.target, first.target);
}

void Bursts::add(const JudgedEffect& effect, Answer answer, Time now) {
  const auto is_covered = [&](const Burst& burst) {
    return burst.answer == answer && are_alike(burst.effect, effect);
  };
  if (answer == Answer::denied || std::ranges::none_of(bursts_, is_covered))
    bursts_.push_back({effect, answer, now});
}

std::optional<bool> Bursts::answer_to(const sandbox::Objection& act, Time now) {
  std::erase_if(bursts_, [&](const Burst& burst) { return now - burst.last > longest_pause; });
  std::optional<bool> answer;
  std::ptrdiff_t denials = 0;
  for (Burst& burst : bursts_) {
    const JudgedEffect& first = burst.effect;
    // A protected file's new text is shown each time. A default is widest, so it stays in its
    // folder.
    const bool is_unseen = first.rule.is_built_in() && act.after &&
                           burst.answer == Answer::allowed && first.target == act.effect.target;
    const bool is_elsewhere = first.rule.is_unspoken() && burst.answer == Answer::allowed &&
                              !is_within(act.effect.target, parent_path(first.target)) &&
                              !is_within(act.effect.target, git_folder_around(first.target));
    if (!are_alike(first, act.effect) || is_unseen || is_elsewhere) continue;
    burst.last = now;
    if (burst.answer != Answer::denied || first.target == act.effect.target ||
        ++denials == most_denials_named)
      answer = burst.answer == Answer::allowed;
  }
  return answer;
}

void Bursts::prolong(Time since, Time now) {
  for (Burst& burst : bursts_) {
    if (since - burst.last <= longest_pause) burst.last = now;
  }
}

}  // namespace toolgate::gate
