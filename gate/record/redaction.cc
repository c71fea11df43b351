#include "gate/record/redaction.h"

#include <algorithm>
#include <cctype>

#include "base/credential_masks.h"
#include "base/json_scanner.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/shell/options.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_recorded_string = std::size_t{8} << 10U;
constexpr std::size_t max_recorded_value = std::size_t{64} << 10U;
constexpr std::size_t max_target_bytes = 4096;
constexpr int max_recorded_depth = max_json_depth / 2;  // The record and its readers add levels.
constexpr std::string_view rest_key = "…";

std::string left_out(std::size_t bytes) {
  return json_quote(format("[{}{}", bytes, left_out_mark));
}

std::string program_of(std::string_view command) {
  const auto* end = std::ranges::find_if(command, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) == 0 &&
           !std::string_view("-_./").contains(letter);
  });
  return std::string(command.begin(), end) + (end == command.end() ? "" : " …");
}

// A command line that is only refused stays, since it shows what was tried, unless it spells out
// the text for a denied file.
bool holds_private_text(const Decision& decision) {
  const auto has = [&](auto fits) { return std::ranges::any_of(decision.effects, fits); };
  const auto runs = [](const JudgedEffect& effect) { return effect.kind == EffectKind::exec; };
  const bool spells_text = has([&](const JudgedEffect& effect) {
    return runs(effect) && is_listed_in("cat echo printf tee", split(effect.target, ' ').front());
  });
  return has([&](const JudgedEffect& effect) {
    if (effect.is_unreadable || effect.ground == Ground::secret ||
        (runs(effect) && pipes_a_secret(effect.target)))
      return true;
    return is_path(effect.kind) && effect.verdict == Verdict::deny && !effect.cause.empty() &&
           (spells_text ? effect.kind == EffectKind::write : !has(runs));
  });
}

template <typename Show>
std::string shown_effects(const Decision& decision, Show show) {
  std::vector<std::string> effects;
  effects.reserve(decision.effects.size());
  for (const JudgedEffect& effect : decision.effects) {
    JsonObject shown;
    shown.string("kind", name_of(effect.kind))
        .string("target", cut(show(effect), max_target_bytes));
    shown.string("verdict", name_of(effect.verdict)).string("rule", effect.rule.text());
    shown.string("reason", effect.reason);
    if (effect.ground != Ground::call) shown.string("ground", ground_names[effect.ground]);
    effects.push_back(shown.take());
  }
  return json_array(effects);
}

}  // namespace

Redaction::Redaction(const Secrets& secrets, const Decision& decision, Json arguments)
    : secrets_(secrets),
      decision_(decision),
      arguments_(arguments),
      is_private_(holds_private_text(decision)) {}

std::string Redaction::effects() const {
  return shown_effects(decision_, [&](const JudgedEffect& effect) {
    if ((effect.kind == EffectKind::tool && effect.ground == Ground::call) || is_path(effect.kind))
      return secrets_.mask(effect.target);
    const bool is_cut =
        is_private_ && effect.kind == EffectKind::exec && effect.target != outside_sandbox;
    return mask(is_cut ? program_of(effect.target) : effect.target);
  });
}

// Its first line only: the rest is advice, which may quote the arguments.
std::string Redaction::detail(std::string_view text) const {
  std::string line(text.substr(0, text.find('\n')));
  for (const JudgedEffect& effect : decision_.effects) {
    if (!is_private_ || effect.kind != EffectKind::exec || effect.target.empty()) continue;
    line = replace_all(line, visible(cut(effect.target, 1000)), program_of(effect.target));
  }
  return mask(line);
}

std::string Redaction::mask(std::string_view text) const {
  return mask_credentials(secrets_.mask(text));
}

bool Redaction::names_a_path(std::string_view text) const {
  return !text.contains('\n') && std::ranges::any_of(decision_.effects, [&](const auto& effect) {
    const std::string_view name = base_name(effect.target);
    const std::size_t space = text.find(' ');
    return is_path(effect.kind) && base_name(text) == name &&
           (space == std::string_view::npos || effect.target.ends_with(text.substr(space)));
  });
}

std::string Redaction::redact_scalar(Json value) const {
  const std::string_view raw = value.raw();
  if (raw.size() > max_recorded_string) return left_out(raw.size());
  if (value.type() != Json::Type::string) return std::string(raw);
  const auto text = value.string();
  if (is_private_ && !(text && names_a_path(*text))) return left_out(raw.size());
  // One with a lone surrogate cannot be decoded, and so not be masked in part.
  if (!text) return mask(raw) == raw ? std::string(raw) : json_quote(mask_mark);
  const std::string kept = mask(*text);
  return kept == *text ? std::string(raw) : json_quote(kept);
}

std::string Redaction::redact(Json value, int depth) const {
  const std::string_view raw = value.raw();
  if (!value.is_object() && !value.is_array()) return redact_scalar(value);
  if (depth == max_recorded_depth) return left_out(raw.size());
  JsonObject members;
  std::vector<std::string> elements;
  JsonCursor cursor(raw);
  std::size_t bytes = 0;
  std::size_t place = 1;
  for (JsonRange child; cursor.next(child); ++place) {
    std::string key = Json::trusted(child.key).text();
    std::string kept =
        is_secret_name(key) ? json_quote(mask_mark) : redact(Json::trusted(child.value), depth + 1);
    key = secrets_.mask(key);
    if (key.contains(mask_mark) || key.starts_with(rest_key)) key = numbered_key(key, place);
    bytes += key.size() + kept.size() + 1;
    const bool is_full = bytes > max_recorded_value;
    if (is_full) kept = left_out(static_cast<std::size_t>(raw.end() - child.value.begin()));
    if (value.is_object()) {
      members.raw(is_full ? rest_key : std::string_view(key), kept);
    } else {
      elements.push_back(std::move(kept));
    }
    if (is_full) break;
  }
  return value.is_object() ? members.take() : json_array(elements);
}

std::string effects_json(const Decision& decision, const Secrets& secrets) {
  return shown_effects(decision,
                       [&](const JudgedEffect& effect) { return secrets.mask(effect.target); });
}

}  // namespace toolgate::gate
