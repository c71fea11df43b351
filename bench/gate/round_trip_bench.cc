// Times an allowed tools/call through `toolgate serve`, audit on, against the same call through
// two `cat` processes: the least that any proxy on pipes must pay.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/digest.h"
#include "base/format.h"
#include "bench/gate/shell_command.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;
using Microseconds = std::chrono::duration<double, std::micro>;

// The routes take turns, so that a change in the machine's load falls on all of them.
// Where a process lands in memory moves its times by a tenth, so each round starts new ones.
constexpr int rounds = 20;
constexpr int turns_per_round = 10;
constexpr int calls_per_turn = 200;
constexpr double target_ratio = 2;

constexpr std::string_view policy = R"(
tools.allow = ["mcp:echo:*"]
tools.deny = ["mcp:*:delete_*"]
read.deny = [".env", ".env.*"]

[servers.echo]
command = "${ECHO_SERVER}"
prefix = false
)";

// A project and the gate's own folders, in which the process works until this is destroyed.
class Scratch {
 public:
  Scratch() {
    fs::create_directories(folder_ / "project");
    fs::current_path(folder_ / "project");
    std::ofstream(folder_ / "project/toolgate.toml") << policy;
    setenv("XDG_CONFIG_HOME", (folder_ / "config").c_str(), 1);
    setenv("XDG_STATE_HOME", (folder_ / "state").c_str(), 1);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  std::size_t audit_records() const {
    std::size_t records = 0;
    for (const auto& entry : fs::directory_iterator(folder_ / "state/toolgate/audit")) {
      std::ifstream file(entry.path());
      for (std::string line; std::getline(file, line);) ++records;
    }
    return records;
  }

 private:
  fs::path folder_ = fs::temp_directory_path() / ("toolgate-bench-" + random_hex(8));
};

// One way to the echo server, and the times of the calls that took it.
class Route {
 public:
  Route(std::string name, std::string command)
      : name_(std::move(name)), command_(std::move(command)) {}

  void restart() {
    server_.emplace(command_);
    server_->initialize();
  }

  void time_turn() {
    for (int i = 0; i < calls_per_turn; ++i) times_.push_back(time_call());
  }

  std::size_t calls() const { return times_.size(); }

  double percentile(std::size_t percent) {
    const auto nth = times_.begin() + static_cast<std::ptrdiff_t>(times_.size() * percent / 100);
    std::ranges::nth_element(times_, nth);
    return nth->count();
  }

  std::string summary() {
    return format("  {:<20}{:>8.1f} us{:>8.1f} us\n", name_, percentile(50), percentile(99));
  }

 private:
  Microseconds time_call() {
    const std::size_t id = calls() + 1;
    const std::string text = format("Call {:06} carries about as much text as a short query.", id);
    const std::string request = format(R"({{"jsonrpc":"2.0","id":{},"method":"tools/call",)"
                                       R"("params":{{"name":"echo","arguments":{{"text":"{}"}}}}}})"
                                       "\n",
                                       id, text);

    const auto start = std::chrono::steady_clock::now();
    server_->send(request);
    std::string reply = server_->receive();
    while (reply.contains("notifications/")) reply = server_->receive();
    const auto time = std::chrono::steady_clock::now() - start;

    // A refusal would be quick too.
    if (!reply.contains(format(R"("text":"{}")", text)) || reply.contains("isError")) {
      throw std::runtime_error(format("{} did not echo: {}", name_, reply));
    }
    return time;
  }

  std::string name_;
  std::string command_;
  std::optional<ShellCommand> server_;
  std::vector<Microseconds> times_;
};

// Whether the target is met.
bool run(const fs::path& toolgate, const fs::path& echo_server) {
  setenv("TOOLGATE", fs::absolute(toolgate).c_str(), 1);
  setenv("ECHO_SERVER", fs::absolute(echo_server).c_str(), 1);
  const Scratch scratch;
  Route direct("direct", R"(exec "$ECHO_SERVER")");
  Route relay("cat | server | cat", R"(cat | "$ECHO_SERVER" | cat)");
  Route gate("toolgate serve", R"("$TOOLGATE" trust >/dev/null && exec "$TOOLGATE" serve)");

  for (int round = 0; round < rounds; ++round) {
    for (Route* route : {&direct, &relay, &gate}) route->restart();
    for (int turn = 0; turn < turns_per_round; ++turn) {
      for (Route* route : {&direct, &relay, &gate}) route->time_turn();
    }
  }
  // The last call's second record may still be on its way.
  if (scratch.audit_records() < 2 * gate.calls() - 1) {
    throw std::runtime_error("the audit trail does not hold two records for each call");
  }

  const double ratio = gate.percentile(50) / relay.percentile(50);
  std::cout << format("Round trip of an allowed call, audit on ({} calls each)\n", gate.calls())
            << format("  {:<20}{:>11}{:>11}\n", "", "median", "p99") << direct.summary()
            << relay.summary() << gate.summary()
            << format("toolgate / relay: {:.2f} (target: at most {})\n", ratio, target_ratio);
  return ratio <= target_ratio;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: round_trip_bench TOOLGATE ECHO_SERVER\n";
    return 2;
  }
  try {
    return toolgate::run(argv[1], argv[2]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "round_trip_bench: " << error.what() << '\n';
    return 1;
  }
}
