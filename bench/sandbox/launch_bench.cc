// Times `toolgate run -- true` against bubblewrap with the same namespaces and binds, and in a
// large project against the one `find` that looking for its secrets would otherwise cost.
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/format.h"
#include "base/json.h"
#include "bench/sandbox/bubblewrap.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

constexpr int rounds = 200;
constexpr double bubblewrap_target = 1;
constexpr double find_target = 0.5;

constexpr std::string_view secret = "decoy-key";

// Makes a repository with a denied .env, and works in it from now on.
void enter_guarded_project(const Scratch& scratch, std::string_view name,
                           const std::string& toolgate) {
  scratch.enter_project(name, R"(read.deny = [".env"])", toolgate);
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

bool compare_with_bubblewrap(const Scratch& scratch, const std::string& toolgate) {
  enter_guarded_project(scratch, "small", toolgate);
  const Words run{toolgate, "run", "--"};
  check_hidden(run, ".env");
  const std::string text = output_of({toolgate, "run", "--dry-run", "--json", "--", "true"});
  const Json plan = Json::parse(text).value();
  const Words bubblewrap = bubblewrap_for(plan, scratch.folder() / "masks");
  check_hidden(bubblewrap, ".env");

  const std::string title = format("A launch with {} mounts", plan["mounts"].elements().size());
  return compare(title, run, "bubblewrap", bubblewrap + Words{"true"}, bubblewrap_target);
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

// Whether both targets are met.
bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Scratch scratch;
  const bool launches_quickly = compare_with_bubblewrap(scratch, toolgate);
  std::cout << '\n';
  return compare_with_find(scratch, toolgate) && launches_quickly;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE", toolgate::run);
}
