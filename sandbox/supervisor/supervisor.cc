#include "sandbox/supervisor/supervisor.h"

#include <linux/capability.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <latch>
#include <mutex>

#include "base/async/future.h"
#include "base/async/thread.h"
#include "base/os/files.h"
#include "base/text.h"
#include "sandbox/linux/control.h"
#include "sandbox/supervisor/file_acts.h"
#include "sandbox/supervisor/lent_sockets.h"
#include "sandbox/supervisor/own_devices.h"
#include "sandbox/supervisor/same_processor.h"
#include "sandbox/supervisor/socket_acts.h"

namespace toolgate::sandbox {
namespace {

// Linux 6.6: the program and the supervisor take turns on one processor.
constexpr unsigned long set_listener_flags = SECCOMP_IOW(4, __u64);
constexpr unsigned long wake_on_same_processor = 1;

constexpr int restart_after_signal = 512;  // The kernel's ERESTARTSYS.
constexpr int fifo_pause_ms = 2;
constexpr int ask_pause_ms = 100;
constexpr int rest_ms = 250;
constexpr std::size_t most_notes_kept = 20;

// It acts with the rights of the program, which has no capability. This holds for one thread.
bool lay_down_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> held{};
  if (syscall(SYS_capget, &header, held.data()) != 0) return false;
  for (__user_cap_data_struct& part : held) part.effective = 0;
  return syscall(SYS_capset, &header, held.data()) == 0;
}

constexpr std::uint64_t signal_bit(int number) {
  return std::uint64_t{1} << static_cast<unsigned>(number - 1);
}

}  // namespace

class Supervisor::Watch {
 public:
  Watch(Plan plan, Terms terms, Fd socket)
      : plan_(std::move(plan)),
        terms_(std::move(terms)),
        socket_(std::move(socket)),
        judge_(plan_, terms_.rules) {}

  bool is_usable() const { return static_cast<bool>(bell_); }

  void order(std::function<void(Watch&)> work) {
    const std::scoped_lock lock(mutex_);
    orders_.push_back(std::move(work));
    eventfd_write(bell_.get(), 1);
  }

  void sum_up(Summary& summary) {
    if (files_) {
      files_->funnels().drain();
      summary.read_stand_ins = files_->stand_ins().take_read();
    }
    summary.notes = std::move(notes_);
  }

  void run() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    // With its listener closed, each act fails.
    const bool is_fit = lay_down_capabilities();
    while (!is_over_) {
      wait_and_work();
      if (!is_fit) listener_ = Fd();
      for (auto& work : take_deferred()) terms_.pass_on(std::move(work));
    }
    if (files_) files_->funnels().drain();
    listener_ = Fd();
  }

  void stop() { is_over_ = true; }
  void adopt(SharedRules rules) { judge_.adopt(std::move(rules)); }

  void answer(std::uint64_t id, const Cleared& cleared, std::uint16_t brokers_port) {
    auto found = waiting_.extract(id);
    if (!found) return;
    Waiting& waiting = found.mapped();
    if (waiting.is_for_port) {
      paused_.take_up(waiting.notice);
      const Tried<Act> act = paused_.act();
      conclude(waiting.notice, act && lent_ ? lent_->lead(*act, brokers_port) : GoOn());
      return;
    }
    const auto is_cleared = [&](const std::string& key) { return cleared.contains(key); };
    if (!std::ranges::all_of(waiting.needed, is_cleared)) {
      reply(id, EACCES);
      return;
    }
    // Files and memory may have changed meanwhile, so it is judged anew.
    waiting.cleared.insert(cleared.begin(), cleared.end());
    attend(waiting.notice, std::move(waiting.cleared));
  }

 private:
  struct Waiting {
    seccomp_notif notice{};
    Cleared cleared;
    std::vector<std::string> needed;
    bool is_for_reader = false;
    bool is_for_port = false;
  };

  void wait_and_work() {
    std::vector<pollfd> events{{bell_.get(), POLLIN, 0},
                               {(socket_ ? socket_ : listener_).get(), POLLIN, 0}};
    for (const int funnel : files_ ? files_->funnels().descriptors() : std::vector<int>())
      events.push_back({funnel, POLLIN, 0});
    const bool awaits_reader =
        std::ranges::any_of(waiting_, [](const auto& each) { return each.second.is_for_reader; });
    const int pause_ms = awaits_reader ? fifo_pause_ms : ask_pause_ms;
    const int idle_ms = has_acted_ && terms_.keeper ? rest_ms : -1;
    if (poll(events.data(), events.size(), waiting_.empty() ? idle_ms : pause_ms) == 0 &&
        std::exchange(has_acted_, false) && terms_.keeper)
      terms_.keeper->note_pause();
    if (files_) files_->funnels().drain();
    if (events[0].revents != 0) obey_orders();
    if (events[1].revents != 0 && socket_) {
      take_listener();
    } else if ((events[1].revents & POLLIN) != 0) {
      take_notice();
    } else if (events[1].revents != 0) {
      listener_ = Fd();  // No process is left.
    }
    if (waiting_.empty()) return;
    const auto now = std::chrono::steady_clock::now();
    if (now - last_look_ < std::chrono::milliseconds(pause_ms)) return;
    last_look_ = now;
    look_at_waiting();
  }

  void obey_orders() {
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    std::unique_lock lock(mutex_);
    const auto orders = std::exchange(orders_, {});
    lock.unlock();
    for (const auto& work : orders) work(*this);
  }

  void take_listener() {
    if (auto packet = receive_control(socket_.get())) listener_ = std::move(packet->fd);
    socket_ = Fd();
    ioctl(listener_.get(), set_listener_flags, wake_on_same_processor);
  }

  void take_notice() {
    seccomp_notif notice{};
    if (ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) return;
    if (!files_) {
      paused_.take_up(notice);
      first_thread_ = paused_.thread();
      places_.emplace(plan_, paused_.open_root());
      files_.emplace(plan_, paused_, *places_, judge_, terms_.keeper.get(),
                     [this](std::string note) {
                       if (notes_.size() < most_notes_kept) notes_.push_back(note);
                       terms_.pass_on(std::bind_front(terms_.tell, std::move(note)));
                     });
      sockets_.emplace(paused_, *places_, *session_sockets_);
      if (plan_.has_lent_sockets()) lent_.emplace(paused_, *session_sockets_);
    }
    attend(notice, {});
  }

  void attend(const seccomp_notif& notice, Cleared cleared) {
    has_acted_ = true;
    paused_.take_up(notice);
    Tried<Act> act = paused_.act();
    Outcome outcome = perform(act, cleared);
    conclude(notice, std::move(outcome), std::move(cleared),
             act ? std::move(act->words) : std::vector<std::string>());
  }

  void conclude(const seccomp_notif& notice, Outcome outcome, Cleared cleared = {},
                std::vector<std::string> words = {}) {
    if (const auto* done = std::get_if<Done>(&outcome)) {
      reply(notice.id, done->error);
    } else if (std::holds_alternative<GoOn>(outcome)) {
      reply(notice.id, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
    } else if (auto* opened = std::get_if<Opened>(&outcome)) {
      hand_in(notice.id, *opened);
    } else if (auto* objected = std::get_if<Objected>(&outcome)) {
      Waiting& waiting = waiting_[notice.id] = {notice, std::move(cleared)};
      if (!objected->is_checkout) waiting.needed = mapped(objected->objections, &Objection::key);
      put({notice.id, paused_.command_line(), paused_.link("cwd"), std::move(words),
           std::move(objected->objections), objected->is_checkout});
    } else if (const auto* use = std::get_if<PortUse>(&outcome)) {
      waiting_[notice.id] = {.notice = notice, .is_for_port = true};
      put({.id = notice.id, .port = *use});
    } else {
      waiting_[notice.id] = {
          .notice = notice, .cleared = std::move(cleared), .is_for_reader = true};
    }
  }

  Outcome perform(Tried<Act>& act, const Cleared& cleared) {
    switch (paused_.deed()) {
      case Deed::set_umask:
        paused_.forget_umask();
        return GoOn();
      case Deed::make_socket:
        return act && lent_ ? lent_->make(*act) : GoOn();
      case Deed::listen:
      case Deed::connect:
        return act ? use_socket(*act) : GoOn();
      case Deed::bind:
        if (act && lent_) lent_->note_bind(*act);
        return act ? files_->perform(*act, cleared) : Done{act.error()};
      case Deed::run:
        return act ? judge_start(*act, cleared) : Done{act.error()};
      case Deed::open:
        // A program whose memory cannot be read still gets what Landlock lets it read.
        if (!act && plan_.tier() != Tier::full) return GoOn();
        [[fallthrough]];
      default:
        return act ? use_file(*act, cleared) : Done{act.error()};
    }
  }

  Outcome use_file(Act& act, const Cleared& cleared) {
    if (plan_.tier() != Tier::full) {
      if (auto terminal = open_own_terminal(paused_, act)) return std::move(*terminal);
      make_shared_memory_private(plan_, act);
    }
    return files_->perform(act, cleared);
  }

  Outcome use_socket(const Act& act) {
    if (plan_.tier() == Tier::full) return sockets_->perform(act);
    if (!lent_) return GoOn();
    if (act.deed == Deed::listen) lent_->note_listen(act);
    const auto address = endpoint_in(act.bytes);
    return address ? lent_->connect(act, *address) : GoOn();
  }

  void put(Inquiry inquiry) const {
    terms_.pass_on(
        [put = terms_.put, inquiry = std::move(inquiry)]() mutable { put(std::move(inquiry)); });
  }

  // Whoever launched the sandbox has chosen its first program, and that program's interpreter.
  bool is_launching() {
    if (terms_.judges_first_program || paused_.thread() != first_thread_) return false;
    return !std::exchange(has_launched_, true) || paused_.link("exe").ends_with("/env");
  }

  Outcome judge_start(Act& act, const Cleared& cleared) {
    if (act.words.empty()) act.words.emplace_back();
    act.words.front() =
        std::string(base_name(act.at.path.empty() ? act.words.front() : act.at.path));
    files_->stand_ins().choose_git_excludes(act.words);
    if (is_launching()) return GoOn();
    if (plan_.tier() != Tier::full) files_->tell_if_too_new_to_run(act.at);
    Objection objection{judge_.rules().policy().judge_program(act.words, paused_.link("cwd"))};
    if (objection.effect.verdict == Verdict::allow || cleared.contains(objection.key()))
      return GoOn();
    // A search of the PATH tries many that are not there.
    const auto program = places_->find(paused_, act.at, LastLink::followed);
    if (!program || !program->exists()) return Done{program ? program->absence : program.error()};
    return Objected{{std::move(objection)}};
  }

  void reply(std::uint64_t id, int error, unsigned flags = 0) const {
    seccomp_notif_resp response{.id = id, .error = -error, .flags = flags};
    ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }

  void hand_in(std::uint64_t id, Opened& opened) const {
    seccomp_notif_addfd gift{.id = id,
                             .srcfd = static_cast<unsigned>(opened.file.get()),
                             .newfd_flags = opened.closes_on_exec ? O_CLOEXEC : 0U};
    seccomp_notif_resp response{.id = id};
    {
      const SameProcessor near(paused_.thread());
      response.val = ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
      response.error = -error_of(response.val);
    }
    if (opened.made && response.error == -EMFILE)
      unlinkat(opened.made->folder.get(), opened.made->name.c_str(), 0);
    opened.file = Fd();  // Or a program that closes the file and runs it would find it busy.
    ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
  }

  // Only a deadly signal wakes a program that the supervisor has taken up. An ask gives way to
  // those by which a person ends a program, since a call that is restarted would ask again.
  int interruption(const Waiting& waiting) {
    paused_.take_up(waiting.notice);
    constexpr std::uint64_t endings =
        signal_bit(SIGINT) | signal_bit(SIGTERM) | signal_bit(SIGHUP) | signal_bit(SIGQUIT);
    const std::uint64_t signals = paused_.waiting_signals();
    if (waiting.is_for_reader && signals != 0 && paused_.is_only_thread())
      return restart_after_signal;
    return (signals & endings) != 0 ? EINTR : 0;
  }

  void look_at_waiting() {
    for (std::uint64_t id : mapped(waiting_, [](const auto& each) { return each.first; })) {
      const bool is_there = ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0;
      const int error = is_there ? interruption(waiting_.at(id)) : ESRCH;
      if (error == 0 && !waiting_.at(id).is_for_reader) continue;
      Waiting waiting = std::move(waiting_.extract(id).mapped());
      if (error == 0) {
        attend(waiting.notice, std::move(waiting.cleared));
        continue;
      }
      reply(id, error);
      terms_.pass_on(std::bind_front(terms_.withdraw, id));
    }
  }

  const Plan plan_;
  const Terms terms_;
  Fd socket_;  // Until the listener has come through it.
  Fd listener_;
  bool is_over_ = false;
  bool has_acted_ = false;  // Since the last rest.
  pid_t first_thread_ = 0;
  bool has_launched_ = false;
  Paused paused_;
  ChangeJudge judge_;
  std::optional<PlaceFinder> places_;
  std::optional<FileActs> files_;
  std::shared_ptr<SessionSockets> session_sockets_ =
      terms_.sockets ? terms_.sockets : std::make_shared<SessionSockets>();
  std::optional<SocketActs> sockets_;
  std::optional<LentSockets> lent_;
  std::vector<std::string> notes_;
  std::map<std::uint64_t, Waiting> waiting_;
  std::chrono::steady_clock::time_point last_look_;

  Fd bell_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::vector<std::function<void(Watch&)>> orders_;
};

Result<std::unique_ptr<Supervisor>> Supervisor::make(const Plan& plan, Terms terms, Fd launched) {
  std::unique_ptr<Supervisor> made(new Supervisor());
  if (!launched) {
    auto ends = make_control_sockets();
    TOOLGATE_CHECK(ends);
    launched = std::move(ends->gates);
    made->programs_end_ = std::move(ends->other);
  }
  made->watch_ = std::make_unique<Watch>(plan, std::move(terms), std::move(launched));
  if (!made->watch_->is_usable()) return fail_errno("cannot start a supervisor");
  return made;
}

Supervisor::~Supervisor() {
  if (!thread_) return;
  watch_->order(&Watch::stop);
  pthread_join(*thread_, nullptr);
}

Result<> Supervisor::begin() {
  programs_end_ = Fd();
  constexpr std::size_t stack_bytes = std::size_t{512} << 10U;
  thread_ = start_thread(stack_bytes, [this] { watch_->run(); });
  if (!thread_) return fail("cannot start a supervisor, since there is no room for a thread");
  return {};
}

void Supervisor::answer(std::uint64_t id, Cleared cleared, std::uint16_t brokers_port) {
  watch_->order([id, cleared = std::move(cleared), brokers_port](Watch& watch) {
    watch.answer(id, cleared, brokers_port);
  });
}

Supervisor::Summary Supervisor::sum_up() {
  Summary summary;
  if (!thread_) return summary;
  const auto done = std::make_shared<std::latch>(1);
  watch_->order([&summary, done](Watch& watch) {
    watch.sum_up(summary);
    done->count_down();
  });
  done->wait();
  return summary;
}

void Supervisor::adopt(SharedRules rules) {
  watch_->order([rules = std::move(rules)](Watch& watch) { watch.adopt(rules); });
}

}  // namespace toolgate::sandbox
