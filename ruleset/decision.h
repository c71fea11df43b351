// What the policy says about a call: a verdict for each effect, and the strictest of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/named.h"
#include "identity/person.h"

namespace toolgate::inline ruleset {

// In order of strictness.
enum class Verdict : std::uint8_t { allow, ask, deny };

// Each kind is judged in the policy's section of that name.
enum class EffectKind : std::uint8_t { tool, read, write, remove, net, exec, push };
inline constexpr std::size_t effect_kind_count = 7;

inline bool is_path(EffectKind kind) {
  return kind == EffectKind::read || kind == EffectKind::write || kind == EffectKind::remove;
}

std::string_view name_of(Verdict verdict);
std::string_view name_of(EffectKind kind);     // "tool", "read", "write", "delete", and so on.
std::string_view section_of(EffectKind kind);  // The same, but "tools".
std::optional<EffectKind> effect_kind_named(std::string_view name);

// The rule that a verdict comes from.
struct RuleRef {
  enum class Kind : std::uint8_t { built_in_default, built_in_rule, written };

  Kind kind = Kind::built_in_default;
  std::string file;
  std::uint32_t line = 0;

  bool is_built_in() const { return kind == Kind::built_in_rule; }
  bool is_unspoken() const { return kind == Kind::built_in_default; }
  std::string text() const;  // "file:line", "built-in" or "default".
  bool operator==(const RuleRef&) const = default;
};

inline const RuleRef built_in_rule{RuleRef::Kind::built_in_rule};

// What a verdict goes by: the call alone, or what the gate knows besides. Each of the others is an
// effect of the kind `tool`.
enum class Ground : std::uint8_t { call, flow, limit, secret };
inline constexpr Names<Ground, 4> ground_names{"call", "flow", "limit", "secret"};

struct JudgedEffect {
  EffectKind kind = EffectKind::tool;
  std::string target;  // The identity, resolved path, host:port or request, command or branch.
  Verdict verdict = Verdict::deny;
  RuleRef rule;
  std::string reason;  // The rule's own, or a phrase such as `matches read.deny ".env"`.
  // What asked, in a form that survives edits elsewhere in the file: the pattern of each rule that
  // asks, with the conditions of a [[rule]]. Empty for a default.
  std::string cause;
  bool names_host = false;       // One of those rules is for this very host, and has no wildcard.
  bool names_no_folder = false;  // Each of those rules goes by a name alone, wherever that is.
  bool rememberable = true;      // Whether a grant may answer this ask.
  bool is_guess = false;         // Only an argument's name suggests it.

  bool is_inspected = false;   // For a host: rules speak of single requests to it.
  bool is_unreadable = false;  // For a write: a rule denies reading the file.
  bool opens_folder = false;   // A command gets all that is below it, and so does a grant.
  bool is_private = false;     // It stays within the sandbox, so nothing is opened for it.
  // For what comes of a command line: the part that has this effect, as it is written there.
  std::string part;
  // For a command: the pattern of `exec.allow` that a grant stands for. For a push: the branch.
  std::string prefix;
  // For a command that asks: its words, up to the first that is computed.
  std::vector<std::string> words;
  bool has_more_words = false;
  Ground ground = Ground::call;
  Approvers approvers;

  bool is_caused_by(std::string_view pattern) const;
  bool is_by_default() const { return cause.empty() && !rule.is_built_in(); }
};

inline bool changes_path(const JudgedEffect& effect) {
  return is_path(effect.kind) && effect.kind != EffectKind::read && effect.target.starts_with('/');
}

inline bool reaches_out(const JudgedEffect& effect) {
  return (effect.kind == EffectKind::net || effect.kind == EffectKind::push) && !effect.is_private;
}

// The target of the exec effect by which a command asks to run with no sandbox.
inline constexpr std::string_view outside_sandbox = "(outside the sandbox)";

// How that of the one ends by which it asks for the real values of denied dotenv files.
inline constexpr std::string_view with_real_dotenv =
    " (with the real values of denied dotenv files)";

// A verdict that no file speaks for, and that no grant answers.
JudgedEffect built_in_effect(EffectKind kind, std::string target, Verdict verdict,
                             std::string reason);

// The refusal of what would take a known secret there.
JudgedEffect straying_secret(std::string target);

// For what the gate cannot pin down: leaves a deny alone, and makes all else ask every time.
void raise_to_ask(JudgedEffect& effect, std::string_view reason);

// For an ask about what turns out to be the sandbox's own.
void keep_private(JudgedEffect& effect, std::string reason);

struct Decision {
  Verdict verdict = Verdict::deny;
  std::vector<JudgedEffect> effects;     // Using the tool comes first.
  std::optional<std::string> arguments;  // To forward instead, if a preset made a path absolute.

  // The first effect with the call's verdict, one with another ground than the call before all. For
  // an allowed call, the last.
  const JudgedEffect& deciding() const;
  void add(JudgedEffect effect);
};

}  // namespace toolgate::inline ruleset
