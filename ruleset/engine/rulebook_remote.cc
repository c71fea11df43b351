// The rulebook's verdicts on what leaves the machine: hosts, requests to them, and pushes.
#include <algorithm>
#include <set>

#include "base/net/address.h"
#include "base/net/request_path.h"
#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/weighing.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::uint16_t web_ports[] = {80, 443};
constexpr std::size_t max_request_shown = 2000;

std::set<std::string> spellings_of(const std::string& host) {
  std::set<std::string> spellings{host};
  if (locality_of(host) != Locality::loopback) return spellings;
  spellings.insert("localhost");
  if (!is_address(host)) spellings.insert({"127.0.0.1", "[::1]"});
  return spellings;
}

}  // namespace

void Rulebook::index_host(RuleId id) {
  const std::span<const Step> steps = pool_[id].pattern->steps;
  const auto host = hosts_.extend(PatternIndex::root, steps.first(steps.size() - 1));
  const bool names_port = steps.back().kind == Step::Kind::name;
  if (names_port || !pool_[id].grants()) {
    hosts_.attach(hosts_.extend(host, steps.last(1)), id);
    return;
  }
  for (const std::uint16_t port : web_ports) {
    hosts_.attach(hosts_.extend(host, Step::Kind::name, port_name(port)), id);
  }
}

Rulebook::HostRules Rulebook::rules_on(const Endpoint& endpoint, Reach reach,
                                       const Actor& actor) const {
  HostRules found{.is_guarded =
                      reach == Reach::dialled && locality_of(endpoint.host) != Locality::is_public};
  const std::string port = port_name(endpoint.port);
  for (const std::string& host :
       found.is_guarded ? spellings_of(endpoint.host) : std::set{endpoint.host}) {
    std::vector<PatternIndex::Hit> hits;
    hosts_.match(names_of({host, endpoint.port}, port), hits);
    std::set<const PooledList*> lifted;
    std::set<const PooledList*> lifted_for_some;
    for (const PatternIndex::Hit hit : hits) {
      const Rule& rule = pool_[hit.value];
      if (rule.pattern->negated)
        (rule.pattern->request ? lifted_for_some : lifted).insert(rule.list);
    }
    for (const PatternIndex::Hit hit : hits) {
      const Rule& rule = pool_[hit.value];
      const bool counts = !found.is_guarded ||
                          rule.pattern->steps.front().kind != Step::Kind::any_depth ||
                          (host == endpoint.host && !rule.grants());
      if (!counts || lifted.contains(rule.list) || !rule.holds_for(EffectKind::net, actor.server))
        continue;
      const bool depends = rule.pattern->request || lifted_for_some.contains(rule.list);
      (depends ? found.on_requests : found.on_host).push_back(hit.value);
    }
  }
  pool_.apply_negations(found.on_host);
  return found;
}

Rulebook::Finding Rulebook::default_on(const HostRules& rules, View view,
                                       const Actor& actor) const {
  const Finding usual = default_for(view, EffectKind::net, actor, Verdict::ask);
  return !rules.is_guarded || usual.verdict == Verdict::deny ? usual : Finding();
}

// Then the default is for each request that no rule names, and the connection needs no answer.
bool Rulebook::leaves_default_to_requests(const HostRules& rules, const Actor& actor) const {
  if (rules.on_requests.empty()) return false;
  const Finding finding =
      weigh(rules.on_host, [&](View view) { return default_on(rules, view, actor); });
  return finding.rule == nullptr && std::ranges::any_of(rules.on_requests, [&](RuleId id) {
           const Rule& rule = pool_[id];
           return !rule.pattern->negated && rule.list->trust != Trust::untrusted &&
                  rule.verdict() < finding.verdict;
         });
}

JudgedEffect Rulebook::judge_host(const Endpoint& endpoint, Reach reach, const Actor& actor) const {
  const HostRules rules = rules_on(endpoint, reach, actor);
  JudgedEffect effect =
      explain(EffectKind::net, endpoint.text(),
              weigh(rules.on_host, [&](View view) { return default_on(rules, view, actor); }),
              rules.on_host);
  if (effect.rule.is_unspoken() && rules.is_guarded)
    effect.reason = "it is not a public address, and no rule names it";
  if (leaves_default_to_requests(rules, actor))
    effect = built_in_effect(EffectKind::net, endpoint.text(), Verdict::allow,
                             "each request to it is judged");
  effect.is_inspected = !rules.on_requests.empty();
  return tightened_in(actor.folder, std::move(effect), [&](const Rulebook& there) {
    return there.judge_host(endpoint, reach, actor);
  });
}

JudgedEffect Rulebook::judge_request(const Endpoint& endpoint, const WebRequest& request,
                                     Reach reach, const Actor& actor) const {
  const std::string target =
      cut(format("{} {}{}", request.method.empty() ? "(any method)" : request.method,
                 endpoint.text(), request.path),
          max_request_shown);
  const HostRules rules = rules_on(endpoint, reach, actor);
  std::vector<RuleId> matches;
  const Rule* possible = nullptr;
  for (const RuleId id : rules.on_requests) {
    const Rule& rule = pool_[id];
    const RequestPattern* wanted = rule.pattern->request.get();
    if (wanted != nullptr && !wanted->path.empty() && !request.path.empty()) {
      if (const auto readings = readings_of_path(request.path); !readings)
        return built_in_effect(EffectKind::net, target, Verdict::deny,
                               "its path is refused: " + readings.error().message);
    }
    const auto fit = wanted == nullptr ? true : fits(*wanted, request, rule.loosens());
    if (fit == true) matches.push_back(id);
    if (!fit && !rule.loosens()) possible = &rule;
  }
  pool_.apply_negations(matches);
  const bool has_default = leaves_default_to_requests(rules, actor);
  const Finding finding = weigh(matches, [&](View view) {
    return has_default ? default_on(rules, view, actor) : Finding{Verdict::allow};
  });
  JudgedEffect effect = explain(EffectKind::net, target, finding, matches);
  if (effect.rule.is_unspoken() && !has_default) effect.reason = "its host was judged";
  if (possible != nullptr && effect.verdict != Verdict::deny) {
    raise_to_ask(effect, format(R"(it might be "{}", from net.{})", possible->pattern->text,
                                name_of(possible->verdict())));
    effect.rule = possible->origin();
  }
  return effect;
}

JudgedEffect Rulebook::judge_push(const std::string& branch, const std::string& remote,
                                  const Actor& actor) const {
  constexpr EffectKind kind = EffectKind::push;
  constexpr std::string_view tags = "refs/tags/";
  // A host may keep its branches as files whose names ignore case.
  const std::string folded = ascii_lower(branch.substr(branch.starts_with(tags) ? tags.size() : 0));
  std::vector<RuleId> matches;
  std::ranges::copy_if(branches_, std::back_inserter(matches), [&](RuleId id) {
    const std::string& glob = pool_[id].pattern->steps.front().text;
    return glob_matches(glob, branch) ||
           (!pool_[id].loosens() && glob_matches(ascii_lower(glob), folded));
  });
  pool_.apply_negations(matches);
  const Finding finding =
      weigh(matches, [&](View view) { return default_for(view, kind, actor, Verdict::ask); });
  JudgedEffect effect = explain(kind, format("{} to {}", branch, remote), finding, matches);
  effect.prefix = branch;
  return effect;
}

// A policy that has `push.default` is spared a second prompt, which could show only the words.
bool Rulebook::is_judged_as_push(const CommandUse& command, const Actor& actor) const {
  const ShellArguments words = command.words;
  if (!actor.hold.is_supervised || !places_.git.has_hosted_remote || words.size() < 2 ||
      base_name(words[0].text) != "git" ||
      !default_for(View::trusted, EffectKind::push, actor, Verdict::ask).by_default.written)
    return false;
  // As git starts it for a push over HTTP.
  if (words.size() > 2 && words[1].is("send-pack") && words[2].is("--stateless-rpc")) return true;
  if (!words[1].is("push")) return false;
  const auto remote = std::ranges::find_if_not(words.subspan(2), &ShellArgument::may_be_option);
  const std::string name = remote == words.end() ? "origin" : remote->text;
  return !places_.git.remotes.contains(name) && name.find_first_of("/.:$") == std::string::npos &&
         is_within(command.folder, places_.project);
}

}  // namespace toolgate::inline ruleset
