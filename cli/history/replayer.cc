#include "cli/history/replayer.h"

#include <algorithm>
#include <set>

#include "base/os/files.h"
#include "base/text.h"
#include "cli/common.h"
#include "gate/record/circumstances.h"
#include "gate/record/redaction.h"
#include "ruleset/syntax/policy_file.h"
#include "state/workspace/live_policy.h"

namespace toolgate::cli {
namespace {

constexpr std::size_t max_kept_policies = 64;

bool is_altered(std::string_view recorded) {
  return recorded.contains(mask_mark) || recorded.contains(gate::left_out_mark);
}

// Whether a rule has a condition on an argument that the record does not hold as it was.
bool tests_altered_argument(const std::vector<Layer>& layers, const PastCall& call) {
  const Json arguments = Json::trusted(call.arguments);
  const auto is_unknown = [&](const ArgumentTest& test) {
    Json value = arguments;
    for (const std::string& key : test.argument) {
      if (!value.is_object()) break;
      if (value[key].is_missing()) return !value["…"].is_missing();
      value = value[key];
    }
    return is_altered(value.raw());
  };
  const auto tests_one = [&](const RuleList& list) {
    return list.scope.takes_in(call.agent, call.person) &&
           std::ranges::any_of(list.when, is_unknown) && matches_tool(list.patterns, call.identity);
  };
  return std::ranges::any_of(layers, [&](const Layer& layer) {
    return (layer.trusted && std::ranges::any_of(layer.trusted->lists, tests_one)) ||
           (layer.untrusted && std::ranges::any_of(layer.untrusted->lists, tests_one));
  });
}

// Whether `other` lacks one of the targets of `decision`. Denials and the gate's own doubts come
// and go with the policy, so they count only with `strictly`.
bool has_further_target(const Decision& decision, const Decision& other, bool strictly) {
  std::set<std::string_view> known;
  for (const JudgedEffect& effect : other.effects) known.insert(effect.target);
  return std::ranges::any_of(decision.effects, [&](const JudgedEffect& effect) {
    return !known.contains(effect.target) &&
           (strictly || (effect.verdict != Verdict::deny && !effect.rule.is_built_in()));
  });
}

// Then nothing else of the call was looked at.
bool stops_at_tool(const Decision& decision) {
  const JudgedEffect& first = decision.effects.front();
  return first.kind == EffectKind::tool && first.verdict == Verdict::deny;
}

bool runs_commands(const Decision& decision) {
  return std::ranges::count(decision.effects, EffectKind::exec, &JudgedEffect::kind) > 0;
}

}  // namespace

Replayer::Replayer(const state::Workspace& workspace, StandIn stand_in)
    : workspace_(workspace), stand_in_(std::move(stand_in)) {}

Result<Replayer::Compiled> Replayer::compile(const PastCall& call) {
  state::Workspace then = workspace_;
  state::Project& project = then.project;
  if (!call.launch->folder.empty()) project.working_folder = call.launch->folder;
  PolicyInputs inputs{.places = then.places(),
                      .agent = call.agent,
                      .wrapped = call.launch->wrapped,
                      .person = call.person};
  // With --project, a gate may have been started anywhere.
  if (!project.root.empty() && !is_within(project.working_folder, project.root))
    project.working_folder = project.root;
  const auto sources = state::read_policy_sources(then);
  TOOLGATE_CHECK(sources);
  for (const state::PolicySource& source : *sources) {
    const state::PolicyLocation& location = source.location();
    inputs.places.policy_files.push_back(location.path);
    if (location.path == stand_in_.path) {
      inputs.layers.push_back({location.kind, location.anchor, stand_in_.file});
      continue;
    }
    auto layer = source.layer();
    TOOLGATE_CHECK(layer);
    if (auto& present = *layer) inputs.layers.push_back(std::move(*present));
  }
  TOOLGATE_CHECK(state::add_flags_layer(inputs));
  files_.forget();
  auto policy = Policy::compile(inputs, files_);
  TOOLGATE_CHECK(policy);
  return Compiled{std::move(*policy), std::move(inputs.layers)};
}

const Result<Replayer::Compiled>& Replayer::compiled_for(const PastCall& call) {
  const PastLaunch& launch = *call.launch;
  std::vector key{call.agent, launch.folder, call.person.name,
                  json_string_array(call.person.groups)};
  if (const auto& wrapped = launch.wrapped) {
    key.insert(key.end(), {wrapped->name, wrapped->policy});
    key.insert(key.end(), wrapped->command.begin(), wrapped->command.end());
  }
  if (const auto found = compiled_.find(key); found != compiled_.end()) return found->second;
  if (compiled_.size() == max_kept_policies) compiled_.clear();
  return compiled_.emplace(std::move(key), compile(call)).first->second;
}

Result<Decision> Replayer::decide_in_turn(const PastCall& call) {
  auto decision = decide(call);
  TOOLGATE_CHECK(decision);
  return memory_.judge(call, *compiled_for(call)->policy, std::move(*decision));
}

Result<Decision> Replayer::decide(const PastCall& call) {
  const Result<Compiled>& compiled = compiled_for(call);
  if (!compiled) return std::unexpected(compiled.error());
  const bool altered = is_altered(call.arguments);
  if (altered && tests_altered_argument(compiled->layers, call))
    return fail("a rule tests an argument that the record masks or leaves out");

  // Brackets would make a glob of a word, and spoil a URL.
  const std::string arguments = replace_all(call.arguments, mask_mark, "masked");
  const auto decide_with = [&](PastFiles::Recall how) {
    files_.recall(call, how);
    const Policy& policy = *compiled->policy;
    return policy.decide_from(
        {call.folder, call.launch->logs,
         call.is_sandboxed ? planner_.hold(policy) : hold_for(call.identity, planner_, policy)},
        call.identity, Json::trusted(arguments));
  };
  const Decision& then = call.decision;
  Decision now = decide_with(PastFiles::Recall::missing);
  if (stops_at_tool(now)) return now;

  const auto differs = [&](const Decision& again) {
    return has_further_target(again, then, altered) || has_further_target(then, again, altered);
  };
  if ((altered || !stops_at_tool(then)) && differs(now)) {
    Decision as_recorded = decide_with(PastFiles::Recall::all);
    const std::string server = call.server();
    if (!differs(as_recorded)) {
      now = std::move(as_recorded);
    } else if (altered) {
      return fail("the record masks or leaves out a part that decides it");
    } else if (!server.empty() && compiled->policy->settings().server(server) == nullptr) {
      return fail("the policy has no [servers.{}] to say what its arguments mean", server);
    } else if ((runs_commands(then) && runs_commands(now)) ||
               (has_further_target(now, then, false) && has_further_target(then, now, false))) {
      return fail("its paths lead elsewhere now");
    }  // Otherwise this policy maps more of the arguments, or fewer.
  }
  const bool is_unseen =
      std::ranges::any_of(call.folders, [](const auto& folder) { return !folder.second; });
  if (is_unseen && now.verdict != Verdict::deny) {
    return fail("it deletes or moves a folder, and a record lists only {} entries",
                gate::max_recorded_entries);
  }
  return now;
}

}  // namespace toolgate::cli
