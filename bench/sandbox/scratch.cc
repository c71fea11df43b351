#include "bench/sandbox/scratch.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <system_error>
#include <thread>

#include "base/digest.h"
#include "base/format.h"
#include "bench/sandbox/timed_command.h"

namespace toolgate {

namespace fs = std::filesystem;

Scratch::Scratch() : folder_(fs::temp_directory_path() / ("toolgate-bench-" + random_hex(8))) {
  fs::create_directories(folder_ / "home");
  setenv("HOME", (folder_ / "home").c_str(), 1);
  for (const char* name : {"XDG_CONFIG_HOME", "XDG_STATE_HOME", "HTTP_PROXY", "http_proxy",
                           "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"}) {
    unsetenv(name);
  }
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void Scratch::enter_project(std::string_view name, std::string_view policy,
                            const std::string& toolgate) const {
  fs::create_directory(folder_ / name);
  fs::current_path(folder_ / name);
  std::ofstream("toolgate.toml") << policy;
  output_of({"git", "init"});
  output_of({toolgate, "trust"});
}

std::string add_many_files(int packages) {
  constexpr int folders_per_package = 20;
  constexpr int files_per_folder = 20;
  for (int package = 0; package < packages; ++package) {
    for (int part = 0; part < folders_per_package; ++part) {
      const fs::path folder = format("packages/package{}/part{}", package, part);
      fs::create_directories(folder);
      for (int file = 0; file < files_per_folder; ++file)
        std::ofstream(folder / format("file{}.js", file)).close();
    }
  }
  const int folders = packages * folders_per_package;
  return format("{} files in {} folders", folders * files_per_folder, folders);
}

void let_files_settle() {
  sync();
  std::this_thread::sleep_for(std::chrono::seconds(3));
}

}  // namespace toolgate
