// Times `toolgate hook` on allowed calls under 100 rules, against starting `true`.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>

#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

constexpr int rounds = 1000;
constexpr double target = 5;

// Ten rules in each of ten lists.
std::string policy_of_100_rules() {
  constexpr std::pair<std::string_view, std::string_view> lists[] = {
      {"tools.allow", "mcp:server#:get_*"}, {"tools.deny", "mcp:server#:delete_*"},
      {"read.deny", "*.secret#"},           {"read.ask", "private#/**"},
      {"write.allow", "src#/**"},           {"write.deny", "generated#/**"},
      {"exec.allow", "make target#"},       {"exec.deny", "deploy# --force"},
      {"net.allow", "docs#.example.org"},   {"net.deny", "*.tracker#.example"}};
  std::string text;
  for (const auto& [key, pattern] : lists) {
    Words patterns;
    for (int i = 0; i < 10; ++i) patterns.push_back(replace_all(pattern, "#", std::to_string(i)));
    text += format("{} = {}\n", key, json_string_array(patterns));
  }
  return text;
}

bool compare(const Scratch& scratch, const std::string& toolgate, const std::string& tool,
             std::string_view arguments) {
  const std::string input = scratch.folder() / "input.json";
  std::ofstream(input) << JsonObject()
                              .string("session_id", tool)
                              .string("cwd", std::filesystem::current_path().string())
                              .string("permission_mode", "default")
                              .string("hook_event_name", "PreToolUse")
                              .string("tool_name", tool)
                              .raw("tool_input", arguments)
                              .take();
  const Words words{toolgate, "hook", "claude"};
  output_of(words, input);
  if (output_of({toolgate, "log", "--json"}).contains(R"("verdict":"ask")"))
    throw std::runtime_error("the policy does not allow " + tool);
  TimedCommand hook("toolgate hook claude", words, input);
  TimedCommand nothing("true", {"/bin/true"}, input);
  for (int round = 0; round < rounds; ++round) {
    nothing.time_once();
    hook.time_once();
  }
  const double ratio = hook.percentile(50) / nothing.percentile(50);
  std::cout << format("A hook for {} ({} runs each)\n", tool, rounds)
            << format("  {:<22}{:>11}{:>11}\n", "", "median", "p90") << nothing.summary()
            << hook.summary()
            << format("toolgate / true: {:.2f} (target: at most {})\n", ratio, target);
  return ratio <= target;
}

bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Scratch scratch;
  scratch.enter_project("project", policy_of_100_rules(), toolgate);
  const bool runs =
      compare(scratch, toolgate, "Bash", R"({"command":"make target7 | tail -n 20"})");
  std::cout << '\n';
  const bool writes =
      compare(scratch, toolgate, "Write", R"({"file_path":"src7/a.c","content":"int a;\n"})");
  const std::string recorded = format("{} records, intact", 2 * (rounds + 1));
  if (!output_of({toolgate, "log", "--verify"}).contains(recorded))
    throw std::runtime_error("the audit trail does not hold every call");
  return runs && writes;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE", toolgate::run);
}
