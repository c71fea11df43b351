#include "agents/hook/result.h"

#include <algorithm>

#include "agents/adapter.h"
#include "agents/hook/answer.h"
#include "agents/hook/search_results.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/pipeline/pipeline.h"
#include "mcp/tool_result.h"
#include "ruleset/engine/agent_facts.h"
#include "ruleset/engine/path.h"

namespace toolgate::agents {
namespace {

bool is_search(Agent agent, const std::string& tool) {
  return std::ranges::any_of(facts_of(agent_names[agent]).tools, [&](const AgentToolRow& row) {
    return row.tool == tool && (row.holds == Holds::filter || row.holds == Holds::glob ||
                                row.holds == Holds::read_glob);
  });
}

// An ask that the call itself met was approved, or it would not have run.
std::string without_closed(const std::string& text, const Policy& policy, const Decision& decision,
                           const std::string& folder) {
  std::set<std::string> starts{folder};
  std::set<std::string> approved{""};
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind != EffectKind::read) continue;
    if (is_folder(effect.target)) starts.insert(effect.target);
    if (effect.verdict == Verdict::ask) approved.insert(effect.cause);
  }
  const auto is_closed = [&](const std::string& path) {
    const JudgedEffect read = policy.judge_path(EffectKind::read, path, disk().kind_of(path), "");
    return read.verdict == Verdict::deny ||
           (read.verdict == Verdict::ask && !approved.contains(read.cause));
  };
  return without_closed_files(text, [&](std::string_view name) {
    return std::ranges::any_of(starts, [&](const std::string& start) {
      const std::string spelled = join_path(start, name);
      if (!path_exists(spelled)) return false;
      return is_closed(normal_path(spelled)) || is_closed(real_path(spelled).value_or(start));
    });
  });
}

std::string texts_in(Json result) {
  std::vector<std::string> texts;
  for (const Json part : result["content"].elements()) {
    if (auto text = part["text"].string()) texts.push_back(std::move(*text));
  }
  return join(texts, "\n");
}

}  // namespace

Task<Result<std::optional<std::string>>> reviewed_result(gate::Gate& gate, Agent agent,
                                                         HookRequest request) {
  co_await gate.catch_up();
  if (!has_any_policy(gate)) co_return std::nullopt;
  const std::shared_ptr<const Policy> policy = gate.policy();
  auto identified = identify_hooked_call(agent, request, gate.workspace(), *policy);
  if (!identified) co_return std::unexpected(identified.error());
  std::optional<HookedCall>& hooked = *identified;
  if (!hooked || !hooked->call.server.empty()) co_return std::nullopt;

  gate::Call& call = hooked->call;
  const std::string before = adapter_of(agent).hook.result_text(request);
  std::string text = before;
  if (is_search(agent, request.tool)) {
    const std::string folder =
        request.folder.empty() ? policy->places().working_folder : request.folder;
    const Decision decision = policy->decide_from({folder}, call.identity, call.arguments());
    text = without_closed(text, *policy, decision, folder);
  }
  const gate::SessionInfo session{.id = lasting_session_id("", request.session),
                                  .agent = gate.workspace().options.agent};
  const auto result = co_await gate::take_back(gate, session, call, mcp::tool_text(text));
  text = result ? texts_in(Json::trusted(*result)) : result.error().text;
  co_return text == before ? std::nullopt : std::optional(std::move(text));
}

Task<Result<std::string>> answer_result(gate::Gate& gate, Agent agent, HookRequest request) {
  const auto reviewed = co_await reviewed_result(gate, agent, request);
  if (!reviewed) co_return std::unexpected(reviewed.error());
  const std::optional<std::string>& text = *reviewed;
  co_return text ? adapter_of(agent).hook.write_result(request, *text) : "";
}

}  // namespace toolgate::agents
