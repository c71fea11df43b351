#include "gate/confine/command_sandbox.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ranges>

#include "base/async/workers.h"
#include "base/net/address.h"
#include "base/net/sockets.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/os/stamps.h"
#include "base/text.h"
#include "gate/confine/closed_paths.h"
#include "gate/confine/dotenv.h"
#include "ruleset/engine/path.h"
#include "sandbox/file_plan.h"

namespace toolgate::gate {
namespace {

// A loopback port that is free on the host is left for the command's own server.
bool leads_to_host(const std::string& host_and_port) {
  const auto host = parse_endpoint(host_and_port);
  if (!host || locality_of(host->host) != Locality::loopback) return host.has_value();
  return host->port < sandbox::first_free_port || is_port_in_use(host->port);
}

// No sandbox may write home itself, and so none could make them.
std::vector<std::string> make_in_home(const std::vector<std::string>& folders,
                                      const std::string& home) {
  std::vector<std::string> made;
  for (const std::string& folder : folders) {
    if (!is_within(folder, home)) continue;
    std::string path = home;
    for (const std::string below = relative_path(folder, home);
         const std::string_view name : path_names(below)) {
      path = join_path(path, name);
      if (mkdir(path.c_str(), ACCESSPERMS) != 0) break;
      made.push_back(path);
    }
  }
  return made;
}

}  // namespace

std::vector<Obstacle> RunningCommand::obstacles(std::string_view last_output,
                                                bool has_failed) const {
  if (!rules_) return {};
  std::vector<Obstacle> found =
      likely_obstacles(planned_.plan, *rules_, last_output, has_failed && !has_notes_ ? line_ : "");
  if (has_failed) add_closed_sockets(last_output, has_notes_, found);
  return found;
}

Task<ExitStatus> RunningCommand::wait() {
  const ExitStatus status = co_await process_->wait();
  owner_.prepare_next(*this);
  co_return status;
}

Task<> RunningCommand::until_empty() {
  const bool was_emptied = co_await process_->until_empty();
  if (!was_emptied) owner_.end_shared();
}

void RunningCommand::note(const std::string& text) {
  constexpr std::size_t most_notes = 20;
  if (notes_.size() == most_notes || std::ranges::count(notes_, text) > 0) return;
  notes_.push_back(text);
  has_notes_ = true;
  if (on_note_) on_note_(text);
}

Future<bool> RunningCommand::cut_step() {
  if (supervision_) supervision_->sum_up();
  return gate::cut_step(recorder_);
}

Task<std::vector<std::string>> RunningCommand::finish() {
  if (supervision_) supervision_->sum_up();
  co_await end();
  owner_.running_.erase(this);
  if (is_confined() && !planned_.plan.is_supervised && !planned_.request.only_essentials) {
    planned_.request.widened = planned_.plan.widened;
    owner_.surveyor_->take_events();
    const Result<Planned> now = co_await owner_.surveyor_->replan(rules_, planned_.request);
    const std::string found = now ? new_protected_files(planned_.plan, now->plan.guarded)
                                  : "cannot look for new protected files: " + now.error().message;
    if (!found.empty()) note(found);
  }
  co_return std::move(notes_);
}

RunningCommand::~RunningCommand() {
  if (process_) end();
  // Only those that the command has left empty.
  for (const std::string& folder : made_folders_ | std::views::reverse) rmdir(folder.c_str());
  owner_.running_.erase(this);
}

// Kills it, whether or not anyone waits for that.
Future<bool> RunningCommand::end() {
  live_.reset();
  const std::function<void()> until_gone = std::exchange(process_, nullptr)->abandon();
  supervision_.reset();
  if (!std::exchange(hosts_, {}).empty()) owner_.open_hosts();
  return off_loop(Chore::files, [until_gone, recorder = std::exchange(recorder_, nullptr)] {
    until_gone();
    if (recorder) recorder->finish();
    return true;
  });
}

CommandSandbox::CommandSandbox(Session& session, Planner& planner, ScriptDoor::Handler for_scripts)
    : session_(session), planner_(planner), for_scripts_(std::move(for_scripts)) {}

Task<Result<std::unique_ptr<RunningCommand>>> CommandSandbox::start(CommandOrder order) {
  auto running = std::make_unique<RunningCommand>(*this);
  Result<> started;
  if (order.confinement != Confinement::none) {
    running->made_folders_ = make_in_home(order.new_folders, session_.gate.policy()->places().home);
    // It is built while the plan is made. Any failure shows again at the launch.
    if (const auto enforcement = planner_.enforcement(*session_.gate.policy()))
      std::ignore = start_network_holder(*enforcement);
    co_await next_.settle();
    started = co_await make_plan(*running, order);
  }
  if (started) started = launch(*running, order);
  if (!started) co_return std::unexpected(started.error());
  co_return running;
}

Result<> CommandSandbox::launch(RunningCommand& running, const CommandOrder& order) {
  auto output = make_pipe();
  TOOLGATE_CHECK(output);
  const Fd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const int input = (order.input ? order.input : nothing).get();
  sandbox::Launch launch{.command = order.command,
                         .streams = {input, (order.output ? order.output : output->write).get(),
                                     (order.errors ? order.errors : output->write).get()}};
  running.line_ = order.line;
  if (running.is_confined()) {
    const sandbox::Plan& plan = running.planned_.plan;
    TOOLGATE_CHECK(set_up_network(plan));
    launch.command = plan.command;
    launch.plan = &plan;
    launch.network = network_.get();
    if (plan.shares_processes) launch.processes = processes_.get();
    std::ranges::copy_if(order.hosts, std::back_inserter(running.hosts_), leads_to_host);
    if (plan.is_supervised)
      running.recorder_ = session_.steps.recorder(session_.steps.label(order.identity, order.line));
    running_.insert(&running);
    if (!running.hosts_.empty()) open_hosts();
  }
  const auto spare = running.live_ ? next_.take(launch) : nullptr;
  auto supervision =
      Supervision::prepare(session_, launch, running.rules_,
                           {.line = order.line,
                            .judged = order.judged,
                            .answered = order.answered,
                            .recorder = running.recorder_,
                            .sockets = sockets_,
                            .ports = git_door_ ? git_door_->port_terms()
                                               : PortUses::Terms{[this] { return egress_.get(); }},
                            .report = std::bind_front(&RunningCommand::note, &running)},
                           spare ? spare->take_supervisor() : Fd());
  TOOLGATE_CHECK(supervision);
  running.supervision_ = std::move(*supervision);
  auto process = spare ? spare->run(launch) : sandbox::Process::start(launch);
  TOOLGATE_CHECK(process);
  running.process_ = std::move(*process);
  running.output_ = std::move(output->read);
  if (running.live_) running.live_->follow(*running.process_);
  return running.supervision_ ? running.supervision_->begin() : Result<>();
}

Task<Result<sandbox::Plan>> CommandSandbox::preview(CommandOrder order) {
  RunningCommand unstarted(*this);
  const Result<> made = co_await make_plan(unstarted, order);
  if (!made) co_return std::unexpected(made.error());
  co_return std::move(unstarted.planned_.plan);
}

void CommandSandbox::prepare_next(const RunningCommand& last) {
  if (!last.live_ || !network_ || (last.planned_.plan.shares_processes && !processes_)) return;
  next_.prepare({surveyor_, last.rules_, last.planned_.request, network_.get(), processes_.get()});
}

void CommandSandbox::follow_policy() {
  for (RunningCommand* running : running_) {
    if (!running->live_) continue;
    running->live_->adopt(session_.gate.policy());
    running->live_->catch_up();
  }
}

Task<> CommandSandbox::refence() {
  for (RunningCommand* running : std::set(running_)) {
    if (running_.contains(running) && running->live_) co_await running->live_->catch_up();
  }
}

ExcusedTime CommandSandbox::time_waited() const {
  return [&approvals = session_.approvals] { return approvals.time_waited(""); };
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

Result<sandbox::PlanRequest> CommandSandbox::request_for(const sandbox::PathRules& rules,
                                                         const CommandOrder& order) {
  auto request = planner_.request(rules, order.command, order.outer.value_or(own_environment()));
  TOOLGATE_CHECK(request);
  request->only_essentials = order.confinement == Confinement::network_only;
  if (request->only_essentials) return request;

  const auto temporary = temporary_folder();
  TOOLGATE_CHECK(temporary);
  if (!door_) {
    auto door = ScriptDoor::open(planner_.workspace().folders.state, for_scripts_);
    TOOLGATE_CHECK(door);
    auto serve_door = ServeDoor::open((*door)->path(), session_, {});
    TOOLGATE_CHECK(serve_door);
    auto git_door =
        std::make_unique<GitDoor>((*door)->path(), session_, [this] { return egress_.get(); });
    TOOLGATE_CHECK(git_door->open());
    git_door_ = std::move(git_door);
    door_ = std::move(*door);
    serve_door_ = std::move(*serve_door);
  }
  request->shared_temporary = *temporary;
  request->gate_socket = door_->path();
  request->programs = order.programs;
  request->has_real_dotenv = order.has_real_dotenv || gets_real_dotenv(rules.policy(), order.line);
  request->own_files = order.own_files;
  request->shares_processes = order.confinement == Confinement::shared;
  const bool has_own_temporary =
      sandbox::assess(request->machine, request->tier).tier == sandbox::Tier::full;
  const std::string& logs = session_.info.logs;
  for (const std::string& folder : rules.policy().nearby_folders()) {
    const auto lies_in_it = [&](const sandbox::OpenedPath& opened) {
      return is_within(opened.path, folder) && !is_within(opened.path, session_.info.project);
    };
    if (is_folder(folder) && std::ranges::any_of(order.paths, lies_in_it))
      request->nearby.push_back(folder);
  }
  for (const sandbox::OpenedPath& opened : order.paths) {
    if (has_own_temporary && sandbox::is_session_temporary(rules.policy(), opened.path, disk()))
      continue;
    // What is open anyway must not make the walk go anywhere new.
    if (opened.effect == EffectKind::read &&
        (is_within(opened.path, logs) ||
         rules.stance(opened.path, disk().kind_of(opened.path)).read == sandbox::Opening::open))
      continue;
    request->opened.emplace_back(opened).around = sandbox::folder_around(opened, disk());
  }
  if (is_folder(logs)) request->opened.push_back({.path = logs, .lifts_ask = true});
  return request;
}

Task<Result<>> CommandSandbox::make_plan(RunningCommand& running, const CommandOrder& order) {
  if (!surveyor_) surveyor_ = std::make_shared<Surveyor>(planner_);
  // A deny that is written while the plan is made holds for the command.
  do {
    running.live_ = std::make_unique<LiveSandbox>(session_.gate, planner_, surveyor_, "");
    running.rules_ = running.live_->shared_rules();
    auto request = request_for(*running.rules_, order);
    if (!request) co_return std::unexpected(request.error());
    Result<Planned> planned = co_await running.live_->make_plan(std::move(*request));
    if (!planned) co_return std::unexpected(planned.error());
    running.planned_ = std::move(*planned);
    co_await session_.gate.catch_up();
  } while (&running.rules_->policy() != session_.gate.policy().get());
  if (order.confinement == Confinement::network_only) running.live_.reset();
  if (order.confinement == Confinement::long_lived || order.confinement == Confinement::shared) {
    running.live_->on_too_open([this, &running,
                                is_shared = order.confinement == Confinement::shared] {
      if (is_shared && &running.rules_->policy() == session_.gate.policy().get()) return;
      running.note("it was killed, since its sandbox cannot close all that the policy now does");
      if (is_shared) {
        running.process_->kill_all();
      } else {
        running.process_->signal_group(SIGKILL);
      }
    });
  }
  co_return Result<>();
}

// The network belongs to a sandbox in which no program ever starts.
Result<> CommandSandbox::start_network_holder(const sandbox::Enforcement& enforcement) {
  if (enforcement.tier != sandbox::Tier::full || network_holder_) return {};
  const sandbox::Plan empty{.enforcement = enforcement};
  auto holder = sandbox::spawn(
      {.command = {.cwd = "/"}, .plan = &empty, .is_held = true, .body = [] { return 0; }});
  TOOLGATE_CHECK(holder);
  network_holder_ = std::move(holder->process);
  return {};
}

Result<> CommandSandbox::share_namespaces(const sandbox::Plan& plan) {
  TOOLGATE_CHECK(start_network_holder(plan.enforcement));
  if (!network_) {
    auto network = network_holder_->network();
    if (!network) network_holder_.reset();
    TOOLGATE_CHECK(network);
    network_ = std::move(*network);
  }
  if (plan.shares_processes && !processes_) {
    auto processes = network_holder_->processes();
    TOOLGATE_CHECK(processes);
    processes_ = std::move(*processes);
  }
  return {};
}

Result<> CommandSandbox::set_up_network(const sandbox::Plan& plan) {
  if (plan.tier() == sandbox::Tier::full) TOOLGATE_CHECK(share_namespaces(plan));
  if (!plan.has_broker()) {
    end_egress();
  } else if (!egress_) {
    egress_ = std::make_unique<Egress>(session_, "", std::vector<std::string>(),
                                       network_holder_.get(), [this](const std::string& failure) {
                                         // The loopback is shared, so any of the commands may have
                                         // made the connection.
                                         for (RunningCommand* running : running_)
                                           running->note(failure);
                                       });
  }
  return {};
}

void CommandSandbox::end_egress() {
  if (git_door_ && egress_) git_door_->end_transfers();
  egress_.reset();
}

// What a killed keeper leaves has no supervisor and gets no new fence, and only this ends it.
void CommandSandbox::end_shared() {
  if (!network_holder_) return;
  end_egress();
  next_.drop();
  network_ = Fd();
  processes_ = Fd();
  start_chore(Chore::reaping, std::exchange(network_holder_, nullptr)->abandon());
}

void CommandSandbox::open_hosts() {
  std::vector<std::string> hosts;
  for (const RunningCommand* running : running_)
    hosts.insert(hosts.end(), running->hosts_.begin(), running->hosts_.end());
  if (egress_) egress_->listen_for(std::move(hosts));
}

}  // namespace toolgate::gate
