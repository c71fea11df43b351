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

std::string random_word(std::mt19937& random) {
  std::string word(7, ' ');
  for (char& letter : word) letter = static_cast<char>('a' + random() % 26);
  return word;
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
    const std::string word = random_word(random);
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

// Most start with the program that the lines run, and some differ in nothing but an option.
std::string command_policy(std::size_t rules) {
  constexpr std::array<std::string_view, 5> forms{"git @", "git push --@", "git log @*",
                                                  "npm run @", "@ -rf"};
  std::mt19937 random(rules);
  std::array<std::vector<std::string>, 2> lists{{{"git log", "npm test"}, {}}};
  for (std::size_t rule = 2; rule < rules; ++rule) {
    lists.at(rule % 2).push_back(filled(forms.at(rule % forms.size()), random_word(random)));
  }
  return format("exec.allow = {}\nexec.deny = {}", json_string_array(lists[0]),
                json_string_array(lists[1]));
}

void decide_line(benchmark::State& state) {
  const auto policy = compile(command_policy(static_cast<std::size_t>(state.range())));
  const Identity identity(Source::builtin, "", "bash");
  constexpr std::array<std::string_view, 4> calls{
      R"({"command":"cd web && npm test 2>&1 | tail -20"})",
      R"({"command":"git log --oneline -n 5 main"})", R"({"command":"git push -u origin main"})",
      R"({"command":"grep -rn TODO src | head -50"})"};
  for (std::size_t next = 0; state.KeepRunning(); ++next)
    benchmark::DoNotOptimize(
        policy->decide(identity, Json::trusted(calls.at(next % calls.size()))));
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
  add("command line, 10 rules", decide_line, 10);
  add("command line, 10,000 rules", decide_line, 10'000);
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
  const double line_growth =
      best.times["command line, 10,000 rules"] / best.times["command line, 10 rules"];
  std::cout << format("a command line costs {:.2f} times as much among 10,000 rules (at most {})\n",
                      line_growth, most_growth);
  return speedup >= least_speedup && growth <= most_growth && line_growth <= most_growth;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  return toolgate::run() ? 0 : 1;
}
