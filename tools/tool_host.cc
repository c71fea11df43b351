#include "tools/tool_host.h"

#include <fcntl.h>

#include <algorithm>

#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "gate/call/refusals.h"
#include "gate/egress/network_state.h"
#include "mcp/tool_result.h"
#include "ruleset/engine/servers.h"
#include "ruleset/syntax/command_template.h"
#include "tools/commands/command_orders.h"
#include "tools/commands/obstacles.h"
#include "tools/commands/output_ends.h"
#include "tools/definitions.h"
#include "tools/file_call.h"
#include "tools/web/fetch_page.h"

namespace toolgate::tools {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_running_calls = 128;
constexpr int max_redirects = 10;
constexpr Duration bash_timeout = 2min;
constexpr Duration fetch_timeout = 30s;
constexpr Duration early_exit_time = 300ms;

std::string started_in_background(const std::string& log) {
  return mcp::tool_text(format(
      "Started in the background. Its output goes to {0}\nIt ends with the session, or when you "
      "call bash with \"replaces\": \"{0}\".",
      log));
}

std::string ended_early(const std::string& log, bool has_succeeded) {
  OutputEnds output(CommandWatch().kept_bytes);
  const Fd file(open(log.c_str(), O_RDONLY | O_CLOEXEC));
  output.add(read_to_end(file.get()));
  const std::string text =
      "It ended at once, and is not running in the background.\n" + output.text();
  return has_succeeded ? mcp::tool_text(text) : mcp::tool_error(text);
}

}  // namespace

ToolHost::ToolHost(gate::Session& session, gate::Planner& planner,
                   gate::ScriptDoor::Handler for_scripts)
    : session_(session),
      planner_(planner),
      sandbox_(session, planner, std::move(for_scripts)),
      jobs_(sandbox_, session.info.logs) {}

std::vector<gate::CatalogEntry> ToolHost::entries() const {
  return hosted_tools(session_.gate.policy()->settings());
}

Task<gate::Refusable<>> ToolHost::check(const gate::Call& call, const Decision& decision) {
  const std::shared_ptr<const Policy> policy = session_.gate.policy();
  if (const Result<> fits = check_call(call, policy->settings()); !fits)
    co_return std::unexpected(gate::unfit(call, fits.error().message));
  const std::optional<std::string> found = co_await obstacle(*policy, call, decision);
  co_return found ? std::unexpected(gate::obstructed(call, *found)) : gate::Refusable<>();
}

Task<std::optional<std::string>> ToolHost::obstacle(const Policy& policy, const gate::Call& call,
                                                    const Decision& decision) {
  const SandboxSettings& settings = policy.settings().sandbox;
  const Level level = settings.level_in_force(planner_.workspace().options.sandbox.level);
  if (leaves_sandbox(decision)) {
    if (level == Level::lockdown) co_return "the level lockdown runs nothing outside the sandbox.";
    if (!settings.unsandboxed) co_return "the policy sets sandbox.unsandboxed = false.";
    co_return std::nullopt;
  }
  const auto enforced = planner_.enforcement(policy);
  if (!enforced) co_return enforced.error().message;
  const Identity& tool = call.identity;
  const bool is_command = tool.source() == Source::plugin || tool.name() == "bash";
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.is_private) continue;
    std::optional<std::string> found;
    if (effect.kind == EffectKind::net) found = gate::network_state(policy, *enforced).refusal();
    if (is_path(effect.kind) && !effect.is_guess)
      found = obstacle_to_path(effect, policy.places(), level, is_command);
    if (found) co_return found;
  }
  const auto may_be_fenced = [&](const JudgedEffect& effect) {
    return changes_path(effect) &&
           (effect.verdict == Verdict::ask || effect.kind == EffectKind::remove ||
            (enforced->tier == sandbox::Tier::landlock && !enforced->is_supervised()));
  };
  if (!is_command || std::ranges::none_of(decision.effects, may_be_fenced)) co_return std::nullopt;
  co_return co_await obstacle_in_plan(policy, decision);
}

// What a person approves must not stop halfway.
Task<std::optional<std::string>> ToolHost::obstacle_in_plan(const Policy& policy,
                                                            const Decision& decision) {
  gate::CommandOrder order =
      order_for(decision, {.words = {"bash"}, .cwd = default_folder(policy.places())});
  const std::vector<sandbox::OpenedPath> paths = order.paths;
  const auto plan = co_await sandbox_.preview(std::move(order));
  if (!plan) co_return plan.error().message + '.';
  for (const sandbox::OpenedPath& opened : paths) {
    if (auto found = obstacle_to_change(*plan, opened, policy)) co_return found;
  }
  co_return std::nullopt;
}

Task<rpc::Reply> ToolHost::run_after(int redirects, const gate::Permit& permit,
                                     rpc::Progress progress) {
  const Identity& identity = permit.call().identity;
  if (running_ == max_running_calls) {
    co_return mcp::tool_error(
        format("toolgate: the limit of {} running calls is reached", max_running_calls));
  }
  ++running_;
  const ScopeExit done([this] { --running_; });

  // Models send several edits of one file at once, and each must see the one before.
  const bool takes_turns = identity.source() == Source::builtin && identity.name() != "bash" &&
                           std::ranges::any_of(permit.decision().effects, changes_path);
  if (takes_turns) changers_.push_back(&permit);
  const ScopeExit next([&] {
    if (std::erase(changers_, &permit) > 0) turn_ended_.notify();
  });
  while (takes_turns && changers_.front() != &permit) co_await turn_ended_.changed();
  co_await sandbox_.refence();

  const auto start = [&] {
    if (identity.source() == Source::plugin) return run_plugin(permit, std::move(progress));
    if (identity.name() == "bash") return run_bash(permit, std::move(progress));
    if (identity.name() == "fetch") return run_fetch(permit, std::move(progress), redirects);
    const FileTool& tool = *std::ranges::find(file_tools(), identity.name(), &FileTool::name);
    return run_file_tool(tool, permit, session_.info.logs, planner_, sandbox_);
  };
  Result<std::string> result = co_await start();
  if (result) co_return std::move(*result);
  co_return mcp::tool_error(
      format("toolgate could not run {}: {}", identity.text(), result.error().message));
}

Task<Result<std::string>> ToolHost::run_bash(const gate::Permit& permit, rpc::Progress progress) {
  const Json arguments = permit.call().arguments();
  const auto enforced = planner_.enforcement(permit.policy());
  auto order = bash_order(permit, enforced && enforced->tier == sandbox::Tier::full &&
                                      !leaves_sandbox(permit.decision()));
  if (!order) co_return std::unexpected(order.error());
  order->identity = permit.call().identity.text();
  if (const auto replaced = arguments["replaces"].string()) {
    const Result<> stopped = co_await jobs_.stop(*replaced);
    if (!stopped) co_return std::unexpected(stopped.error());
  }
  std::optional<Duration> timeout;
  if (const auto given = arguments["timeout_ms"].number())
    timeout = Duration(static_cast<Duration::rep>(*given));

  if (arguments["background"].boolean() == true) {
    const Duration limit = timeout.value_or(std::chrono::years(1));
    co_return co_await run_in_background(std::move(*order), limit);
  }
  CommandWatch watch{.timeout = timeout.value_or(bash_timeout), .progress = std::move(progress)};
  const auto end = co_await run_command(std::move(*order), std::move(watch));
  if (!end) co_return std::unexpected(end.error());
  co_return result_of(*end, TakesNeeds::yes);
}

Task<Result<std::string>> ToolHost::run_in_background(gate::CommandOrder order, Duration timeout) {
  const auto log = co_await jobs_.start(std::move(order), timeout);
  if (!log) co_return log;
  const auto succeeded = co_await within(early_exit_time, jobs_.until_ended(*log));
  const std::string result =
      succeeded ? ended_early(*log, *succeeded) : started_in_background(*log);
  co_return Json::trusted(result).with("structuredContent",
                                       JsonObject().string("log", *log).take());
}

Task<Result<std::string>> ToolHost::run_plugin(const gate::Permit& permit, rpc::Progress progress) {
  const PluginSettings& plugin = *permit.policy().settings().plugin(permit.call().identity.text());
  auto words =
      fill_command(plugin.command, Json::trusted(plugin.input_schema), permit.call().arguments());
  if (!words) co_return std::unexpected(words.error());
  gate::CommandOrder order =
      order_for(permit.decision(), {.words = std::move(*words), .cwd = plugin.cwd});
  order.line = shell_words(order.command.words);
  order.identity = permit.call().identity.text();
  CommandWatch watch{.timeout = plugin.timeout, .progress = std::move(progress)};
  const auto end = co_await run_command(std::move(order), std::move(watch));
  if (!end) co_return std::unexpected(end.error());
  co_return result_of(*end, TakesNeeds::no);
}

// A new process, so that what parses a stranger's page holds none of the gate's memory.
Task<Result<std::string>> ToolHost::run_fetch(const gate::Permit& permit, rpc::Progress progress,
                                              int redirects) {
  const Json arguments = permit.call().arguments();
  auto input = input_with(arguments.raw());
  if (!input) co_return std::unexpected(input.error());
  gate::CommandOrder order{
      .command = {.words = {gate::own_program(), std::string(fetch_page_command)}, .cwd = "/"},
      .confinement = gate::Confinement::network_only,
      .input = std::move(*input)};
  CommandWatch watch{
      .timeout = fetch_timeout, .kept_bytes = 1U << 20U, .progress = std::move(progress)};
  auto end = co_await run_command(std::move(order), std::move(watch));
  if (!end) co_return std::unexpected(end.error());

  const Json report = Json::parse(end->output).value_or(Json());
  if (const auto text = report["text"].string()) co_return mcp::tool_text(*text);
  if (const Json next = report["redirect"]; next.string())
    co_return co_await follow_redirect(arguments.with("url", next.raw()), redirects);
  if (const auto error = report["error"].string()) {
    std::erase_if(end->notes, [&](const std::string& note) { return error->contains(note); });
    end->notes.insert(end->notes.begin(), *error);
    co_return mcp::tool_error(join(end->notes, "\n"));
  }
  end->obstacles.clear();
  co_return result_of(*end, TakesNeeds::no);
}

Task<Result<std::string>> ToolHost::follow_redirect(std::string arguments, int redirects) {
  if (redirects == max_redirects) co_return fail("it redirects more than {} times", max_redirects);
  const std::string url = Json::trusted(arguments)["url"].text();
  gate::Call call{.identity = Identity(Source::builtin, "", "fetch"),
                  .arguments_text = std::move(arguments),
                  .origin = gate::FromSandbox()};
  const gate::Tool next{
      [&](const gate::Permit& permit) { return run_after(redirects + 1, permit, nullptr); }};
  const gate::Outcome outcome = co_await gate::run_call(session_, call, next);
  const std::string note = format("[redirected to {}]", visible(cut(url, 500)));
  if (!outcome) co_return mcp::tool_error(format("{}\n{}", note, outcome.error().text));
  if (!*outcome) co_return fail("{}", outcome->error().message());
  co_return mcp::with_text(**outcome, note);
}

Task<Result<CommandEnd>> ToolHost::run_command(gate::CommandOrder order, CommandWatch watch) {
  auto command = co_await sandbox_.start(std::move(order));
  if (!command) co_return std::unexpected(command.error());
  watch.waited = sandbox_.time_waited();
  co_return co_await watch_command(**command, std::move(watch));
}

}  // namespace toolgate::tools
