// Times a call with a provider's token and a team's store, against one with neither and a bare
// INSERT. Then measures what idle sessions cost, and how many calls one replica takes.
#include <atomic>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <thread>

#include "base/os/process.h"
#include "base/text.h"
#include "bench/gate/echo_client.h"
#include "bench/sandbox/scratch.h"
#include "bench/sandbox/timed_command.h"
#include "bench/verdicts.h"
#include "state/postgres/connection.h"

namespace toolgate {
namespace {

using Era = EchoClient::Era;
using std::chrono::steady_clock;

constexpr int turns = 40;
constexpr int calls_per_turn = 100;
constexpr double target_ratio = 1.5;
constexpr std::size_t idle_sessions = 5000;
constexpr double target_session_kb = 50;
constexpr std::size_t busy_clients = 64;
constexpr std::string_view audience = "https://gate.test/mcp";

constexpr std::string_view rules = R"(
tools.allow = ["mcp:echo:*"]
groups.group1.tools.deny = ["mcp:*:delete_*"]
)";

struct Gate {
  explicit Gate(const Words& words)
      : command(words), port(std::stoi(command.text_after("listening on http://127.0.0.1:"))) {}

  BackgroundCommand command;
  int port;
};

state::SqlRows rows_of(state::PgConnection& store, const std::string& sql,
                       const state::SqlValues& values = {}) {
  auto rows = store.query(sql, values);
  if (!rows) throw std::runtime_error(rows.error().message);
  return std::move(*rows);
}

// Whether the target is met. The three take turns, so that the machine's load falls on all.
bool time_calls(EchoClient plain, EchoClient of_team, state::PgConnection& store) {
  rows_of(store, "CREATE TABLE IF NOT EXISTS bare (line text)");
  const std::string line(500, 'x');
  const std::array<std::function<void()>, 3> routes{
      [&] { plain.time_call(); }, [&] { rows_of(store, "INSERT INTO bare VALUES ($1)", {line}); },
      [&] { of_team.time_call(); }};
  std::array times{Timings("with neither"), Timings("bare INSERT"), Timings("token and store")};
  for (std::size_t turn = 0; turn < turns * routes.size(); ++turn) {
    for (int call = 0; call < calls_per_turn; ++call) {
      const auto start = steady_clock::now();
      routes.at(turn % routes.size())();
      times.at(turn % routes.size()).add_since(start);
    }
  }
  for (Timings& each : times) std::cout << each.summary() << '\n';
  const double ratio =
      times[2].percentile(50) / (times[0].percentile(50) + times[1].percentile(50));
  std::cout << format("the last / the sum of the others: {:.2f} (target: at most {})\n\n", ratio,
                      target_ratio);
  return ratio <= target_ratio;
}

// Each is another person's, has made a call, and keeps its connection and its server's.
bool measure_idle(const Gate& gate, const Words& tokens) {
  const auto resident_kb = [&] { return memory_mb_of(gate.command.id(), "VmRSS") * 1000; };
  const double before = resident_kb();
  const auto start = steady_clock::now();
  std::vector<EchoClient> clients;
  clients.reserve(tokens.size());
  for (const std::string& token : tokens)
    clients.emplace_back(gate.port, Era::legacy, clients.size(), token).time_call();
  const std::chrono::duration<double> time = steady_clock::now() - start;
  const double each = (resident_kb() - before) / static_cast<double>(clients.size());
  std::cout << format("{} idle sessions, opened in {:.1f} s: {:.1f} kB each (target: under {})\n",
                      clients.size(), time.count(), each, target_session_kb);
  return each < target_session_kb;
}

void measure_rate(const Gate& gate, const Words& tokens) {
  constexpr std::chrono::seconds time{5};
  std::atomic<std::int64_t> calls = 0;
  std::vector<std::jthread> threads;
  threads.reserve(busy_clients);
  for (std::size_t name = 0; name < busy_clients; ++name) {
    threads.emplace_back([&, name, end = steady_clock::now() + time] {
      for (EchoClient client(gate.port, Era::legacy, name, tokens[name]); steady_clock::now() < end;
           ++calls)
        client.time_call();
    });
  }
  threads.clear();
  std::cout << format("{} busy clients: {} calls a second\n", busy_clients, calls / time.count());
}

bool run(const Words& paths) {
  raise_file_limit();
  const std::string& toolgate = paths.at(0);
  const Scratch scratch;
  scratch.enter_project("project", rules, toolgate);
  BackgroundCommand parts(
      {"node", paths.at(2), std::string(audience), "tokens", std::to_string(idle_sessions)});
  const std::string ready = parts.text_after("ready ");
  const std::string url(split(ready, ' ').at(0));
  std::ofstream("team.toml") << rules
                             << format("[gateway]\nissuer = '{}'\naudience = '{}'\n",
                                       split(ready, ' ').at(1), audience);
  Words tokens;
  std::ifstream file("tokens");
  for (std::string token; file >> token;) tokens.push_back(token);

  BackgroundCommand echo({paths.at(1), "--http"});
  const Words serve{
      toolgate,   "serve",
      "--listen", "127.0.0.1:0",
      "--name",   "echo",
      "--url",    format("http://127.0.0.1:{}/mcp", echo.text_after("listening on port "))};
  const Gate plain(Words{"env", format("TOOLGATE_TOKEN={}", bench_token)} + serve);
  const Gate of_team(serve + Words{"--policy", "team.toml", "--store", url});
  auto store = state::PgConnection::open(url);
  if (!store) throw std::runtime_error(store.error().message);

  bool met = true;
  for (const Era era : {Era::legacy, Era::modern}) {
    std::cout << format("A call over HTTP in {}\n",
                        era == Era::legacy ? "a session" : "the stateless era");
    met &= time_calls({plain.port, era, 0}, {of_team.port, era, 1, tokens.front()}, *store);
  }
  met &= measure_idle(of_team, tokens);
  measure_rate(of_team, tokens);
  const auto trail =
      rows_of(*store, "SELECT (2 * pg_total_relation_size('trail') / count(*))::text FROM trail");
  std::cout << format("The trail takes {} bytes a call, with its indexes\n", trail.at(0).at(0));
  return met;
}

}  // namespace
}  // namespace toolgate

int main(int argc, char** argv) {
  return toolgate::benchmark_main({argv, argv + argc}, "TOOLGATE ECHO_SERVER PARTS_SCRIPT",
                                  toolgate::run);
}
