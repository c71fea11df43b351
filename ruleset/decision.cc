#include "ruleset/decision.h"

#include <algorithm>
#include <array>
#include <utility>

namespace toolgate::inline ruleset {
namespace {

constexpr std::array<std::string_view, 3> verdict_names{"allow", "ask", "deny"};
constexpr std::array<std::string_view, effect_kind_count> kind_names{
    "tool", "read", "write", "delete", "net", "exec", "push"};

}  // namespace

std::string_view name_of(Verdict verdict) {
  return verdict_names.at(std::to_underlying(verdict));
}

std::string_view name_of(EffectKind kind) {
  return kind_names.at(std::to_underlying(kind));
}

std::string_view section_of(EffectKind kind) {
  return kind == EffectKind::tool ? "tools" : name_of(kind);
}

std::optional<EffectKind> effect_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kind_names, name);
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<EffectKind>(found - kind_names.begin());
}

std::string RuleRef::text() const {
  if (kind == Kind::written) return line == 0 ? file : file + ':' + std::to_string(line);
  return is_built_in() ? "built-in" : "default";
}

bool JudgedEffect::is_caused_by(std::string_view pattern) const {
  return (", " + cause + ", ").contains(", " + std::string(pattern) + ", ");
}

JudgedEffect built_in_effect(EffectKind kind, std::string target, Verdict verdict,
                             std::string reason) {
  return {.kind = kind,
          .target = std::move(target),
          .verdict = verdict,
          .rule = built_in_rule,
          .reason = std::move(reason),
          .rememberable = verdict == Verdict::allow};
}

JudgedEffect straying_secret(std::string target) {
  JudgedEffect effect = built_in_effect(
      EffectKind::tool, std::move(target), Verdict::deny,
      "it carries the value of a secret variable, a dotenv file or a login; a host gets "
      "one through [[credentials]], and a server through its `env` or `headers`");
  effect.ground = Ground::secret;
  return effect;
}

void raise_to_ask(JudgedEffect& effect, std::string_view reason) {
  if (effect.verdict == Verdict::deny) return;
  effect =
      built_in_effect(effect.kind, std::move(effect.target), Verdict::ask, std::string(reason));
}

void keep_private(JudgedEffect& effect, std::string reason) {
  effect =
      built_in_effect(effect.kind, std::move(effect.target), Verdict::allow, std::move(reason));
  effect.is_private = true;
}

const JudgedEffect& Decision::deciding() const {
  if (verdict == Verdict::allow) return effects.back();
  auto found = std::ranges::find_if(effects, [this](const JudgedEffect& effect) {
    return effect.verdict == verdict && effect.ground != Ground::call;
  });
  if (found == effects.end()) found = std::ranges::find(effects, verdict, &JudgedEffect::verdict);
  return found == effects.end() ? effects.back() : *found;
}

void Decision::add(JudgedEffect effect) {
  verdict = std::max(verdict, effect.verdict);
  effects.push_back(std::move(effect));
}

}  // namespace toolgate::inline ruleset
