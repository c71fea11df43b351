#include "bench/sandbox/scratch.h"

#include <cstdlib>
#include <fstream>
#include <system_error>

#include "base/digest.h"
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

}  // namespace toolgate
