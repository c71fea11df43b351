// Times allowed calls through `toolgate serve`, audit and sandbox on, against the same calls
// through two `cat` processes: the least that any proxy on pipes must pay.
//
// The routes take turns, so that a change in load falls on all, and each is started anew 20 times.
// The call has about 150 bytes, and no path, hook or prompt. Pipelined calls are sent 5,000 at
// once. The large result is fetched three times, so its median is with memory that the gate already
// holds. The run fails unless each reply is right and the trail has two records for each call.
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "base/format.h"
#include "bench/gate/shell_command.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

using Clock = std::chrono::steady_clock;

// Where a process lands in memory moves its times by a tenth, so each round starts new ones.
constexpr int rounds = 20;
constexpr int turns_per_round = 10;
constexpr int calls_per_turn = 200;
constexpr int calls_per_burst = 5000;
constexpr int large_result_bytes = 10'000'000;

constexpr std::string_view policy = R"(
tools.allow = ["mcp:echo:*"]
tools.deny = ["mcp:*:delete_*"]
read.deny = [".env", ".env.*"]

[servers.echo]
command = "${ECHO_SERVER}"
prefix = false
)";

std::string text_of_call(int id) {
  return format(R"("text":"Call {:07} carries about as much text as a short query.")", id);
}

std::string call_line(int id, std::string_view arguments) {
  return format(R"({{"jsonrpc":"2.0","id":{},"method":"tools/call",)"
                R"("params":{{"name":"echo","arguments":{{{}}}}}}})"
                "\n",
                id, arguments);
}

// One way to the echo server, and the times of the calls that took it.
class Route {
 public:
  // A slow one does a `share` of the work.
  Route(std::string name, std::string command, int share = 1)
      : name_(std::move(name)), command_(std::move(command)), share_(share) {}

  bool takes_part_in(int round) const { return round % share_ == 0; }
  int calls() const { return calls_; }
  double resident_mb() const { return server_->resident_mb(); }

  void restart() {
    server_.reset();
    const auto start = Clock::now();
    server_.emplace(command_);
    server_->initialize();
    server_->send("{\"jsonrpc\":\"2.0\",\"id\":\"list\",\"method\":\"tools/list\"}\n");
    expect(server_->receive_reply(), R"("name":"echo")");
    first_lists.add_since(start);
  }

  void time_turn() {
    for (int i = 0; i < calls_per_turn / share_; ++i) {
      const std::string text = text_of_call(++calls_);
      const std::string request = call_line(calls_, text);
      const auto start = Clock::now();
      server_->send(request);
      const std::string_view reply = server_->receive_reply();
      round_trips.add_since(start);
      expect(reply, text);
    }
  }

  // All are sent without waiting for a reply.
  void time_burst() {
    std::string requests;
    for (int i = 0; i < calls_per_burst / share_; ++i, ++calls_)
      requests += call_line(calls_ + 1, text_of_call(calls_ + 1));
    const auto start = Clock::now();
    const std::jthread sender([&] { server_->send(requests); });
    for (int i = 0; i < calls_per_burst / share_; ++i) expect(server_->receive_reply(), "query.");
    bursts.add_since(start);
  }

  void time_large_result() {
    const std::string request = call_line(++calls_, format(R"("bytes":{})", large_result_bytes));
    const auto start = Clock::now();
    server_->send(request);
    const std::string_view reply = server_->receive_reply();
    large_results.add_since(start);
    if (reply.size() < large_result_bytes) expect(reply, "the whole result");
  }

  double calls_a_second() { return 1000.0 * calls_per_burst / share_ / bursts.percentile(50); }

  std::string row() {
    return format("  {:<20}{:>9.1f}{:>9.1f}{:>11.0f}{:>9.1f}{:>12.1f}{:>9.1f}\n", name_,
                  1000 * round_trips.percentile(50), 1000 * round_trips.percentile(99),
                  calls_a_second(), large_results.percentile(50), first_lists.percentile(50),
                  mb_at_rest);
  }

  Timings first_lists;
  Timings round_trips;
  Timings bursts;
  Timings large_results;
  double mb_at_rest = 0;

 private:
  // A refusal would be quick too.
  void expect(std::string_view reply, std::string_view part) const {
    if (!reply.contains(part) || reply.contains("isError"))
      throw std::runtime_error(format("{} did not answer with {}: {}", name_, part, reply));
  }

  std::string name_;
  std::string command_;
  int share_;
  std::optional<ShellCommand> server_;
  int calls_ = 0;
};

// The routes take turns, so that a change in the machine's load falls on all of them.
void time_round(int round, const std::array<Route*, 4>& routes) {
  const auto each = [&](void (Route::*step)()) {
    for (Route* route : routes) {
      if (route->takes_part_in(round)) (route->*step)();
    }
  };
  each(&Route::restart);
  for (int turn = 0; turn < turns_per_round; ++turn) each(&Route::time_turn);
  for (Route* route : routes) {
    if (round == 0) route->mb_at_rest = route->resident_mb();
  }
  each(&Route::time_burst);
  for (int turn = 0; turn < 3; ++turn) each(&Route::time_large_result);
}

double mb_after_a_million_calls(const std::string& command) {
  Route gate("toolgate serve", command);
  gate.restart();
  while (gate.calls() < 1'000'000) gate.time_burst();
  gate.time_large_result();
  std::this_thread::sleep_for(std::chrono::seconds(2));
  return gate.resident_mb();
}

bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  setenv("TOOLGATE", toolgate.c_str(), 1);
  setenv("ECHO_SERVER", programs.at(1).c_str(), 1);
  setenv("MCP_REMOTE", programs.at(2).c_str(), 1);
  const Scratch scratch;
  scratch.enter_project("project", policy, toolgate);
  BackgroundCommand http_server({programs.at(1), "--http"});

  const std::string serve = R"(exec "$TOOLGATE" serve)";
  Route direct("direct", R"(exec "$ECHO_SERVER")");
  Route relay("cat | server | cat", R"(cat | "$ECHO_SERVER" | cat)");
  Route gate("toolgate serve", serve);
  Route npm("mcp-remote",
            format(R"(exec "$MCP_REMOTE" http://127.0.0.1:{}/mcp --transport http-only --silent)",
                   http_server.text_after("port ")),
            5);
  for (int round = 0; round < rounds; ++round) time_round(round, {&direct, &relay, &gate, &npm});
  gate.restart();  // So that the last one has written all.
  if (!output_of({toolgate, "log", "--verify"}).contains(format("{} records", 2 * gate.calls())))
    throw std::runtime_error("the audit trail does not hold two records for each call");

  std::cout << format("Allowed calls on pipes, audit and sandbox on ({} calls)\n", gate.calls())
            << "                        round trip, us  pipelined    10 MB  first list  at rest\n"
            << "                         median      p99    calls/s       ms          ms       MB\n"
            << direct.row() << relay.row() << gate.row() << npm.row();
  const auto ratio = [&](Timings Route::* times) {
    return (gate.*times).percentile(50) / (relay.*times).percentile(50);
  };
  Verdicts verdicts;
  verdicts.at_most("round trip, to the relay's", ratio(&Route::round_trips), 1.25);
  verdicts.at_least("throughput, to the relay's", 1 / ratio(&Route::bursts), 0.5);
  verdicts.at_most("10 MB result, to the relay's", ratio(&Route::large_results), 1.5);
  verdicts.at_most("first tool list, to the relay's", ratio(&Route::first_lists), 5);
  verdicts.at_most("MB at rest", gate.mb_at_rest, 12);
  verdicts.at_most("MB after a million calls", mb_after_a_million_calls(serve), 12);
  return verdicts.are_all_met();
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE ECHO_SERVER MCP_REMOTE",
                                  toolgate::run);
}
