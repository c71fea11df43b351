// Times a 1 GB download by each way through the broker against the same through `socat`, and
// compares the gate's peak memory after it with that after a small one.
#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"
#include "bench/sandbox/download_server.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

constexpr int rounds = 5;
constexpr std::size_t small_bytes = 1'000'000;
constexpr std::size_t large_bytes = 1'000'000'000;
constexpr double speed_target = 0.5;
constexpr double growth_target_mb = 2;

// A way from curl to the server.
struct Route {
  std::string name;
  int port = 0;
  std::string curl_options{};
  Words launcher{};
  std::vector<double> speeds{};

  double median_speed() {
    std::ranges::sort(speeds);
    return speeds[speeds.size() / 2];
  }
};

struct Download {
  double megabytes_per_second = 0;
  double peak_mb = 0;  // Of the launcher's own process.
};

// curl does the timing, so a launch is not counted. The `sleep` keeps the launcher there to be
// looked at.
Download download(const Route& route, std::size_t bytes) {
  const std::string line = format(
      "curl -fsS -o /dev/null -w 'got %{{size_download}} at %{{speed_download}}\\n' {} "
      "http://127.0.0.1:{}/{} && exec sleep 60",
      route.curl_options, route.port, bytes);
  BackgroundCommand command(route.launcher + Words{"sh", "-c", line});
  const double speed = std::stod(command.text_after(format("got {} at ", bytes)));
  return {.megabytes_per_second = speed / 1e6, .peak_mb = memory_mb_of(command.id(), "VmHWM")};
}

class Socat {
 public:
  Socat(int target, const Words& options)
      : command_(Words{"socat", "-d", "-d"} + options +
                 Words{"TCP4-LISTEN:0,bind=127.0.0.1,fork", format("TCP4:127.0.0.1:{}", target)}),
        port_(std::stoi(command_.text_after("listening on AF=2 127.0.0.1:"))) {}

  int port() const { return port_; }

 private:
  BackgroundCommand command_;
  int port_;
};

// The routes take turns, so that a change in the machine's load falls on all. The first is the
// yardstick. Returns whether the target is met.
bool compare_speeds(std::vector<Route>& routes) {
  for (int round = 0; round < rounds; ++round) {
    for (Route& route : routes) {
      route.speeds.push_back(download(route, large_bytes).megabytes_per_second);
    }
  }
  std::cout << format("A 1 GB download (median of {})\n", rounds);
  std::vector<double> broker_ratios;
  for (Route& route : routes) {
    const double ratio = route.median_speed() / routes.front().median_speed();
    std::cout << format("  {:<26}{:>6.0f} MB/s{:>7.2f}\n", route.name, route.median_speed(), ratio);
    if (!route.launcher.empty()) broker_ratios.push_back(ratio);
  }
  const double slowest = std::ranges::min(broker_ratios);
  std::cout << format("slowest broker / socat: {:.2f} (target: at least {})\n", slowest,
                      speed_target);
  return slowest >= speed_target;
}

bool compare_memory(const std::vector<Route>& routes) {
  std::cout << format("{:<28}{:>10}{:>10}\n", "The gate's peak memory", "1 MB", "1 GB");
  double growth = 0;
  for (const Route& route : routes) {
    if (route.launcher.empty()) continue;
    const double small = download(route, small_bytes).peak_mb;
    const double large = download(route, large_bytes).peak_mb;
    std::cout << format("  {:<26}{:>6.1f} MB {:>6.1f} MB \n", route.name, small, large);
    growth = std::max(growth, large - small);
  }
  std::cout << format("largest growth: {:.1f} MB (target: at most {})\n", growth, growth_target_mb);
  return growth <= growth_target_mb;
}

// Whether both targets are met.
bool run(const Words& programs) {
  const std::string& toolgate = programs.at(0);
  const Scratch scratch;
  const DownloadServer server;
  const int port = server.port();
  const Socat socat(port, {});
  const Socat tuned_socat(port, {"-b", "262144"});
  scratch.enter_project("download", format(R"(net.allow = "127.0.0.1:{}")", port), toolgate);

  const Words sandbox{toolgate, "run", "--"};
  std::vector<Route> routes{
      {"socat", socat.port()},
      {"socat, 256 KiB buffer", tuned_socat.port()},
      {"direct", port},
      {"broker, HTTP", port, "--noproxy '' --proxy $HTTP_PROXY", sandbox},
      {"broker, CONNECT", port, "--noproxy '' --proxy $HTTP_PROXY --proxytunnel", sandbox},
      {"broker, SOCKS5", port, "--noproxy '' --proxy $ALL_PROXY", sandbox},
      {"broker, forwarded port", port, "--noproxy '*'", sandbox},
  };
  const bool is_fast = compare_speeds(routes);
  std::cout << '\n';
  return compare_memory(routes) && is_fast;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE", toolgate::run);
}
