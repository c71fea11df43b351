#include "gate/confine/server_sandbox.h"

#include <algorithm>

#include "base/async/workers.h"
#include "base/log.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/confine/closed_paths.h"
#include "gate/egress/network_state.h"
#include "gate/egress/registries.h"

namespace toolgate::gate {

ServerSandbox::ServerSandbox(Session& session, Planner& planner, std::string server)
    : session_(session),
      planner_(planner),
      server_(std::move(server)),
      live_(session.gate, planner, std::make_shared<Surveyor>(planner), server_) {}

ServerSandbox::~ServerSandbox() {
  supervision_.reset();
  finish_step(recorder_);
}

Task<Result<sandbox::Child>> ServerSandbox::start(Command command) {
  auto request = planner_.request(live_.rules(), std::move(command));
  if (!request) co_return std::unexpected(request.error());
  const auto finding_hosts =
      off_loop(Chore::files, std::bind_front(install_hosts, *live_.rules().server(),
                                             request->tier.level, live_.rules().policy().places()));
  const Result<Planned> planned = co_await live_.make_plan(std::move(*request));
  if (!planned) co_return std::unexpected(planned.error());
  std::vector<std::string> hosts = co_await finding_hosts;

  sandbox::Launch launch{
      .command = plan().command, .plan = &plan(), .is_held = plan().has_broker()};
  if (plan().is_supervised) {
    Steps& steps = session_.steps;
    recorder_ = steps.lasting_recorder(server_, steps.label("mcp:" + server_, "between calls"));
  }
  auto supervision =
      Supervision::prepare(session_, launch, live_.shared_rules(),
                           {.server = server_,
                            .recorder = recorder_,
                            .ports = {[this] { return egress_.get(); }},
                            .report = std::bind_front(&ServerSandbox::note_refusal, this)});
  if (!supervision) co_return std::unexpected(supervision.error());
  supervision_ = std::move(*supervision);
  auto child = sandbox::spawn(launch);
  if (!child) co_return child;
  if (const Result<> begun = supervision_ ? supervision_->begin() : Result<>(); !begun)
    co_return std::unexpected(begun.error());
  sandbox::Process& process = *child->process;
  if (plan().has_broker()) {
    egress_ = std::make_unique<Egress>(session_, server_, std::move(hosts),
                                       plan().has_lent_sockets() ? nullptr : &process,
                                       std::bind_front(&ServerSandbox::note_refusal, this));
    process.release();
  }
  live_.follow(process);
  co_return child;
}

std::optional<std::string> ServerSandbox::obstacle(const JudgedEffect& effect) const {
  if (!live_.is_running() || effect.is_guess) return std::nullopt;
  if (effect.kind == EffectKind::net)
    return network_state(live_.rules().policy(), plan().enforcement, server_).refusal();
  if (!is_path(effect.kind) || !effect.target.starts_with('/') ||
      plan().tier() == sandbox::Tier::seccomp)
    return std::nullopt;
  if (effect.kind == EffectKind::read) {
    const sandbox::Mount* mount = plan().mount_of(effect.target);
    if ((mount != nullptr && mount->access() != sandbox::Access::none) ||
        !path_exists(effect.target))
      return std::nullopt;
    return why_closed(plan(), live_.rules(), EffectKind::read, effect.target);
  }
  // With no supervisor, a protected file that is new has no fence yet, but would get one.
  const bool is_guarded =
      !plan().is_supervised &&
      live_.rules().stance(effect.target, disk().kind_of(effect.target)).write ==
          sandbox::Opening::guarded;
  if (plan().access_to(effect.target) == sandbox::Access::write && !is_guarded) return std::nullopt;
  return why_closed(plan(), live_.rules(), EffectKind::write, effect.target);
}

std::string ServerSandbox::advice(std::string_view last_output) const {
  if (!live_.is_running()) return "";
  std::string text;
  for (const Obstacle& obstacle :
       likely_obstacles(plan(), live_.rules(), last_output, join(plan().command.words, " ")))
    text += "\nIt may be because " + obstacle.text;
  for (const std::string& failure : refusals_) text += '\n' + failure;
  return format(
      "{0}\nIt ran in a sandbox. If it needs a path, add that to servers.{1}.read.allow or "
      "write.allow (--read, --write); "
      "a variable, to servers.{1}.env (--env); a host, to servers.{1}.net.allow (--net). "
      "servers.{1}.sandbox = false (--no-sandbox) frees it.",
      text, server_);
}

std::vector<std::string> ServerSandbox::take_refusals(std::string_view failure) {
  if (!refusals_.empty() || failure.empty() || !live_.is_running())
    return std::exchange(refusals_, {});
  return mapped(likely_obstacles(plan(), live_.rules(), failure, ""), &Obstacle::text);
}

void ServerSandbox::end_install() {
  if (egress_) egress_->end_install();
}

void ServerSandbox::note_refusal(const std::string& failure) {
  constexpr std::size_t most_kept = 5;
  if (std::ranges::count(refusals_, failure) > 0) return;
  log_line(format("{}: {}", server_, failure));
  if (refusals_.size() == most_kept) refusals_.erase(refusals_.begin());
  refusals_.push_back(failure);
}

}  // namespace toolgate::gate
