#include "ruleset/engine/broker_judge.h"

#include <algorithm>

#include "base/text.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view brokers_calls[] = {"connect", "install", "model", "request", "push"};

Result<> judge_pushed(const Rulebook& rules, const Actor& actor, Json arguments,
                      std::vector<JudgedEffect>& effects) {
  std::set<std::string_view> discarding;
  for (const Json branch : arguments["discarding"].elements()) discarding.insert(branch.raw());
  for (const Json branch : arguments["branches"].elements()) {
    JudgedEffect& effect =
        effects.emplace_back(rules.judge_push(branch.text(), arguments["remote"].text(), actor));
    if (effect.verdict != Verdict::ask || !discarding.contains(branch.raw())) continue;
    effect.rememberable = false;
    effect.reason += "; it may discard commits there";
  }
  if (effects.empty()) return fail("it names no branch");
  return {};
}

// The answer to a login's use is about reading. Only a rule on that very request allows more.
JudgedEffect judge_brokered_request(const Rulebook& rules, const Endpoint& host, const Actor& actor,
                                    Json arguments) {
  const WebRequest request{arguments["method"].text(), arguments["path"].text(),
                           arguments["reads"].boolean() == true};
  JudgedEffect effect = rules.judge_request(host, request, Reach::dialled, actor);
  if (arguments["needs_no_rule"].boolean() == true && effect.is_by_default())
    return built_in_effect(EffectKind::net, effect.target, Verdict::allow,
                           "its host needs no rule");
  const auto login = arguments["login"].string();
  if (!login || request.only_reads || !effect.is_by_default() || effect.verdict == Verdict::deny ||
      (effect.verdict == Verdict::allow && !effect.rule.is_unspoken()))
    return effect;
  effect.verdict = Verdict::ask;
  effect.reason = format("it may change something as you, by {}'s login", *login);
  // One path stands for every mutation.
  if (request.path.ends_with("/graphql")) effect.rememberable = false;
  return effect;
}

}  // namespace

bool is_brokers_call(const Identity& identity) {
  return identity.source() == Source::host && identity.origin().empty() &&
         std::ranges::count(brokers_calls, identity.name()) > 0;
}

Result<> judge_brokers_call(const Rulebook& rules, const Identity& identity, const Actor& actor,
                            Json arguments, std::vector<JudgedEffect>& effects) {
  const std::string& name = identity.name();
  if (name == "push") return judge_pushed(rules, actor, arguments, effects);
  const auto host =
      parse_endpoint(format("{}:{}", arguments["host"].text(), arguments["port"].raw()));
  TOOLGATE_CHECK(host);
  if (arguments["carries_secret"].boolean() == true) {
    effects.push_back(straying_secret(host->text()));
    return {};
  }
  if (name == "request") {
    effects.push_back(judge_brokered_request(rules, *host, actor, arguments));
    return {};
  }
  JudgedEffect& effect = effects.emplace_back(rules.judge_host(*host, Reach::dialled, actor));
  if (name != "connect" && (effect.verdict != Verdict::deny || effect.cause.empty())) {
    const bool is_inspected = effect.is_inspected;
    effect = built_in_effect(
        EffectKind::net, host->text(), Verdict::allow,
        name == "install" ? "it is in the server's install_net" : "it is in the agent's preset");
    effect.is_inspected = is_inspected;
  }
  if (const auto login = arguments["login"].string()) {
    effects.push_back(built_in_effect(EffectKind::net, format("GET {} as you", host->text()),
                                      Verdict::ask,
                                      format("it would read with {}'s login", *login)));
    effects.back().rememberable = true;
  }
  return {};
}

}  // namespace toolgate::inline ruleset
