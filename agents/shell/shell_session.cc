// What the hook's side of a session does. Its commands run in shell_command.cc.
#include "agents/shell/shell_session.h"

#include <algorithm>

#include "agents/adapter.h"
#include "agents/hook/memories.h"
#include "agents/hook/result.h"
#include "agents/hook/script_requests.h"
#include "agents/shell/quoting.h"
#include "agents/shell/temporary_paths.h"
#include "agents/wiring/gate_scripts.h"
#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"
#include "tools/commands/obstacles.h"

namespace toolgate::agents {
namespace {

constexpr std::size_t most_announced = 256;

// Claude Code drops a `cd` to where it is already.
std::string without_idle_start(const HookedLine& line) {
  constexpr std::string_view start = "cd ";
  const std::size_t end = line.text.find(" && ");
  if (!line.text.starts_with(start) || end == std::string::npos) return line.text;
  const std::string named = line.text.substr(start.size(), end - start.size());
  const bool is_idle = named == line.folder || named == format("\"{}\"", line.folder) ||
                       named == format("'{}'", line.folder);
  return is_idle ? line.text.substr(end + 4) : line.text;
}

bool is_same_line(const HookedLine& announced, const HookedLine& arrived) {
  return announced.folder == arrived.folder &&
         without_spaces_around(without_idle_start(announced)) ==
             without_spaces_around(without_idle_start(arrived));
}

}  // namespace

ShellSession::ShellSession(Agent agent, std::string id, gate::Gate& gate, gate::Planner& planner,
                           gate::Channel& desktop)
    : agent_(agent),
      dialect_(adapter_of(agent).shell),
      id_(id.empty() ? random_hex(8) : std::move(id)),
      planner_(planner),
      desktop_(desktop),
      session_(gate, {.shared_id = lasting_session_id("", id_),
                      .has_own_trail = true,
                      .retries_in_new_process = true,
                      .memory = memory_of_session(id_)}),
      sandbox_(session_, planner, [this](const rpc::Request& request) {
        return answer_script(toolbox_ ? *toolbox_ : toolbox_.emplace(session_, make_tool_host),
                             request);
      }) {
  session_.hold = [this] { return planner_.hold(*session_.gate.policy()); };
  session_.approvals.add_channel(desktop);
  session_.other_way_to_ask = [this](const gate::Call& call, const Decision& decision) {
    const bool is_of_command = call.holds_up() == "" && call.identity.source() == Source::host;
    return agent_can_ask_ && is_of_command ? tickets_.offer(call, decision, session_.info.project)
                                           : "";
  };
}

gate::Call ShellSession::call_of(const HookRequest& request) const {
  return {Identity(Source::host, std::string(agent_names[agent_]), request.tool),
          std::string(request.arguments.raw())};
}

std::string ShellSession::wrapper_start() const {
  const state::Workspace& workspace = session_.gate.workspace();
  return shell_words(shell_command(agent_, GateProgram::find(workspace), users_shell(agent_))) +
         " -c ";
}

bool ShellSession::is_approved(const JudgedEffect& ask) const {
  if (is_path(ask.kind) && ask.rule.is_unspoken() && is_within(ask.target, scratch_folder_))
    return true;
  return std::ranges::any_of(approved_, [&](const JudgedEffect& approved) {
    return approved.kind == ask.kind && approved.target == ask.target &&
           approved.cause == ask.cause;
  });
}

// An earlier one for the same line may be of a call that the person turned down.
void ShellSession::announce(Announced announced) {
  std::erase_if(announced_, [&](const Announced& earlier) {
    return is_same_line(earlier.line, announced.line);
  });
  if (announced_.size() == most_announced) announced_.pop_back();
  announced_.push_front(std::move(announced));
}

bool ShellSession::expects(const std::string& text, const std::string& folder) const {
  return std::ranges::any_of(
      announced_, [&](const Announced& each) { return is_same_line(each.line, {text, folder}); });
}

// A line that no hook announced, such as one that the person typed, is judged now.
Task<Result<ShellSession::Announced>> ShellSession::take_announced(HookedLine line) {
  const auto found = std::ranges::find_if(
      announced_, [&](const Announced& each) { return is_same_line(each.line, line); });
  if (found != announced_.end()) {
    Announced announced = std::move(*found);
    announced_.erase(found);
    co_return announced;
  }
  const std::string arguments = JsonObject().string("command", line.text).take();
  const HookRequest request{.session = id_,
                            .folder = line.folder,
                            .tool = std::string(dialect_.tools.front()),
                            .arguments = Json::trusted(arguments)};
  const HookCircumstances circumstances{
      .agent = agent_,
      .longest_wait = Duration::max(),
      .hold = session_.hold(),
      .left = LeftToAgent::what_is_held,
      .desktop = &desktop_,
      .is_answered = std::bind_front(&ShellSession::is_approved, this)};
  auto outcome = co_await answer_hook(session_.gate, circumstances, request);
  if (!outcome) co_return std::unexpected(outcome.error());
  if (outcome->answer.kind == HookAnswer::Kind::deny) co_return fail("{}", outcome->answer.reason);
  if (outcome->answer.arguments) co_return fail("a hook rewrote a command that had begun");
  co_return Announced{std::move(line), std::move(outcome->cleared)};
}

Task<Result<HookOutcome>> ShellSession::admit(HookCircumstances circumstances, HookRequest request,
                                              const Surroundings& around) {
  const auto alive = shared_from_this();
  if (dialect_.scratch_folder != nullptr) scratch_folder_ = dialect_.scratch_folder(request.input);
  if (std::ranges::count(dialect_.tools, request.tool) == 0)
    co_return co_await admit_other(std::move(circumstances), std::move(request));
  if (dialect_.asks_about_commands != nullptr && dialect_.asks_about_commands(around.process)) {
    request.takes_ask = true;
    circumstances.prompts = AgentPrompts::reach_a_person;
  }
  agent_can_ask_ = request.takes_ask;
  co_return co_await admit_command(std::move(circumstances), std::move(request));
}

// A new file in home would land in the private one, and seem to be saved.
std::string ShellSession::why_no_sandbox_will_do(const std::vector<JudgedEffect>& effects,
                                                 const HookedLine& line) {
  const Policy& policy = *session_.gate.policy();
  for (const JudgedEffect& effect : effects) {
    if (effect.is_private || effect.is_guess) continue;
    const std::string folder = tools::too_wide_folder_for(effect, policy.places());
    if (folder.empty()) continue;
    const gate::Obstacle way_out{.effect = EffectKind::exec,
                                 .target = std::string(outside_sandbox)};
    return format("{} takes all of {}, which no sandbox may write.{}", visible(effect.target),
                  visible(folder), tickets_.offer(way_out, line.text, line.folder, policy));
  }
  return "";
}

Task<Result<HookOutcome>> ShellSession::admit_command(HookCircumstances circumstances,
                                                      HookRequest request) {
  const std::string text = request.arguments["command"].text();
  const std::optional<Ticket> ticket = tickets_.find(text);
  if (!ticket && Tickets::looks_like_one(text)) {
    co_return HookOutcome{{HookAnswer::Kind::deny,
                           "`toolgate ask` takes only a line that a refusal of this session gave, "
                           "exactly as it stood and with nothing else."}};
  }
  // One that is let out is judged as what it is.
  if (text != let_out_) circumstances.hold = session_.hold();
  circumstances.left = ticket ? LeftToAgent::nothing : LeftToAgent::what_is_held;
  Result<HookOutcome> outcome;
  if (ticket) {
    HookedCall asked{ticket->call};
    outcome = co_await answer_for_call(session_.gate, circumstances, request, std::move(asked));
    if (outcome->answer.arguments) co_return fail("a hook cannot rewrite what is asked about");
  } else {
    circumstances.is_answered = std::bind_front(&ShellSession::is_approved, this);
    outcome = co_await answer_hook(session_.gate, circumstances, request);
  }
  if (!outcome || outcome->answer.kind == HookAnswer::Kind::deny) co_return outcome;

  gate::Call call = call_of(request);
  call.arguments_text = outcome->answer.arguments.value_or(call.arguments_text);
  const std::vector<HookedLine> lines = lines_in(call, request.folder);
  const auto command = call.arguments()["command"].string();
  if (lines.empty() || !command) co_return outcome;
  if (!ticket && text != let_out_) {
    std::string why = why_no_sandbox_will_do(outcome->cleared, {*command, lines.front().folder});
    if (!why.empty()) co_return HookOutcome{{HookAnswer::Kind::deny, std::move(why)}};
  }
  announce({{*command, lines.front().folder}, outcome->cleared, ticket});
  if (dialect_.is_rewritten) {
    outcome->answer.arguments = call.arguments().with(
        "command", json_quote(wrapper_start() + quoted_for_any_shell(*command)));
  }
  co_return outcome;
}

Task<Result<HookOutcome>> ShellSession::admit_other(HookCircumstances circumstances,
                                                    HookRequest request) {
  gate::Call call = call_of(request);
  const bool is_temporary =
      is_all_in_temporary(call, *session_.gate.policy()) && session_.hold().has_own_places;
  circumstances.hold.has_own_places = is_temporary;
  auto outcome = co_await answer_hook(session_.gate, circumstances, request);
  if (!outcome || outcome->answer.kind == HookAnswer::Kind::deny) co_return outcome;

  // Those of a skill reach the shell too.
  if (const auto judged = adapter_of(agent_).hook.judged_arguments;
      judged != nullptr && !is_temporary)
    call.arguments_text = judged(request, session_.gate.workspace());
  for (HookedLine& line : lines_in(call, request.folder))
    announce({std::move(line), outcome->cleared});
  if (!is_temporary) co_return outcome;

  call.arguments_text = outcome->answer.arguments.value_or(call.arguments_text);
  if (!is_all_in_temporary(call, *session_.gate.policy())) co_return outcome;
  auto moved = sandbox_.temporary_folder();
  if (moved) moved = arguments_on_host(call, *moved);
  if (!moved) co_return std::unexpected(moved.error());
  outcome->answer.arguments = std::move(*moved);
  has_moved_paths_ = true;
  co_return outcome;
}

Task<Result<std::string>> ShellSession::review(HookRequest request, bool is_holding) {
  const auto alive = shared_from_this();
  const state::Workspace& workspace = session_.gate.workspace();
  // A plan finds the dotenv files. Where the gate runs the commands, each makes one.
  const bool is_command = request.tool == dialect_.tools.front();
  if (!workspace.project.root.empty() &&
      (!std::exchange(knows_secrets_, true) || (is_command && !is_holding))) {
    gate::CommandOrder order{{.words = {"true"}, .cwd = workspace.project.root}};
    co_await sandbox_.preview(std::move(order));
  }

  // The hooks and the model get what the model asked for.
  std::string arguments(request.arguments.raw());
  std::string result(request.result.raw());
  const std::string command = request.arguments["command"].text();
  if (is_command && dialect_.is_rewritten) {
    if (const std::string start = wrapper_start(); command.starts_with(start))
      arguments = request.arguments.with(
          "command", json_quote(first_word_unquoted(command.substr(start.size()))));
  }
  if (const auto folder = has_moved_paths_ ? sandbox_.temporary_folder() : fail("")) {
    arguments = as_commands_see(arguments, *folder);
    result = as_commands_see(result, *folder);
  }
  const bool is_changed = result != request.result.raw();
  request.arguments = Json::trusted(arguments);
  request.result = Json::trusted(result);

  const HookDialect& hook = adapter_of(agent_).hook;
  const auto reviewed = co_await reviewed_result(session_.gate, agent_, request);
  if (!reviewed) co_return std::unexpected(reviewed.error());
  co_return *reviewed || is_changed
      ? hook.write_result(request, reviewed->value_or(hook.result_text(request)))
      : "";
}

}  // namespace toolgate::agents
