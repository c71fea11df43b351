// Times one client's allowed calls while another client of the same gate causes slow work.
//
// A call is sent every 2 ms, and timed from when it was due. The project has 150,000 files. The
// rows for another gate show what sharing two cores costs by itself.
#include <netinet/in.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <functional>
#include <future>
#include <thread>

#include "base/net/sockets.h"
#include "bench/gate/echo_client.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"
#include "sandbox/linux/namespaces.h"
#include "state/store/database.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr int folders = 7'500;
constexpr int files_per_folder = 20;
constexpr auto pace = 2ms;
constexpr double target_ms = 10;

constexpr const char* policy = R"(
builtins = true
tools.allow = ["mcp:echo:*"]
read.deny = [".env", ".env.*"]
net.allow = ["hangs.test"]

[servers.echo]
command = "{}"
prefix = false
)";

void insist(bool holds, std::string_view what) {
  if (!holds) throw std::runtime_error(std::string(what));
}

// In a network of the benchmark's own, whose one name server never answers.
Fd silence_names(const Scratch& scratch) {
  const sandbox::Account account{geteuid(), getegid()};
  insist(unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET) == 0 &&
             sandbox::map_account(account) && sandbox::bring_up_loopback(),
         "cannot make namespaces");
  const fs::path settings = scratch.folder() / "resolv.conf";
  std::ofstream(settings) << "nameserver 127.0.0.1\noptions timeout:3 attempts:1\n";
  insist(mount(settings.c_str(), "/etc/resolv.conf", nullptr, MS_BIND, nullptr) == 0,
         "cannot mount over /etc/resolv.conf");
  auto server = bind_to(new_socket(AF_INET, Protocol::udp), {"127.0.0.1", 53}, Protocol::udp);
  insist(server.has_value(), "cannot listen on port 53");
  return std::move(*server);
}

void add_packages() {
  for (int number = 0; number < folders; ++number) {
    const fs::path folder = format("node_modules/package{}/part{}", number / 10, number % 10);
    fs::create_directories(folder);
    for (int file = 0; file < files_per_folder; ++file)
      std::ofstream(folder / format("file{}.js", file)).flush();
  }
  sync();
}

// The slow work, and what comes before each round of it untimed.
struct SlowCase {
  std::string_view title;
  int rounds = 1;
  std::function<void()> work;
  std::function<void()> prepare = [] {};
};

// A call is timed from when it was due, so one long stall counts for each call that it held up.
double ninety_ninth_during(EchoClient& client, const SlowCase& slow) {
  Timings calls;
  Timings works;
  for (int round = 0; round < slow.rounds; ++round) {
    slow.prepare();
    const Steady::time_point start = Steady::now();
    auto work = std::async(std::launch::async, slow.work);
    for (auto due = start + pace;
         work.wait_until(due) != std::future_status::ready || due < Steady::now(); due += pace) {
      client.time_call();
      calls.add_since(due);
    }
    work.get();
    works.add_since(start);
  }
  std::cout << format("  {:<34}{:>9.0f} ms{:>9.2f} ms{:>9.2f} ms\n", slow.title,
                      works.percentile(50), calls.percentile(50), calls.percentile(99));
  return calls.percentile(99);
}

bool run(const std::vector<std::string>& programs) {
  const Scratch scratch;
  const Fd name_server = silence_names(scratch);
  const std::string policy_text = format(policy, programs[1]);
  scratch.enter_project("large", policy_text, programs[0]);
  add_packages();
  const fs::path state = scratch.folder() / "home/.local/state/toolgate";
  setenv("TOOLGATE_TOKEN", bench_token, 1);
  BackgroundCommand gate({programs[0], "serve", "--listen", "127.0.0.1:0"});
  int port = std::stoi(gate.text_after("listening on http://127.0.0.1:"));

  EchoClient timed(port, EchoClient::Era::legacy, 0);
  timed.time_call();
  std::optional<EchoClient> other;
  const auto start_session = [&] {
    other.emplace(port, EchoClient::Era::legacy, 1).time_call();
    for (const auto& entry : fs::directory_iterator(state / "cache")) {
      if (entry.path().filename().string().starts_with("survey")) fs::remove(entry);
    }
  };
  const auto calling = [&](std::string_view tool, std::string_view arguments,
                           std::string_view sign) {
    return [=, &other] {
      const std::string reply = other->call(tool, arguments);
      insist(reply.contains(sign), reply);
    };
  };
  const auto echo = calling("bash", R"({"command":"echo ran"})", R"("ran\n")");
  const auto ask_while_locked = [&] {
    auto database = state::Database::open(state / "state.db");
    insist(database && database->execute("BEGIN EXCLUSIVE"), "cannot lock state.db");
    const Steady::time_point start = Steady::now();
    std::ofstream("toolgate.toml") << policy_text;
    calling("write", R"({"path":"a","content":""})", "needs approval")();
    insist(Steady::now() - start > 4s, "no call waited for state.db");
  };
  const auto look_up = [&] {
    calling("fetch", R"({"url":"http://hangs.test/"})", "isError")();
    char query = 0;
    insist(recv(name_server.get(), &query, 1, MSG_DONTWAIT) == 1, "no name was looked up");
  };

  std::cout << format("A call every 2 ms, in a project of {} files\n  {:<34}{:>12}{:>12}{:>12}\n",
                      folders * files_per_folder, "While", "it takes", "median", "p99");
  const double idle =
      ninety_ninth_during(timed, {"Nothing else", 1, [] { std::this_thread::sleep_for(4s); }});
  Verdicts verdicts;
  std::vector<std::pair<std::string_view, double>> delays;
  for (const SlowCase& slow : std::vector<SlowCase>{
           {"A session's first `bash`", 5, echo, start_session},
           {"A later `bash`", 40, echo},
           {"Judging `rm -rf node_modules`", 5,
            calling("bash", R"({"command":"rm -rf node_modules"})", "needs approval")},
           {"A locked state.db", 1, ask_while_locked, start_session},
           {"A name look-up that hangs", 1, look_up}})
    delays.emplace_back(slow.title, ninety_ninth_during(timed, slow) - idle);
  // What the same work costs just by sharing the processors.
  BackgroundCommand apart({programs[0], "serve", "--listen", "127.0.0.1:0"});
  port = std::stoi(apart.text_after("listening on http://127.0.0.1:"));
  ninety_ninth_during(timed, {"A first `bash` in another gate", 5, echo, start_session});
  ninety_ninth_during(timed, {"A later `bash` in another gate", 40, echo});
  for (const auto& [title, delay] : delays)
    verdicts.at_most(format("{}: ms added to the 99th percentile", title), delay, target_ms);
  return verdicts.are_all_met();
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE ECHO_SERVER", toolgate::run);
}
