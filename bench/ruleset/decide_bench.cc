// What a decision costs among 10 and among 10,000 rules, against a linear fnmatch scan. No file
// is touched: the calls to lstat would be the same for each, and would hide the difference.
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <random>

#include <benchmark/benchmark.h>

#include "ruleset/policy.h"

namespace toolgate {
namespace {

constexpr double least_speedup = 50;
constexpr double most_growth = 3;

class OnlyFolders final : public Filesystem {
 public:
  FileKind kind_of(const std::string&) const override { return FileKind::folder; }
  std::optional<std::string> link_target(const std::string&) const override { return {}; }
  std::optional<std::vector<FolderEntry>> list(const std::string&) const override { return {}; }
};

// "@" stands for a word that no other rule has.
struct Shape {
  bool for_tools;
  std::string_view pattern;
  std::string_view example;  // A tool or a path that it matches.
};

constexpr std::array<Shape, 10> shapes{{
    {true, "mcp:fs:@", "@"},
    {true, "mcp:*:@_*", "@_page"},
    {true, "mcp:fs:*_@", "get_@"},
    {true, "mcp:f*:*@*", "get_@_page"},
    {false, "src/@/**", "src/@/lib/main.c"},
    {false, "*.@", "src/lib/key.@"},
    {false, "**/@/*.c", "src/@/main.c"},
    {false, ".@.*", "config/.@.local"},
    {false, "*@*", "docs/my-@-notes.md"},
    {false, "/work/app/@/*.md", "@/index.md"},
}};

std::string filled(std::string_view shape, std::string_view word) {
  return std::string(shape).replace(shape.find('@'), 1, word);
}

struct Call {
  Identity identity;
  std::string path;
  std::string arguments;
};

struct Workload {
  std::string text;
  std::vector<std::string> tool_patterns;
  std::vector<std::string> path_patterns;
  std::vector<Call> calls;  // Each uses a tool and reads a path; half of the paths match no rule.
};

Workload make_workload(std::size_t rules) {
  std::mt19937 random(rules);
  Workload load;
  std::vector<std::string> tools;
  std::vector<std::string> paths;
  for (std::size_t rule = 0; rule < rules; ++rule) {
    std::string word(7, ' ');
    for (char& letter : word) letter = static_cast<char>('a' + random() % 26);
    const Shape& shape = shapes.at(rule % shapes.size());
    (shape.for_tools ? load.tool_patterns : load.path_patterns)
        .push_back(filled(shape.pattern, word));
    (shape.for_tools ? tools : paths).push_back(filled(shape.example, word));
  }
  load.text = format("tools.allow = {}\nread.deny = {}\n[servers.fs.effects]\n",
                     json_string_array(load.tool_patterns), json_string_array(load.path_patterns));
  tools.resize(std::min<std::size_t>(tools.size(), 64));
  for (const std::string& tool : tools) load.text += format("{}.read = 'path'\n", tool);
  for (std::size_t call = 0; call < 256; ++call) {
    const std::string path = "/work/app/" + (call % 2 == 0 ? paths[random() % paths.size()]
                                                           : format("src/lib/file{}.cc", call));
    load.calls.push_back({{Source::mcp, "fs", tools[random() % tools.size()]},
                          path,
                          JsonObject().string("path", path).take()});
  }
  return load;
}

std::shared_ptr<const Policy> compile(const std::string& text) {
  static const OnlyFolders files;
  PolicyInputs inputs{.places = {"/home/me", "/work/app", "/work/app", "/home/me/state"}};
  inputs.layers.push_back({LayerKind::project, "/work/app", parse_policy("p.toml", text).value()});
  return Policy::compile(std::move(inputs), files).value();
}

void decide(benchmark::State& state) {
  const Workload load = make_workload(static_cast<std::size_t>(state.range()));
  const auto policy = compile(load.text);
  for (std::size_t next = 0; state.KeepRunning(); ++next) {
    const Call& call = load.calls[next % load.calls.size()];
    benchmark::DoNotOptimize(policy->decide(call.identity, Json::trusted(call.arguments)));
  }
}

// One fnmatch for each rule, which is less than matching at every depth would take.
void scan(benchmark::State& state) {
  const Workload load = make_workload(static_cast<std::size_t>(state.range()));
  for (std::size_t next = 0; state.KeepRunning(); ++next) {
    const Call& call = load.calls[next % load.calls.size()];
    for (const std::string& pattern : load.tool_patterns) {
      benchmark::DoNotOptimize(fnmatch(pattern.c_str(), call.identity.text().c_str(), 0));
    }
    for (const std::string& pattern : load.path_patterns) {
      benchmark::DoNotOptimize(fnmatch(pattern.c_str(), call.path.c_str(), 0));
    }
  }
}

void decide_tool_only(benchmark::State& state) {
  const auto policy = compile("tools.allow = 'mcp:chat'");
  const Identity identity(Source::mcp, "chat", "post_message");
  const Json arguments = Json::trusted(R"({"room":"general","text":"hello"})");
  while (state.KeepRunning()) benchmark::DoNotOptimize(policy->decide(identity, arguments));
}

void load_policy(benchmark::State& state) {
  const Workload load = make_workload(static_cast<std::size_t>(state.range()));
  while (state.KeepRunning()) benchmark::DoNotOptimize(compile(load.text));
}

// Keeps the best time of each benchmark: noise only ever adds.
class BestTimes final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      const double time = run.GetAdjustedCPUTime();
      double& best = times.try_emplace(run.run_name.function_name, time).first->second;
      best = std::min(best, time);
    }
  }

  std::map<std::string, double> times;
};

void add(const char* name, void (*function)(benchmark::State&), std::int64_t rules) {
  benchmark::RegisterBenchmark(name, function)
      ->Arg(rules)
      ->Unit(benchmark::kMicrosecond)
      ->MinTime(0.05)
      ->Repetitions(3);
}

bool run() {
  add("decide, tool only", decide_tool_only, 1);
  add("decide, 10 rules", decide, 10);
  add("decide, 10,000 rules", decide, 10'000);
  add("fnmatch scan, 10,000 rules", scan, 10'000);
  add("load, 10 rules", load_policy, 10);
  add("load, 10,000 rules", load_policy, 10'000);
  add("load, 100,000 rules", load_policy, 100'000);
  BestTimes best;
  benchmark::RunSpecifiedBenchmarks(&best);
  for (const auto& [name, time] : best.times)
    std::cout << format("{:<28}{:>12.2f} us\n", name, time);

  const double large = best.times["decide, 10,000 rules"];
  const double speedup = best.times["fnmatch scan, 10,000 rules"] / large;
  const double growth = large / best.times["decide, 10 rules"];
  std::cout << format(
      "a decision among 10,000 rules is {:.0f} times faster than the scan (at least {})\n"
      "and costs {:.2f} times one among 10 rules (at most {})\n",
      speedup, least_speedup, growth, most_growth);
  return speedup >= least_speedup && growth <= most_growth;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  return toolgate::run() ? 0 : 1;
}
