// Times an allowed tools/call through `toolgate serve --listen`, audit on, against the same call
// through nginx to the same HTTP server. Then counts the replies that a crowd of clients gets.
//
// It uses one kept-alive loopback connection without TLS. nginx is one process with keep-alive on
// both sides and no access log. The crowd is 200 clients with 100 calls each, and one lost reply
// fails the run.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <latch>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "base/format.h"
#include "bench/gate/echo_client.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"

namespace toolgate {
namespace {

namespace fs = std::filesystem;
using Era = EchoClient::Era;

// The routes take turns, so that a change in the machine's load falls on all of them.
// Where a process lands in memory moves its times by a tenth, so each round starts new ones.
constexpr int rounds = 10;
constexpr int turns_per_round = 10;
constexpr int calls_per_turn = 200;
constexpr double target_ratio = 2;

constexpr std::size_t crowd_size = 200;
constexpr std::size_t calls_per_client = 100;

constexpr std::string_view policy = R"(
tools.allow = ["mcp:echo:*"]
tools.deny = ["mcp:*:delete_*"]
read.deny = [".env", ".env.*"]
)";

// One process that logs no requests and keeps both of its connections open.
constexpr const char* nginx_settings = R"(
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  keepalive_requests 1000000;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .;
  uwsgi_temp_path .;
  upstream echo {{ server 127.0.0.1:{}; keepalive 8; keepalive_requests 1000000; }}
  server {{
    listen 127.0.0.1:{};
    location / {{ proxy_pass http://echo; proxy_http_version 1.1; proxy_set_header Connection ""; }}
  }}
}}
)";

struct Programs {
  std::string toolgate;
  std::string echo_server;
};

std::string_view name_of(Era era) {
  return era == Era::legacy ? "2025-11-25" : "2026-07-28";
}

// A program that says which port it listens on.
struct Service {
  Service(const Words& words, std::string_view marker)
      : command(words), port(std::stoi(command.text_after(marker))) {}

  BackgroundCommand command;
  int port;
};

Service start_echo(const Programs& programs) {
  return {{programs.echo_server, "--http"}, "listening on port "};
}

Service start_gate(const Programs& programs, const Words& server) {
  return {Words{programs.toolgate, "serve", "--listen", "127.0.0.1:0", "--name", "echo"} + server,
          "listening on http://127.0.0.1:"};
}

Words url_of(const Service& echo) {
  return {"--url", format("http://127.0.0.1:{}/mcp", echo.port)};
}

BackgroundCommand start_nginx(const fs::path& folder, int port, const Service& echo) {
  std::ofstream(folder / "nginx.conf") << format(nginx_settings, echo.port, port);
  return BackgroundCommand({"nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"});
}

std::size_t audit_records(const Scratch& scratch) {
  const fs::path folder = scratch.folder() / "home/.local/state/toolgate/audit";
  std::size_t records = 0;
  if (!fs::exists(folder)) return records;
  for (const auto& entry : fs::directory_iterator(folder)) {
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) ++records;
  }
  return records;
}

struct Route {
  std::string_view name;
  std::vector<EchoClient::Microseconds> times;

  double percentile(std::size_t percent) {
    const auto nth = times.begin() + static_cast<std::ptrdiff_t>(times.size() * percent / 100);
    std::ranges::nth_element(times, nth);
    return nth->count();
  }
};

// Whether the target is met.
bool time_round_trips(const Programs& programs, const Scratch& scratch, Era era) {
  std::array routes{Route{"direct", {}}, Route{"nginx", {}}, Route{"toolgate serve", {}}};
  const std::size_t records_before = audit_records(scratch);
  for (int round = 0; round < rounds; ++round) {
    const Service echo = start_echo(programs);
    const Service gate = start_gate(programs, url_of(echo));
    const int nginx_port = LoopbackPort().number();
    const BackgroundCommand nginx = start_nginx(scratch.folder(), nginx_port, echo);
    std::array clients{EchoClient(echo.port, era, 0), EchoClient(nginx_port, era, 1),
                       EchoClient(gate.port, era, 2)};

    for (std::size_t turn = 0; turn < turns_per_round * routes.size(); ++turn) {
      const std::size_t n = turn % routes.size();
      for (int i = 0; i < calls_per_turn; ++i) routes[n].times.push_back(clients[n].time_call());
    }
  }
  auto& [direct, nginx, gate] = routes;
  // The second record of a round's last call may not have been written.
  if (audit_records(scratch) - records_before < (2 * gate.times.size()) - rounds) {
    throw std::runtime_error("the audit trail does not hold two records for each call");
  }

  std::cout << format("Round trip over HTTP in {}, audit on ({} calls each)\n", name_of(era),
                      gate.times.size())
            << format("  {:<20}{:>11}{:>11}\n", "", "median", "p99");
  for (Route& route : routes) {
    std::cout << format("  {:<20}{:>8.1f} us{:>8.1f} us\n", route.name, route.percentile(50),
                        route.percentile(99));
  }
  const double ratio = gate.percentile(50) / nginx.percentile(50);
  std::cout << format("toolgate / nginx: {:.2f} (target: at most {})\n\n", ratio, target_ratio);
  return ratio <= target_ratio;
}

// Whether every call got its own reply. No client calls before all have connected.
bool serve_crowd(const Programs& programs, const Words& server, Era era) {
  const Service gate = start_gate(programs, server);
  std::latch connected(crowd_size);
  std::atomic<std::size_t> replies = 0;
  std::once_flag first_failure;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      std::call_once(first_failure, [&] { std::cerr << "A client: " << error.what() << '\n'; });
    }
  };
  const auto be_client = [&](std::size_t name) {
    std::optional<EchoClient> client;
    attempt([&] { client.emplace(gate.port, era, name); });
    connected.arrive_and_wait();
    attempt([&] {
      for (std::size_t i = 0; client && i < calls_per_client; ++i, ++replies) client->time_call();
    });
  };

  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> threads(crowd_size);
  for (std::size_t name = 0; name < crowd_size; ++name)
    threads[name] = std::jthread(be_client, name);
  threads.clear();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  const std::size_t lost = (crowd_size * calls_per_client) - replies;
  std::cout << format("  {}, server on {:<6}{:>6} lost{:>8.1f} s\n", name_of(era),
                      server.front() == "--url" ? "HTTP" : "stdio", lost, time.count());
  return lost == 0;
}

// Whether all targets are met.
bool run(const Words& paths) {
  const Programs programs{paths.at(0), paths.at(1)};
  const Scratch scratch;
  scratch.enter_project("project", policy, programs.toolgate);
  setenv("TOOLGATE_TOKEN", bench_token, 1);

  bool met = true;
  for (const Era era : {Era::legacy, Era::modern}) met &= time_round_trips(programs, scratch, era);

  std::cout << format("{} clients at once, {} calls each (target: no reply lost)\n", crowd_size,
                      calls_per_client);
  const Service echo = start_echo(programs);
  for (const Words& server : {url_of(echo), Words{"--", programs.echo_server}}) {
    for (const Era era : {Era::legacy, Era::modern}) met &= serve_crowd(programs, server, era);
  }
  return met;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE ECHO_SERVER", toolgate::run);
}
