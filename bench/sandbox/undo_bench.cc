// Times a step that changes one file, in a small and a large project, and against the commit to a
// shadow repository by which agents keep their own checkpoints.
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;

constexpr int rounds = 200;
constexpr int commits = 7;

// An agent's own edit: the hook before it, which keeps the file, and the one that ends the step.
class Project {
 public:
  Project(const Scratch& scratch, const std::string& toolgate, int files, bool keeps_steps)
      : folder_(scratch.folder() / format("{}-{}", files, keeps_steps)),
        hook_{toolgate, "hook", "claude"} {
    scratch.enter_project(folder_.filename().string(),
                          format("write.allow = '.'\nundo.enabled = {}", keeps_steps), toolgate);
    for (int file = 0; file < files; ++file) {
      const fs::path place = format("group{}/part{}", file / 1000, file / 25);
      if (file % 25 == 0) fs::create_directories(place);
      std::ofstream(place / format("file{}.js", file)) << "export const value = 1;\n";
    }
    for (const std::string_view event : {"PreToolUse", "PostToolUse"}) {
      JsonObject input;
      input.string("session_id", "one")
          .string("cwd", folder_.string())
          .string("hook_event_name", event);
      input.string("tool_name", "Write")
          .raw("tool_input", JsonObject().string("file_path", edited()).take());
      if (event == "PostToolUse") input.raw("tool_response", "{}");
      std::ofstream(input_file(event)) << input.take();
    }
  }

  void time_step() {
    fs::current_path(folder_);
    const auto start = std::chrono::steady_clock::now();
    output_of(hook_, input_file("PreToolUse"));
    edit();
    output_of(hook_, input_file("PostToolUse"));
    steps.add_since(start);
  }

  std::size_t steps_kept() const {
    fs::current_path(folder_);
    return Json::parse(output_of({hook_.front(), "undo", "--list", "--json"}))
        .value()["steps"]
        .elements()
        .size();
  }

  double shadow_commit_milliseconds() {
    fs::current_path(folder_);
    const Words git{"git",
                    "-c",
                    "user.name=Bench",
                    "-c",
                    "user.email=a@example.test",
                    "-c",
                    "gc.auto=0",
                    "--git-dir",
                    folder_.string() + ".shadow",
                    "--work-tree",
                    "."};
    output_of(git + Words{"init"});
    Timings times;
    for (int commit = 0; commit <= commits; ++commit) {
      edit();
      const auto start = std::chrono::steady_clock::now();
      output_of(git + Words{"add", "-A"});
      output_of(git + Words{"commit", "-qm", "A checkpoint"});
      if (commit > 0) times.add_since(start);
    }
    return times.percentile(50);
  }

  Timings steps;

 private:
  std::string edited() const { return folder_ / "group0/part0/file0.js"; }
  std::string input_file(std::string_view event) const {
    return format("{}.{}", folder_.string(), event);
  }
  void edit() { std::ofstream(edited()) << format("export const value = {};\n", ++edits_); }

  fs::path folder_;
  Words hook_;
  int edits_ = 1;
};

bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Scratch scratch;
  Project without(scratch, toolgate, 1000, false);
  Project small(scratch, toolgate, 1000, true);
  Project large(scratch, toolgate, 150'000, true);
  sync();
  for (int round = 0; round < rounds; ++round) {
    for (Project* project : {&without, &small, &large}) project->time_step();
  }
  if (without.steps_kept() != 0 || small.steps_kept() != rounds || large.steps_kept() != rounds)
    throw std::runtime_error("not each edit is a step");
  const double few = small.steps.percentile(50);
  const double many = large.steps.percentile(50);
  const double shadow = large.shadow_commit_milliseconds();
  std::cout << format(
      "An edit with both its hooks: {:.2f} ms with undo off, {:.2f} ms with it on\n",
      without.steps.percentile(50), few);
  Verdicts verdicts;
  verdicts.at_most(format("Among 150,000 files to among 1,000 ({:.2f} ms to {:.2f} ms)", many, few),
                   many / few, 1.2);
  verdicts.at_least(format("A shadow commit to that ({:.0f} ms)", shadow), shadow / many, 50);
  return verdicts.are_all_met();
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE", toolgate::run);
}
