// Times five kinds of work in a sandbox with its supervisor, against the same sandbox with none,
// and then with undo against without.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "base/format.h"
#include "base/json.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;

constexpr int rounds = 7;
constexpr int packages = 100;

struct Job {
  std::string name;
  std::string before;  // Not timed.
  std::string line;
  double target = 1;
  double undo_target = 1.15;
};

void add_tree(const fs::path& root, int folders, int files) {
  for (int folder = 0; folder < folders; ++folder) {
    const fs::path place = root / format("group{}/part{}", folder / 20, folder);
    fs::create_directories(place);
    for (int file = 0; file < files; ++file)
      std::ofstream(place / format("file{}.js", file))
          << format("export const value = {};\n", file);
  }
}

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

// Returns the dependencies of a project that uses all of it.
std::string fill_registry(const fs::path& registry, const std::string& url) {
  JsonObject dependencies;
  for (int number = 0; number < packages; ++number) {
    const std::string name = format("sample{}", number);
    const fs::path package = registry / "package";
    add_tree(package, 5, 10);
    std::ofstream(package / "package.json") << format(R"({{"name":"{}","version":"1.0.0"}})", name);
    output_of({"tar", "-czf", registry / (name + ".tgz"), "-C", registry, "package"});
    std::ofstream(registry / name) << format(
        R"({{"name":"{0}","dist-tags":{{"latest":"1.0.0"}},"versions":{{"1.0.0":{{"name":"{0}","version":"1.0.0","dist":{{"tarball":"{1}/{0}.tgz"}}}}}}}})",
        name, url);
    dependencies.string(name, "1.0.0");
  }
  return dependencies.take();
}

// The clock is read inside, so a launch is not in it.
double milliseconds_of(const Words& run, const Job& job) {
  sync();
  const std::string line =
      format("set -e; {}; date +%s%N >times; {{ {}; }} >/dev/null; date +%s%N >>times", job.before,
             job.line);
  output_of(run + Words{"sh", "-c", line});
  std::ifstream times("times");
  double start = 0;
  double end = 0;
  times >> start >> end;
  return (end - start) / 1e6;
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

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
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
    for (int round = 0; round < rounds; ++round) {
      set_undo(scratch, false);
      without.push_back(milliseconds_of(plain, job));
      with.push_back(milliseconds_of(supervised, job));
      set_undo(scratch, true);
      with_undo.push_back(milliseconds_of(supervised, job));
    }
    verdicts.at_most(
        format("{} ({:.0f} ms to {:.0f} ms)", job.name, median_of(with), median_of(without)),
        median_of(with) / median_of(without), job.target);
    verdicts.at_most(format("  with undo ({:.0f} ms)", median_of(with_undo)),
                     median_of(with_undo) / median_of(with), job.undo_target);
  };

  scratch.enter_project("search", policy, toolgate);
  add_tree("tree", 2000, 20);
  compare({"A search of 40,000 files", "sleep 0.3", "grep -r 'value = 7' tree", 1.05});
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
