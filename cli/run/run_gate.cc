#include "cli/run/run_gate.h"

#include <unistd.h>

#include "agents/hook/script_requests.h"
#include "base/text.h"
#include "gate/front/direct_calls.h"

namespace toolgate::cli {
namespace {

constexpr std::string_view not_staged =
    "a staged run cannot call tools, since their writes would not be staged";

}  // namespace

RunGate::RunGate(std::unique_ptr<state::LivePolicy> policy)
    : gate_(std::move(policy)),
      session_(gate_, {.retries_in_new_process = true}),
      toolbox_(session_, agents::make_tool_host) {
  session_.approvals.add_channel(terminal_);
}

Result<std::string> RunGate::open_door(Staged staged, std::vector<gate::DeclaredServe> declared) {
  auto door = gate::ScriptDoor::open(
      gate_.workspace().folders.state, [this, staged](const rpc::Request& request) {
        const bool uses_tools =
            request.method == gate::call_method || request.method == gate::tools_method;
        if (staged == Staged::no || !uses_tools) return agents::answer_script(toolbox_, request);
        return ready<rpc::Reply>(rpc::rpc_error(rpc::ErrorCode::refused, not_staged));
      });
  TOOLGATE_CHECK(door);
  door_ = std::move(*door);
  git_door_ =
      std::make_unique<gate::GitDoor>(door_->path(), session_, [this] { return egress_.get(); });
  staged_ = staged;
  declared_ = std::move(declared);
  return door_->path();
}

void RunGate::wind_down() {
  terminal_.close();
  if (serve_door_ && serve_door_->is_in_use()) run_to_end(serve_door_->until_unused());
  serve_door_.reset();
  if (!std::exchange(holds_reports_, false)) return;
  for (const std::string& failure : std::exchange(reported_, {})) report(failure);
}

void RunGate::expect(Program program) {
  program_ = std::move(program);
  for (const std::string& secret : program_.planned.secrets) learn(secret);
  session_.hold = [this] { return program_.planned.plan.enforcement.hold(); };
}

void RunGate::learn(const std::string& secret) {
  masked_.learn(secret);
  gate_.secrets().learn(secret);
}

Result<> RunGate::prepare(sandbox::Launch& launch) {
  const std::string line = shell_words(launch.command.words);
  call_.arguments_text = JsonObject().string("command", line).take();
  judgement_.decision = {.verdict = Verdict::allow,
                         .effects = {{.kind = EffectKind::exec,
                                      .target = line,
                                      .verdict = Verdict::allow,
                                      .rule = built_in_rule,
                                      .reason = "the user started it"}}};
  const gate::Refusable<> recorded =
      run_to_end(record_.emplace(session_.audit, call_, judgement_).start());
  if (!recorded) return fail("{}", recorded.error().text);
  recorder_ =
      session_.steps.lasting_recorder("", session_.steps.label(call_.identity.text(), line));
  auto supervision =
      gate::Supervision::prepare(session_, launch, program_.rules,
                                 {.line = line,
                                  .recorder = recorder_,
                                  .ports = git_door_->port_terms(),
                                  .judges_first_program = program_.agent == nullptr,
                                  .report = std::bind_front(&RunGate::report, this)});
  TOOLGATE_CHECK(supervision);
  supervision_ = std::move(*supervision);
  return {};
}

// Its keeper is building the sandbox meanwhile, so these doors cost the launch nothing.
Result<> RunGate::accompany(sandbox::Process& process) {
  auto serve_door = gate::ServeDoor::open(door_->path(), session_, std::move(declared_));
  TOOLGATE_CHECK(serve_door);
  serve_door_ = std::move(*serve_door);
  if (staged_ == Staged::yes) serve_door_->refuse_all(std::string(not_staged));
  TOOLGATE_CHECK(git_door_->open());
  if (supervision_) TOOLGATE_CHECK(supervision_->begin());
  serving_.start(serve(process));
  return {};
}

void RunGate::part(const ExitStatus& status) {
  serving_.cancel_all();
  git_door_->end_transfers();
  egress_.reset();
  if (supervision_) supervision_->sum_up();
  supervision_.reset();
  if (recorder_) recorder_->finish();
  if (record_) record_->end(status.succeeded() ? gate::CallOutcome::ok : gate::CallOutcome::error);
  record_.reset();
}

Task<> RunGate::serve(sandbox::Process& process) {
  agents::AgentLaunch* agent = program_.agent;
  if (program_.planned.plan.has_broker()) {
    egress_ = std::make_unique<gate::Egress>(
        session_, "", agent != nullptr ? agent->hosts() : std::vector<std::string>(),
        program_.planned.plan.has_lent_sockets() ? nullptr : &process,
        std::bind_front(&RunGate::report, this));
  }
  // Following the policy and the files adds milliseconds, which a quick command is spared.
  co_await sleep_for(std::chrono::milliseconds(50));
  gate_.follow();
  gate::LiveSandbox live(gate_, toolbox_.planner(),
                         std::make_shared<gate::Surveyor>(toolbox_.planner()), "");
  live.take_over(program_.rules, program_.planned, [agent](sandbox::Plan& plan) {
    return agent != nullptr ? agent->complete(plan) : Result<>();
  });
  live.on_secret(std::bind_front(&RunGate::learn, this));
  live.on_too_open([this] {
    if (gate_.policy().get() != &program_.rules->policy())
      report("the policy now closes more than this sandbox can; end the program and run it again");
  });
  live.follow(process);
  const auto follow_policy = [&] {
    live.adopt(gate_.policy());
    live.catch_up();
  };
  const gate::Subscription changes = gate_.on_change(follow_policy);
  follow_policy();
  const Future<> never;
  co_await never;
}

void RunGate::report(const std::string& failure) {
  constexpr std::size_t most_reported = 100;
  if (reported_.size() == most_reported || !reported_.insert(failure).second || holds_reports_)
    return;
  // The terminal may be in raw mode.
  const std::string line = format("toolgate: {}\n", visible_lines(failure));
  write_all(STDERR_FILENO, isatty(STDERR_FILENO) == 1 ? replace_all(line, "\n", "\r\n") : line);
}

}  // namespace toolgate::cli
