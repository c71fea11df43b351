// toolgate check: the verdict on a call, and why, without running anything.
#include <array>
#include <utility>

#include "base/net/url.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "gate/record/redaction.h"
#include "ruleset/grant.h"

namespace toolgate::cli {
namespace {

// A path typed in a shell starts where that shell stands.
Result<CallOptions> call_to_check(const CheckOptions& options, const std::string& working_folder) {
  std::vector<CallOptions> calls;
  const auto add_file_call = [&](std::string_view tool, const std::optional<std::string>& path) {
    if (!path) return;
    const bool is_at_home = *path == "~" || path->starts_with("~/");
    const std::string full = is_at_home ? *path : join_path(working_folder, *path);
    calls.push_back({format("builtin::{}", tool), JsonObject().string("path", full).take()});
  };
  add_file_call("read", options.read);
  add_file_call("write", options.write);
  add_file_call("delete", options.remove);
  if (const auto host = parse_endpoint(options.net.value_or(""))) {
    constexpr std::uint16_t https_port = 443;
    calls.push_back(
        {"host::connect", JsonObject()
                              .string("host", host->host)
                              .integer("port", host->port == 0 ? https_port : host->port)
                              .take()});
  } else if (options.net) {
    calls.push_back({"builtin::fetch", JsonObject().string("url", *options.net).take()});
  }
  if (options.exec) {
    calls.push_back(
        {"builtin::bash",
         JsonObject().string("command", *options.exec).string("cwd", working_folder).take()});
  }
  if (!options.call.identity.empty()) calls.push_back(options.call);
  if (calls.size() == 1) return calls.front();
  return fail(
      "check takes one call: an identity, or one of --read, --write, --delete, --net and --exec");
}

Decision decide_text(const state::LivePolicy& live, const std::string& identity_text,
                     Json arguments) {
  const Policy& policy = *live.loaded();
  const auto identity = Identity::parse(identity_text);
  if (identity && identity->source() == Source::mcp && !arguments.members().empty() &&
      policy.settings().server(identity->origin()) == nullptr) {
    warn(
        format("there is no [servers.{}] with a command, preset or effects, so the arguments are "
               "judged by their names alone",
               identity->origin()));
  }
  gate::Planner planner(live.workspace());
  if (identity)
    return policy.decide_from({.hold = hold_for(*identity, planner, policy)}, *identity, arguments);
  return {
      .verdict = Verdict::deny,
      .effects = {{.target = identity_text,
                   .rule = built_in_rule,
                   .reason = format("not a valid identity: {}. For a file, a host or a command, "
                                    "use --read, --net or --exec",
                                    identity.error().message)}}};
}

void print_decision(const std::string& identity, const Decision& decision, const Places& places) {
  print_table({{std::string(name_of(decision.verdict)), identity}});
  std::vector<std::vector<std::string>> rows;
  rows.reserve(decision.effects.size());
  for (const JudgedEffect& effect : decision.effects) {
    // That a built-in tool needs no rule would only distract from what does.
    if (effect.kind == EffectKind::tool && effect.verdict == Verdict::allow &&
        effect.rule.is_unspoken() && decision.effects.size() > 1)
      continue;
    rows.push_back(
        {std::string(name_of(effect.verdict)), std::string(name_of(effect.kind)),
         is_path(effect.kind) ? relative_path(effect.target, places.project) : effect.target,
         format("{}: {}", effect.rule.text(), effect.reason)});
  }
  print_table(rows, "  ");
}

}  // namespace

Result<int> check_command(const CommonOptions& common, const CheckOptions& options) {
  auto live = load_policy(common.workspace);
  TOOLGATE_CHECK(live);
  const Policy& policy = *(*live)->loaded();
  // A person or a group needs no table, so a mistyped name is no error.
  const Person& person = common.workspace.person;
  if (!person.name.empty() && !policy.settings().users.contains(person.name) &&
      person.groups.empty())
    warn(format("no policy has a [users] table for {}; --group gives their groups",
                visible(person.name)));
  for (const std::string& group : person.groups) {
    if (!policy.settings().groups.contains(group))
      warn(format("no policy has a [groups] table for {}", visible(group)));
  }
  auto call = call_to_check(options, policy.places().working_folder);
  TOOLGATE_CHECK(call);
  auto arguments = parse_arguments(call->arguments);
  TOOLGATE_CHECK(arguments);

  const Decision decision = decide_text(**live, call->identity, *arguments);
  if (common.json) {
    print(JsonObject()
              .string("verdict", name_of(decision.verdict))
              .string("identity", call->identity)
              .raw("effects", gate::effects_json(decision, Secrets()))
              .take());
  } else {
    print_decision(call->identity, decision, policy.places());
  }
  constexpr std::array exit_statuses{0, 3, 1};  // allow, ask, deny
  return exit_statuses.at(std::to_underlying(decision.verdict));
}

}  // namespace toolgate::cli
