#include "sandbox/spare.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/stamps.h"
#include "base/text.h"
#include "sandbox/supervisor/file_key.h"

namespace toolgate::sandbox {
namespace {

// A mount stays with its file when another takes that name. A folder's time is left out, since it
// changes with each name in it.
std::string stamps_of(const Plan& plan) {
  std::string stamps;
  for (const Mount& mount : plan.mounts) {
    const bool has_source = mount.is_private() || mount.kind == Mount::Kind::read_only;
    const std::string& path = has_source && !mount.source.empty() ? mount.source : mount.path;
    struct statx file{};
    statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_INO | STATX_BTIME, &file);
    stamps += std::apply([](auto... part) { return (format("{} ", part) + ...); }, key_of(file));
    if (!S_ISDIR(file.stx_mode)) stamps += file_stamp(path);
  }
  return stamps;
}

bool builds_the_same(const Plan& a, const Plan& b) {
  const auto are_same = [](const Mount& one, const Mount& other) {
    return one == other && one.look == other.look && one.on_host == other.on_host;
  };
  const auto rest = [](const Plan& plan) {
    return std::tie(plan.enforcement.tier, plan.enforcement.level, plan.limits, plan.landlock,
                    plan.git_excludes, plan.git_excludes_of_protected, plan.is_supervised,
                    plan.shares_processes);
  };
  return !a.overlay && !b.overlay && rest(a) == rest(b) &&
         std::ranges::equal(a.mounts, b.mounts, are_same);
}

// For any other, Landlock needs a rule before it is applied.
bool is_plain_stream(int fd) {
  struct stat status{};
  struct stat null{};
  return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
                                     (S_ISCHR(status.st_mode) && stat("/dev/null", &null) == 0 &&
                                      status.st_rdev == null.st_rdev));
}

short events_of(int fd, short wanted) {
  pollfd watched{.fd = fd, .events = wanted};
  poll(&watched, 1, 0);
  return watched.revents;
}

// Each part ends in a NUL, and the words come last.
std::string packed(const Command& command) {
  std::string text = format("{1}{0}{2}{0}", '\0', command.cwd, command.environment.size());
  const auto add = [&](const std::string& part) {
    text.append(part, 0, part.find('\0')).push_back('\0');
  };
  for (const auto& [name, value] : command.environment) {
    add(name);
    add(value);
  }
  std::ranges::for_each(command.words, add);
  return text;
}

Command unpacked(std::string_view text) {
  const auto next = [&] {
    std::string part(text.substr(0, text.find('\0')));
    text.remove_prefix(part.size() + 1);
    return part;
  };
  Command command{.cwd = next()};
  for (std::size_t left = std::stoul(next()); left > 0; --left) {
    std::string name = next();
    command.environment[std::move(name)] = next();
  }
  while (!text.empty()) command.words.push_back(next());
  return command;
}

// Its standard input brings the command, and then the streams, that one last.
int wait_for_command() {
  send_control(STDIN_FILENO, {.kind = Control::Kind::release});
  auto order = receive_control(STDIN_FILENO);
  if (!order) return launch_failed_status;
  const Command command = unpacked(read_to_end(order->fd.get()));
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO, STDIN_FILENO}) {
    order.reset();  // It may have room for few descriptors.
    order = receive_control(STDIN_FILENO);
    if (!order || dup2(order->fd.get(), stream) < 0) return launch_failed_status;
  }
  become(command);
}

}  // namespace

Result<std::unique_ptr<Spare>> Spare::start(const Launch& like) {
  auto orders = make_control_sockets();
  TOOLGATE_CHECK(orders);
  auto supervisor = make_control_sockets();
  TOOLGATE_CHECK(supervisor);
  auto spare = std::make_unique<Spare>();
  spare->plan_ = *like.plan;
  spare->mount_table_ = Fd(open("/proc/self/mounts", O_RDONLY | O_CLOEXEC));
  spare->stamps_ = stamps_of(spare->plan_);
  const Fd nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  auto process =
      Process::start({.command = {.cwd = "/"},
                      .plan = like.plan,
                      .streams = {orders->other.get(), nowhere.get(), nowhere.get()},
                      .network = like.network,
                      .processes = like.processes,
                      .supervisor = like.plan->is_supervised ? supervisor->other.get() : -1,
                      .body = wait_for_command});
  TOOLGATE_CHECK(process);
  spare->process_ = std::move(*process);
  spare->supervisor_ = std::move(supervisor->gates);
  spare->orders_.emplace(std::move(orders->gates));
  return spare;
}

bool Spare::is_built() const {
  return events_of(orders_->fd(), POLLIN) == POLLIN;
}

bool Spare::fits(const Launch& launch) const {
  return launch.plan != nullptr && is_built() && mount_table_ &&
         events_of(mount_table_.get(), POLLPRI) == 0 &&
         std::ranges::all_of(launch.streams, is_plain_stream) &&
         builds_the_same(plan_, *launch.plan) && stamps_of(plan_) == stamps_;
}

Result<std::unique_ptr<Process>> Spare::run(const Launch& launch) {
  auto command = input_with(packed(launch.command));
  TOOLGATE_CHECK(command);
  const auto hand_in = [this](Fd fd) {
    return send_control(orders_->fd(), {.kind = Control::Kind::socket, .fd = std::move(fd)});
  };
  receive_control(orders_->fd());  // That it is built.
  const auto [input, output, errors] = launch.streams;
  if (!hand_in(std::move(*command)) || !hand_in(Fd::duplicate(errors)) ||
      !hand_in(Fd::duplicate(output)) || !hand_in(Fd::duplicate(input)))
    return fail_errno("cannot start a process");
  return std::move(process_);
}

}  // namespace toolgate::sandbox
