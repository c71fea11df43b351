// Times five kinds of work in a sandbox with its supervisor, against the same sandbox with none,
// and then with undo against without.
//
// For the first, the kernel is made to refuse a supervisor. The three take turns at going first.
#include <array>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "base/format.h"
#include "base/json.h"
#include "bench/sandbox/samples.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;

struct Job {
  std::string name;
  std::string before;  // Not timed.
  std::string line;
  double target = 1;
  double undo_target = 1.15;
  std::size_t rounds = 6;
};

void add_c_project() {
  fs::create_directory("c");
  for (int unit = 0; unit < 40; ++unit) {
    std::ofstream(format("c/unit{}.c", unit)) << format(
        "#include <stdio.h>\n#include <stdlib.h>\nint unit{}(void) {{ return puts(getenv(\"A\")); "
        "}}\n",
        unit);
  }
  std::ofstream("c/main.c") << "int main(void) { return 0; }\n";
  std::ofstream("c/Makefile") << "app: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -o $@ $^\n";
}

void check_supervision(const Words& run, bool is_wanted) {
  std::ofstream("kept").close();
  output_of(run + Words{"sh", "-c", "rm -f kept; :"});
  if (fs::exists("kept") != is_wanted)
    throw std::runtime_error("the two sandboxes do not differ in their supervisor");
}

void set_undo(const Scratch& scratch, bool is_enabled) {
  const fs::path folder = scratch.folder() / "home/.config/toolgate";
  fs::create_directories(folder);
  std::ofstream(folder / "policy.toml") << format("undo.enabled = {}\n", is_enabled);
}

bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Words supervised{toolgate, "run", "--"};
  const Words plain = Words{programs.at(1)} + supervised;
  const Scratch scratch;
  const fs::path registry = scratch.folder() / "registry";
  fs::create_directory(registry);
  BackgroundCommand server({"sh", "-c",
                            "exec python3 -u -m http.server --bind 127.0.0.1 --protocol HTTP/1.1 "
                            "--directory \"$0\" 0 2>/dev/null",
                            registry});
  const std::string address = format("127.0.0.1:{}", std::stoi(server.text_after(" port ")));

  const std::string policy = format(
      "read.deny = ['.env']\ndelete.deny = ['kept']\nexec.ask = ['git push']\nnet.allow = ['{}']",
      address);
  Verdicts verdicts;
  const auto compare = [&](const Job& job) {
    check_supervision(supervised, true);
    check_supervision(plain, false);
    std::vector<double> with;
    std::vector<double> without;
    std::vector<double> with_undo;
    const std::array<std::vector<double>*, 3> times{&without, &with, &with_undo};
    // Each goes first as often as the others, since a run pays for the one before it.
    for (std::size_t turn = 0; turn < times.size() * job.rounds; ++turn) {
      std::vector<double>* own = times.at((turn + (turn / times.size())) % times.size());
      set_undo(scratch, own == &with_undo);
      own->push_back(
          milliseconds_inside(own == &without ? plain : supervised, job.before, job.line));
    }
    verdicts.at_most(
        format("{} ({:.0f} ms to {:.0f} ms)", job.name, median_of(with), median_of(without)),
        median_of(with) / median_of(without), job.target);
    verdicts.at_most(format("  with undo ({:.0f} ms)", median_of(with_undo)),
                     median_of(with_undo) / median_of(with), job.undo_target);
  };

  scratch.enter_project("search", policy, toolgate);
  add_tree("tree", 2000, 20);
  compare({"A search of 40,000 files", "sleep 0.3", "grep -r 'value = 7' tree", 1.05, 1.15, 21});
  scratch.enter_project("build", policy, toolgate);
  add_c_project();
  compare({"A C build", "rm -f c/*.o c/app", "make -j2 -C c", 1.15});
  compare({"500 short programs", ":", "for i in $(seq 500); do /bin/true; done", 1.3});
  scratch.enter_project("install", policy, toolgate);
  std::ofstream("package.json")
      << JsonObject().raw("dependencies", fill_registry(registry, "http://" + address)).take();
  compare(
      {"An npm install", "rm -rf node_modules package-lock.json",
       format("npm install --no-audit --no-fund --cache /tmp/npm --registry http://{}", address),
       1.15});
  scratch.enter_project("copy", policy, toolgate);
  add_tree("tree", 1000, 20);
  compare({"Copying and deleting 20,000 files", ":", "cp -r tree copy; rm -r copy", 2, 1.5});
  return verdicts.are_all_met();
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE WITHOUT_LISTENER", toolgate::run);
}
