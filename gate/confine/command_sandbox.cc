#include "gate/confine/command_sandbox.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "base/net/address.h"
#include "base/net/sockets.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "gate/confine/closed_paths.h"
#include "gate/confine/set_aside.h"
#include "ruleset/engine/path.h"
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

constexpr std::string_view keep_choice = "keep";
constexpr std::size_t most_files_in_question = 20;

Question question_about(const std::vector<std::string>& files, const std::string& project) {
  std::string text = "toolgate: keep these protected files?\n";
  for (const std::string& file : files)
    text += format("  {}\n", visible(relative_path(file, project)));
  text +=
      "They appeared while a command ran in the background, and the gate cannot tell who made "
      "them.\n"
      "  deny: set them aside now\n  keep: they are yours\n"
      "With no answer, they are set aside when the command ends.";
  return {std::move(text), {std::string(deny_choice), std::string(keep_choice)}};
}

}  // namespace

std::vector<Obstacle> RunningCommand::obstacles(std::string_view last_output,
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

void RunningCommand::review_new_files() {
  if (live_ && asking_.empty()) asking_.start(ask_about_new_files());
}

// In the hours that a job runs, the user makes such files too.
Task<> RunningCommand::ask_about_new_files() {
  // A command in the foreground answers for what appears until it ends.
  const auto is_brief = [](const RunningCommand* other) {
    return !other->live_ && !other->request_.only_essentials;
  };
  while (std::ranges::none_of(owner_.running_, is_brief)) {
    std::vector<std::string> passed = spared_;
    for (const RunningCommand* job : owner_.running_)
      passed.insert(passed.end(), job->asked_about_.begin(), job->asked_about_.end());
    std::vector<std::string> files = files_to_set_aside(plan_, live_->guarded(), *rules_, passed);
    if (files.empty()) break;
    files.resize(std::min(files.size(), most_files_in_question));
    asked_about_.insert(files.begin(), files.end());
    const Question question = question_about(files, policy_->places().project);
    const auto choice = co_await owner_.context_.pipeline().approvals().ask_everywhere(question);
    if (!choice) break;
    if (choice != keep_choice) owner_.tell(set_aside_files(files, *rules_));
    for (const std::string& file : files) {
      if (disk().kind_of(file) == FileKind::missing) {
        asked_about_.erase(file);
      } else if (choice == keep_choice) {
        owner_.spare(file);
      }
    }
  }
}

std::vector<std::string> RunningCommand::finish() {
  asking_.cancel_all();
  const bool was_long_lived = std::exchange(live_, nullptr) != nullptr;
  process_.reset();
  if (owner_.running_.erase(this) == 0) return {};
  if (!hosts_.empty()) owner_.open_hosts();
  if (request_.only_essentials) return std::move(notes_);
  const auto moved = set_aside_created(plan_, request_, *rules_, owner_.survey_, spared_);
  for (const std::string& text : moved) note(text);
  if (was_long_lived) {
    owner_.tell(moved);
  } else {
    for (RunningCommand* job : owner_.running_) job->review_new_files();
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

  std::vector<std::string> written;
  for (const OpenedPath& opened : order.paths) {
    if (opened.effect == EffectKind::write) written.push_back(opened.path);
  }
  if (order.confinement != Confinement::none) {
    TOOLGATE_CHECK(make_plan(*running, order));
    TOOLGATE_CHECK(set_up_network(running->plan_));
    launch.command = running->plan_.command;
    launch.plan = &running->plan_;
    launch.network = network_.get();
    std::ranges::copy_if(order.hosts, std::back_inserter(running->hosts_), leads_to_host);
    running_.insert(running.get());
    if (!running->hosts_.empty()) open_hosts();
  }
  for (const std::string& path : written) spare(path);
  auto process = Process::start(launch);
  TOOLGATE_CHECK(process);
  running->process_ = std::move(*process);
  running->output_ = std::move(output->read);
  if (running->live_) running->live_->follow(*running->process_);
  return running;
}

Result<Plan> CommandSandbox::preview(CommandOrder order) {
  RunningCommand unstarted(*this);
  TOOLGATE_CHECK(make_plan(unstarted, order));
  return std::move(unstarted.plan_);
}

void CommandSandbox::tell(const std::vector<std::string>& notes) {
  constexpr std::size_t most_news = 20;
  for (const std::string& note : notes) {
    if (news_.size() < most_news) news_.push_back("for a background command, " + note);
  }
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
      auto serve_door = ServeDoor::open((*door)->path(), context_.policy.workspace(), {});
      TOOLGATE_CHECK(serve_door);
      door_ = std::move(*door);
      serve_door_ = std::move(*serve_door);
    }
    request->shared_temporary = *temporary;
    request->gate_socket = door_->path();
    request->opened = std::move(order.paths);
    request->programs = std::move(order.programs);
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
    for (OpenedPath& opened : request->opened) opened.around = folder_around(opened, disk());
    if (is_folder(policy.places().logs))
      request->opened.push_back({.path = policy.places().logs, .lifts_ask = true});
  }
  running.request_ = *request;

  if (order.confinement == Confinement::long_lived) {
    running.live_ = std::make_unique<LiveSandbox>(planner_, running.policy_, "");
    TOOLGATE_CHECK(running.live_->make_plan(std::move(*request)));
    running.plan_ = running.live_->plan();
    running.live_->on_guarded_change([&running] { running.review_new_files(); });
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
