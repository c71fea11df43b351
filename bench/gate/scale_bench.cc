// Whether time and memory grow faster than the input: each job at its usual size, and at ten times
// that.
//
// Each takes the best of three. Peak memory may grow 10 times. Time may grow 15 times, since the
// larger input no longer fits the processor's cache; a quadratic step would show as 100.
#include <malloc.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>

#include "base/digest.h"
#include "base/json.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;

constexpr int growth = 10;
// The larger input no longer fits the processor's cache. A quadratic step would show as 100.
constexpr double most_growth_of_time = 1.5 * growth;

struct Job {
  std::string name;
  int usual_size = 0;
  // Sets up a project of that size, and returns what the output must hold.
  std::function<std::string(int size)> prepare;
  Words command;
};

std::string many_rules(int count) {
  Words tools;
  Words paths;
  Words commands;
  for (int rule = 0; rule < count; ++rule) {
    const std::string word = sha256({std::to_string(rule)}).substr(0, 8);
    if (rule % 4 == 0) tools.push_back(format("mcp:*:{}_*", word));
    if (rule % 4 == 1) paths.push_back(format("src/{}/**", word));
    if (rule % 4 == 2) paths.push_back(format("*.{}", word));
    if (rule % 4 == 3) commands.push_back(format("make {}", word));
  }
  return format("tools.allow = {}\nread.deny = {}\nexec.allow = {}\n", json_string_array(tools),
                json_string_array(paths), json_string_array(commands));
}

std::string echo_servers(const std::string& program, int servers, int tools) {
  std::string policy = "tools.allow = 'mcp'\n";
  for (int server = 1; server <= servers; ++server) {
    policy += format("servers.s{} = {{ command = {}, args = ['--tools', '{}'] }}\n", server,
                     json_quote(program), tools);
  }
  return policy;
}

// Sessions of 5,000 calls, with two records for each, as docs/reference/data.md has them.
void write_audit_trail(const fs::path& folder, int records) {
  constexpr int per_file = 10'000;
  fs::remove_all(folder);
  fs::create_directories(folder);
  for (int session = 0; session < records / per_file; ++session) {
    std::ofstream file(folder / format("2026-01-01T000000.000000Z-{:016}.jsonl", session));
    std::string hash;
    for (int record = 0; record < per_file; ++record) {
      const std::string line = format(
          R"({{"v":1,"time":"2026-01-01T00:00:00.{:06}Z","session":"{:016}","call":{},{})",
          (session * per_file) + record, session, (record / 2) + 1,
          record % 2 == 1 ? R"("outcome":"ok")"
                          : R"("agent":null,"project":"/p","identity":"mcp:s1:echo",)"
                            R"("arguments":{},"verdict":"allow","effects":[],"outcome":"started")");
      hash = sha256({hash, line});
      file << format("{},\"hash\":\"{}\"}}\n", line, hash);
    }
  }
}

// A child's peak of memory starts at that of its parent.
void forget_own_peak() {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;
}

// The best of three, since noise only adds.
Cost cost_of(const Job& job, int size) {
  const std::string expected = job.prepare(size);
  Cost best;
  for (int attempt = 0; attempt < 3; ++attempt) {
    Cost cost;
    forget_own_peak();
    if (!output_of(job.command, "/dev/null", &cost).contains(expected))
      throw std::runtime_error(format("{}: the output lacks {}", job.name, expected));
    if (attempt == 0 || cost.milliseconds < best.milliseconds) best = cost;
  }
  std::cout << format("  {:<20}{:>9}{:>9.0f} ms{:>9.1f} MB\n", job.name, size, best.milliseconds,
                      best.peak_mb);
  return best;
}

bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Scratch scratch;
  int projects = 0;
  const auto enter = [&](const std::string& policy) {
    scratch.enter_project(format("project{}", ++projects), policy, toolgate);
  };
  const auto rules = [&](int size) {
    enter(many_rules(size));
    return "allow";
  };
  const auto linted = [&](int size) {
    enter(many_rules(size) + "tools.deny = ['mcp:a:twice', 'mcp:a:twice']\n");
    return "twice";
  };
  const auto servers = [&](int size) {
    enter(echo_servers(programs.at(1), size, 1));
    return format("mcp:s{}:echo", size);
  };
  const auto tools = [&](int size) {
    enter(echo_servers(programs.at(1), 1, size));
    return format("mcp:s1:tool{}", size);
  };
  const auto records = [&](int size) {
    write_audit_trail(scratch.folder() / "home/.local/state/toolgate/audit", size);
    return format("{} records, intact", size);
  };
  const auto calls = [&](int size) {
    records(size);
    return format(R"("time":"2026-01-01T00:00:00.{:06}Z")", size - 2);
  };
  const Job jobs[] = {
      {"rules", 10'000, rules, {toolgate, "check", "--read", "src/main.c"}},
      {"rules linted", 10'000, linted, {toolgate, "lint"}},
      {"rules in a sandbox", 10'000, rules, {toolgate, "run", "--", "echo", "allow"}},
      {"servers", 10, servers, {toolgate, "tools"}},
      {"tools", 1'000, tools, {toolgate, "tools"}},
      {"records verified", 100'000, records, {toolgate, "log", "--verify"}},
      {"records shown", 100'000, calls, {toolgate, "log", "--json"}}};

  Verdicts verdicts;
  for (const Job& job : jobs) {
    const Cost usual = cost_of(job, job.usual_size);
    const Cost large = cost_of(job, growth * job.usual_size);
    verdicts.at_most(job.name + ", growth of time", large.milliseconds / usual.milliseconds,
                     most_growth_of_time);
    verdicts.at_most(job.name + ", growth of memory", large.peak_mb / usual.peak_mb, growth);
  }
  return verdicts.are_all_met();
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE ECHO_SERVER", toolgate::run);
}
