#include "gate/sandbox/command_sandbox.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/net/address.h"
#include "base/net/sockets.h"
#include "base/stamps.h"
#include "gate/policy/disk.h"
#include "gate/sandbox/closed_paths.h"
#include "gate/sandbox/set_aside.h"
#include "sandbox/file_plan.h"

namespace toolgate {
namespace {

// A loopback port that is free on the host is left for the command's own server.
bool leads_to_host(const std::string& host_and_port) {
  const auto host = parse_endpoint(host_and_port);
  if (!host || locality_of(host->host) != Locality::loopback) return host.has_value();
  return std::ranges::any_of(std::array{"127.0.0.1", "[::1]"}, [&](const char* loopback) {
    const Endpoint address{loopback, host->port};
    return !bind_to(new_socket(family_of(address), Protocol::tcp), address, Protocol::tcp) &&
           (errno == EADDRINUSE || errno == EACCES);
  });
}

}  // namespace

std::vector<std::string> RunningCommand::obstacles(std::string_view last_output,
                                                   bool has_failed) const {
  if (!rules_) return {};
  return likely_obstacles(plan_, *rules_, last_output,
                          has_failed ? Clues::also_command : Clues::output);
}

void RunningCommand::note(const std::string& text) {
  constexpr std::size_t most_notes = 20;
  if (notes_.size() == most_notes || std::ranges::count(notes_, text) > 0) return;
  notes_.push_back(text);
  if (on_note_) on_note_(text);
}

std::vector<std::string> RunningCommand::finish() {
  live_.reset();
  process_.reset();
  if (owner_.running_.erase(this) == 0) return {};
  if (!hosts_.empty()) owner_.open_hosts();
  if (!request_.only_essentials) {
    for (const std::string& text :
         set_aside_created(plan_, request_, *rules_, owner_.survey_, spared_))
      note(text);
  }
  return std::move(notes_);
}

CommandSandbox::CommandSandbox(Planner& planner, EgressContext context,
                               ScriptDoor::Handler for_scripts)
    : planner_(planner),
      context_(std::move(context)),
      for_scripts_(std::move(for_scripts)),
      survey_(disk(), settled_folder_stamp) {}

Result<std::unique_ptr<RunningCommand>> CommandSandbox::start(CommandOrder order) {
  auto output = make_pipe();
  TOOLGATE_CHECK(output);
  if (!order.input) order.input = Fd(open("/dev/null", O_RDONLY | O_CLOEXEC));
  auto running = std::make_unique<RunningCommand>(*this);
  Launch launch{.command = order.command,
                .streams = {order.input.get(), output->write.get(), output->write.get()}};

  if (order.confinement != Confinement::none) {
    TOOLGATE_CHECK(make_plan(*running, order));
    TOOLGATE_CHECK(set_up_network(running->plan_));
    launch.command = running->plan_.command;
    launch.plan = &running->plan_;
    launch.network = network_.get();
    std::ranges::copy_if(order.hosts, std::back_inserter(running->hosts_), leads_to_host);
    running_.insert(running.get());
    if (!running->hosts_.empty()) open_hosts();
    for (const OpenedPath& opened : running->request_.opened) {
      if (opened.effect != EffectKind::read) spare(opened.path);
    }
  }
  auto process = Process::start(launch);
  TOOLGATE_CHECK(process);
  running->process_ = std::move(*process);
  running->output_ = std::move(output->read);
  if (running->live_) running->live_->follow(*running->process_);
  return running;
}

void CommandSandbox::follow_policy() {
  const std::shared_ptr<const Policy>& policy = context_.policy.loaded();
  if (egress_) egress_->follow_policy();
  for (RunningCommand* running : running_) {
    if (running->live_) running->live_->fits(policy);
  }
  refence();
}

void CommandSandbox::refence() {
  for (RunningCommand* running : running_) {
    if (!running->live_ || running->live_->is_current() || !running->live_->is_too_open()) continue;
    running->note("it was killed, since its sandbox cannot close all that the policy now does");
    running->process_->signal_group(SIGKILL);
  }
}

void CommandSandbox::spare(const std::string& path) {
  for (RunningCommand* running : running_) running->spared_.push_back(path);
}

Result<std::string> CommandSandbox::temporary_folder() {
  if (!temporary_) {
    auto made = SessionFolder::in_state(planner_.workspace().folders.state);
    TOOLGATE_CHECK(made);
    temporary_ = std::move(*made);
  }
  // One level down, so that no sandbox can take the folder's lock.
  std::string folder = join_path(temporary_->path(), "tmp");
  TOOLGATE_CHECK(make_private_folders(folder));
  return folder;
}

Result<> CommandSandbox::make_plan(RunningCommand& running, CommandOrder& order) {
  running.policy_ = context_.policy.loaded();
  const Policy& policy = *running.policy_;
  running.rules_ = std::make_unique<PathRules>(policy, nullptr);
  const PathRules& rules = *running.rules_;
  auto request = planner_.request(rules, std::move(order.command));
  TOOLGATE_CHECK(request);
  TOOLGATE_CHECK(planner_.prepare(*request));

  request->only_essentials = order.confinement == Confinement::network_only;
  if (!request->only_essentials) {
    const auto temporary = temporary_folder();
    TOOLGATE_CHECK(temporary);
    if (!door_) {
      auto door = ScriptDoor::open(policy.places().state, for_scripts_);
      TOOLGATE_CHECK(door);
      door_ = std::move(*door);
    }
    request->shared_temporary = *temporary;
    request->gate_socket = door_->path();
    request->opened = std::move(order.paths);
    if (assess(request->machine, request->tier).tier == Tier::full) {
      std::erase_if(request->opened, [&](const OpenedPath& opened) {
        return is_session_temporary(policy, opened.path, disk());
      });
    }
    // What is open anyway must not make the walk go anywhere new.
    std::erase_if(request->opened, [&](const OpenedPath& opened) {
      const Stance stance = rules.stance(opened.path, disk().kind_of(opened.path));
      return opened.effect == EffectKind::read && stance.read == Opening::open;
    });
    if (is_folder(policy.places().logs))
      request->opened.push_back({EffectKind::read, policy.places().logs});
  }
  running.request_ = *request;

  if (order.confinement == Confinement::long_lived) {
    running.live_ = std::make_unique<LiveSandbox>(planner_, running.policy_, "");
    TOOLGATE_CHECK(running.live_->make_plan(std::move(*request)));
    running.plan_ = running.live_->plan();
    return {};
  }
  const bool is_first = !request->only_essentials && !std::exchange(has_surveyed_, true);
  if (is_first) planner_.recall(rules, survey_);
  auto plan = compile_plan(rules, *request, survey_);
  TOOLGATE_CHECK(plan);
  if (is_first) planner_.remember(rules, survey_);
  running.plan_ = std::move(*plan);
  return {};
}

// The network belongs to a sandbox in which no program ever starts.
Result<> CommandSandbox::set_up_network(const Plan& plan) {
  if (plan.tier() != Tier::full) return {};
  if (!network_) {
    const Plan empty{.enforcement = plan.enforcement};
    auto holder =
        spawn({.command = {.cwd = "/"}, .plan = &empty, .is_held = true, .body = [] { return 0; }});
    TOOLGATE_CHECK(holder);
    auto network = holder->process->network();
    TOOLGATE_CHECK(network);
    network_holder_ = std::move(holder->process);
    network_ = std::move(*network);
  }
  if (!plan.has_broker()) {
    egress_.reset();
  } else if (!egress_) {
    egress_ = std::make_unique<Egress>(context_, "", std::vector<std::string>(), *network_holder_,
                                       [this](const std::string& failure) {
                                         // The loopback is shared, so any of the commands may have
                                         // made the connection.
                                         for (RunningCommand* running : running_)
                                           running->note(failure);
                                       });
  }
  return {};
}

void CommandSandbox::open_hosts() {
  std::vector<std::string> hosts;
  for (const RunningCommand* running : running_)
    hosts.insert(hosts.end(), running->hosts_.begin(), running->hosts_.end());
  if (egress_) egress_->listen_for(std::move(hosts));
}

}  // namespace toolgate
