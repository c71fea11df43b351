// Times two built-in tools through a running `toolgate serve`, against what a model would run in
// their place: `grep` against ripgrep, and `read` against `toolgate run -- cat`.
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#include "base/format.h"
#include "bench/gate/shell_command.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;

constexpr int packages = 100;
constexpr int folders_per_package = 20;
constexpr int files_per_folder = 20;
constexpr int lines_per_file = 40;
constexpr int lines_to_read = 200;

constexpr std::string_view policy = R"(
builtins = true
read.deny = [".env", ".env.*"]
)";

struct Contest {
  std::string title;
  std::string tool;
  std::string arguments;
  std::string rival;
  Words rival_words;
  Words expected;  // In the output of both.
  int rounds;
  double target;
};

class Session {
 public:
  Session() { gate_.initialize(); }

  std::string call(const std::string& tool, const std::string& arguments) {
    gate_.send(format(R"({{"jsonrpc":"2.0","id":{},"method":"tools/call",)"
                      R"("params":{{"name":"{}","arguments":{}}}}})"
                      "\n",
                      ++last_id_, tool, arguments));
    std::string reply(gate_.receive_reply());
    return reply;
  }

 private:
  ShellCommand gate_{R"(exec "$TOOLGATE" serve)"};
  int last_id_ = 0;
};

// A refusal, or a search that stopped early, would be quick too.
void check_output(const Contest& contest, const std::string& output) {
  for (const std::string& part : contest.expected) {
    if (!output.contains(part)) throw std::runtime_error(format("no {} in: {}", part, output));
  }
  if (output.contains("decoy")) throw std::runtime_error("a denied or ignored file was searched");
}

// The two take turns, so that a change in the machine's load falls on both. Returns whether the
// target is met.
bool compare(const Contest& contest) {
  Session session;
  Timings tool(contest.tool);
  TimedCommand rival(contest.rival, contest.rival_words);
  check_output(contest, output_of(contest.rival_words));
  for (int round = 0; round < contest.rounds; ++round) {
    rival.time_once();
    const auto before = std::chrono::steady_clock::now();
    const std::string reply = session.call(contest.tool, contest.arguments);
    tool.add_since(before);
    check_output(contest, reply);
  }
  const double ratio = tool.percentile(50) / rival.percentile(50);
  std::cout << format("{} ({} runs each)\n", contest.title, contest.rounds)
            << format("  {:<22}{:>11}{:>11}\n", "", "median", "p90") << rival.summary()
            << tool.summary()
            << format("{} / {}: {:.2f} (target: at most {})\n", contest.tool, contest.rival, ratio,
                      contest.target);
  return ratio <= contest.target;
}

void write_source(const fs::path& path, int lines) {
  std::ofstream file(path);
  for (int line = 1; line <= lines; ++line) {
    file << format("export const value{0} = compute(input, {0}); // Step {0}.\n", line);
  }
}

// Returns the paths of the files that match, one in each package.
Words add_many_files() {
  Words matching;
  for (int package = 0; package < packages; ++package) {
    for (int part = 0; part < folders_per_package; ++part) {
      const fs::path folder = format("packages/package{}/part{}", package, part);
      fs::create_directories(folder);
      for (int file = 0; file < files_per_folder; ++file) {
        write_source(folder / format("file{}.js", file), lines_per_file);
      }
    }
    matching.push_back(format("packages/package{}/part7/file7.js", package));
    std::ofstream(matching.back(), std::ios::app) << "function handle_request(input) {}\n";
  }
  return matching;
}

bool compare_read(const Scratch& scratch, const std::string& toolgate) {
  scratch.enter_project("small", policy, toolgate);
  std::ofstream(".env") << "decoy\n";
  write_source("main.js", lines_to_read);
  return compare({.title = format("Reading a file of {} lines", lines_to_read),
                  .tool = "read",
                  .arguments = R"({"path":"main.js"})",
                  .rival = "toolgate run -- cat",
                  .rival_words = {toolgate, "run", "--", "cat", "main.js"},
                  .expected = {"Step 1.", format("Step {}.", lines_to_read)},
                  .rounds = 200,
                  .target = 1});
}

bool compare_grep(const Scratch& scratch, const std::string& toolgate) {
  scratch.enter_project("large", policy, toolgate);
  const Words matching = add_many_files();
  std::ofstream(".gitignore") << "*.log\ndist/\n";
  for (const char* hidden : {"packages/package7/.env", "packages/package7/build.log"}) {
    std::ofstream(hidden) << "function decoy_request\n";
  }
  // No cache can rely on the time of a folder that has only just changed.
  std::this_thread::sleep_for(std::chrono::seconds(3));

  const std::string pattern = "function [a-z]+_request";
  constexpr int files = packages * folders_per_package * files_per_folder;
  return compare({.title = format("Searching {} files", files),
                  .tool = "grep",
                  .arguments = format(R"({{"pattern":"{}"}})", pattern),
                  .rival = "ripgrep",
                  .rival_words = {"rg", "--no-config", "--line-number", pattern, "."},
                  .expected = matching,
                  .rounds = 20,
                  .target = 3});
}

// Whether both targets are met.
bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  setenv("TOOLGATE", toolgate.c_str(), 1);
  const Scratch scratch;
  const bool reads_quickly = compare_read(scratch, toolgate);
  std::cout << '\n';
  return compare_grep(scratch, toolgate) && reads_quickly;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE", toolgate::run);
}
