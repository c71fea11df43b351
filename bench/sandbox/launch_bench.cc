// Times a session's next command and `toolgate run -- true` against bubblewrap with the same
// namespaces and binds, and a run in a large project against the one `find` that looking for its
// secrets would otherwise cost.
#include <fstream>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#include "base/format.h"
#include "base/json.h"
#include "bench/gate/shell_command.h"
#include "bench/sandbox/bubblewrap.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

constexpr int rounds = 200;
constexpr double bubblewrap_target = 1;
constexpr double find_target = 0.5;
constexpr double next_command_target = 0.5;
constexpr std::chrono::milliseconds pause{60};

constexpr std::string_view secret = "decoy-key";

// Makes a repository with a denied .env, and works in it from now on.
void enter_guarded_project(const Scratch& scratch, std::string_view name,
                           const std::string& toolgate, std::string_view denied = ".env") {
  const std::string policy = format(R"(builtins = true
exec.default = "allow"
read.deny = ["{}"])",
                                    denied);
  scratch.enter_project(name, policy, toolgate);
  std::ofstream(".env") << secret;
}

// A sandbox that hid nothing would be quick too.
void check_hidden(const Words& sandbox, const std::string& file) {
  const std::string seen = output_of(sandbox + Words{"sh", "-c", "cat $0 toolgate.toml; :", file});
  if (seen.contains(secret) || !seen.contains("read.deny")) {
    throw std::runtime_error(format("{} does not hide just {}: {}", sandbox[0], file, seen));
  }
}

// The two take turns, so that a change in the machine's load falls on both. Returns whether the
// target is met.
bool compare(std::string_view title, const Words& run, std::string_view other_name,
             const Words& other_words, double target) {
  TimedCommand gate("toolgate run -- true", run + Words{"true"});
  TimedCommand other(std::string(other_name), other_words);
  for (int round = 0; round < rounds; ++round) {
    other.time_once();
    gate.time_once();
  }
  const double ratio = gate.percentile(50) / other.percentile(50);
  std::cout << format("{} ({} runs each)\n", title, rounds)
            << format("  {:<22}{:>11}{:>11}\n", "", "median", "p90") << other.summary()
            << gate.summary()
            << format("toolgate / {}: {:.2f} (target: at most {})\n", other_name, ratio, target);
  return ratio <= target;
}

Words bubblewrap_like(const Scratch& scratch, const std::string& toolgate) {
  check_hidden({toolgate, "run", "--"}, ".env");  // That also makes the private home.
  const std::string text = output_of({toolgate, "run", "--dry-run", "--json", "--", "true"});
  const Words bubblewrap = bubblewrap_for(Json::parse(text).value(), scratch.folder() / "masks");
  check_hidden(bubblewrap, ".env");
  return bubblewrap;
}

struct StartTimes {
  explicit StartTimes(std::string name) : starts(std::move(name)), ends("  to its end") {}

  void time(const std::function<std::string()>& run) {
    std::this_thread::sleep_for(pause);
    const auto before = std::chrono::system_clock::now().time_since_epoch();
    const auto start = std::chrono::steady_clock::now();
    const std::string printed = run();
    ends.add_since(start);
    starts.add(std::chrono::duration<double>(std::stod(printed)) - before);
  }

  Timings starts;
  Timings ends;
};

// From the request to where bash runs its line, which prints the time. The pauses stand for the
// time that a model takes.
bool compare_next_command(std::string_view where, const Words& bubblewrap) {
  ShellCommand session(R"(exec "$TOOLGATE" serve)");
  session.initialize();
  auto call = [&, id = 0](std::string_view line) mutable {
    session.send(format(R"({{"jsonrpc":"2.0","id":{},"method":"tools/call",)"
                        R"("params":{{"name":"bash","arguments":{{"command":"{}"}}}}}})"
                        "\n",
                        ++id, line));
    const std::string_view reply = session.receive_reply();
    if (reply.contains("isError") || reply.contains(secret))
      throw std::runtime_error(format("`{}` went wrong: {}", line, reply));
    return Json::trusted(reply)["result"]["content"].elements().at(0)["text"].string().value();
  };
  const std::string line = "echo $EPOCHREALTIME";
  StartTimes gate("the built-in bash");
  StartTimes other("bubblewrap");
  StartTimes plain("bash alone");
  for (int round = 0; round < rounds / 4; ++round) {
    other.time([&] { return output_of(bubblewrap + Words{"bash", "-c", line}); });
    plain.time([&] { return output_of({"bash", "-c", line}); });
    gate.time([&] { return call(line); });
  }
  std::this_thread::sleep_for(pause);
  call("grep -rs decoy --include=*nv . || true");
  const double own = plain.starts.percentile(50);
  const double ratio = (gate.starts.percentile(50) - own) / (other.starts.percentile(50) - own);
  std::cout << format("A session's next command, {}\n", where) << plain.starts.summary()
            << other.starts.summary() << other.ends.summary() << gate.starts.summary()
            << gate.ends.summary()
            << format(
                   "what it adds to bash's start, to bubblewrap: {:.2f} (target: at most {})\n\n",
                   ratio, next_command_target);
  return ratio <= next_command_target;
}

bool compare_sessions(const Scratch& scratch, const std::string& toolgate) {
  enter_guarded_project(scratch, "anywhere", toolgate, "/**/.env");
  bool is_met = compare_next_command("under /**/.env", bubblewrap_like(scratch, toolgate));
  enter_guarded_project(scratch, "session", toolgate);
  const Words bubblewrap = bubblewrap_like(scratch, toolgate);
  is_met &= compare_next_command("among a few files", bubblewrap);
  const std::string size = add_many_files(375);
  let_files_settle();
  return compare_next_command("among " + size, bubblewrap) && is_met;
}

bool compare_with_bubblewrap(const Scratch& scratch, const std::string& toolgate) {
  enter_guarded_project(scratch, "small", toolgate);
  const Words run{toolgate, "run", "--"};
  return compare("A launch", run, "bubblewrap", bubblewrap_like(scratch, toolgate) + Words{"true"},
                 bubblewrap_target);
}

bool compare_with_find(const Scratch& scratch, const std::string& toolgate) {
  enter_guarded_project(scratch, "large", toolgate);
  const std::string size = add_many_files();
  const std::string deep_secret = "packages/package7/part7/.env";
  std::ofstream(deep_secret) << secret;
  let_files_settle();
  const Words run{toolgate, "run", "--"};
  check_hidden(run, deep_secret);

  return compare("A repeated launch among " + size, run, "find", {"find", ".", "-name", ".env"},
                 find_target);
}

// Whether all targets are met.
bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Scratch scratch;
  setenv("TOOLGATE", toolgate.c_str(), 1);
  bool launches_quickly = compare_sessions(scratch, toolgate);
  launches_quickly &= compare_with_bubblewrap(scratch, toolgate);
  std::cout << '\n';
  return compare_with_find(scratch, toolgate) && launches_quickly;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE", toolgate::run);
}
