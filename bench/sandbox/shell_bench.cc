// Times what a plain `init` adds to one of Claude Code's commands, against a launch of bubblewrap.
// This program stands for the agent: it starts the hooks and the shell that the settings name.
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>

#include "base/format.h"
#include "base/json.h"
#include "bench/sandbox/bubblewrap.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;

constexpr int rounds = 300;
constexpr double target = 1.5;
constexpr std::string_view secret = "decoy-key";

class WiredAgent {
 public:
  WiredAgent(const Scratch& scratch, const std::string& toolgate) : folder_(scratch.folder()) {
    fs::create_directories(folder_ / "home/.claude");
    output_of({toolgate, "init", "--yes", "claude"});
    const std::string text = output_of({"cat", folder_ / "home/.claude/settings.json"});
    const Json settings = Json::parse(text).value();
    const auto hook = [&](std::string_view event) {
      const Json entry = settings["hooks"][event].elements().at(0)["hooks"].elements().at(0);
      return Words{"/bin/sh", "-c", entry["command"].string().value()};
    };
    before = hook("PreToolUse");
    after = hook("PostToolUse");
    shell = settings["env"]["CLAUDE_CODE_SHELL"].string().value();
    setenv("CLAUDE_CODE_SHELL", shell.c_str(), 1);
    setenv("CLAUDE_PROJECT_DIR", fs::current_path().c_str(), 1);
  }

  // Returns the file.
  std::string write_input(std::string_view event, std::string_view command) const {
    std::string file = folder_ / event;
    std::ofstream(file) << JsonObject()
                               .string("session_id", fs::current_path().filename().string())
                               .string("cwd", fs::current_path().string())
                               .string("permission_mode", "default")
                               .string("hook_event_name", event)
                               .string("tool_name", "Bash")
                               .raw("tool_input", JsonObject().string("command", command).take())
                               .raw("tool_response", R"({"stdout":"","stderr":""})")
                               .take();
    return file;
  }

  Words shell_words(const std::string& program, std::string_view command) const {
    return {program, "-c",
            format("true && eval '{}' < /dev/null && pwd -P >| {}", command,
                   (folder_ / "claude-1-cwd").string())};
  }

  Words before;
  Words after;
  std::string shell;

 private:
  fs::path folder_;
};

// A command that the hook did not allow, or a sandbox that hid nothing, might be quick too.
void check_held(const WiredAgent& agent, const std::string& secret_file) {
  std::ofstream("show.sh") << format("cat {} toolgate.toml; :", secret_file);
  const std::string answer = output_of(agent.before, agent.write_input("PreToolUse", "sh show.sh"));
  if (!answer.contains(R"("permissionDecision":"allow")"))
    throw std::runtime_error("the hook does not allow a command: " + answer);
  const std::string seen = output_of(agent.shell_words(agent.shell, "sh show.sh"));
  if (seen.contains(secret) || !seen.contains("deny"))
    throw std::runtime_error(format("the sandbox does not hide just {}: {}", secret_file, seen));
}

bool compare(const Scratch& scratch, const std::string& toolgate, const std::string& size,
             const std::string& secret_file) {
  output_of({"git", "init"});
  std::ofstream(secret_file) << secret;
  const WiredAgent agent(scratch, toolgate);
  check_held(agent, secret_file);
  let_files_settle();
  const std::string plan = output_of({toolgate, "run", "--dry-run", "--json", "--", "true"});
  const fs::path masks = scratch.folder() / format("masks of {}", size);
  TimedCommand bubblewrap("bubblewrap",
                          bubblewrap_for(Json::parse(plan).value(), masks) + Words{"true"});
  TimedCommand plain("bash alone", agent.shell_words("/bin/bash", "ls"));
  TimedCommand before("the hook before", agent.before, agent.write_input("PreToolUse", "ls"));
  TimedCommand shell("the gate's shell", agent.shell_words(agent.shell, "ls"));
  TimedCommand after("the hook after", agent.after, agent.write_input("PostToolUse", "ls"));
  Timings whole("all three");
  for (int round = 0; round < rounds; ++round) {
    bubblewrap.time_once();
    plain.time_once();
    const auto start = std::chrono::steady_clock::now();
    for (TimedCommand* part : {&before, &shell, &after}) part->time_once();
    whole.add_since(start);
  }
  const double ratio = (whole.percentile(50) - plain.percentile(50)) / bubblewrap.percentile(50);
  std::cout << format("An agent's `ls` among {} ({} runs each)\n", size, rounds)
            << format("  {:<22}{:>11}{:>11}\n", "", "median", "p90") << bubblewrap.summary()
            << plain.summary() << before.summary() << shell.summary() << after.summary()
            << whole.summary()
            << format(
                   "added / bubblewrap: {:.2f} (target: at most {}), {:.2f} of it the hook after\n",
                   ratio, target, after.percentile(50) / bubblewrap.percentile(50));
  return ratio <= target;
}

void enter_new_folder(const fs::path& folder) {
  fs::create_directory(folder);
  fs::current_path(folder);
}

bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Scratch scratch;
  enter_new_folder(scratch.folder() / "small");
  const bool small = compare(scratch, toolgate, "a few files", ".env");
  std::cout << '\n';
  enter_new_folder(scratch.folder() / "large");
  const std::string size = add_many_files();
  return compare(scratch, toolgate, size, "packages/package7/part7/.env") && small;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE", toolgate::run);
}
