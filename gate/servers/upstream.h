// One server behind the gate, from the client's side: its state, its lists, and requests to it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/secrets.h"
#include "gate/pipeline/permit.h"
#include "gate/servers/server_link.h"
#include "mcp/client.h"
#include "mcp/handshake.h"
#include "mcp/listing.h"
#include "rpc/peer.h"

namespace toolgate::gate {

// Where a server's own requests and notifications go.
class ServerListener {
 public:
  virtual Task<rpc::Reply> on_server_request(std::string server, const rpc::Request& request) = 0;
  virtual void on_server_notification(std::string_view method, Json params) = 0;
  virtual void on_list_changed(mcp::ListKind kind) = 0;

 protected:
  ~ServerListener() = default;
};

// The requests that are no tool call, and so need no permit.
enum class Ungated : std::uint8_t { get_prompt, complete, subscribe, unsubscribe, set_log_level };

class Upstream final : rpc::Peer::Handler {
 public:
  enum class State : std::uint8_t { starting, ready, down };

  // `on_change` runs whenever its state or one of its lists has changed. `secrets` are masked in
  // what it says outside its lists and the results of calls, which the pipeline masks.
  Upstream(std::string name, ServerListener& listener, const Secrets& secrets,
           std::function<void()> on_change);

  struct Start {
    mcp::Hello client;
    Duration timeout;
    // From its last output, what to tell the user about a server that ended while starting.
    std::function<std::string(std::string_view last_output)> advise;
    ExcusedTime waited;  // For a person, on its behalf.
    // Of the one that it replaces.
    std::set<std::string> subscriptions;
    std::string known_problem;  // Which is not logged again.
  };
  void start(Task<Result<std::unique_ptr<ServerLink>>> launch, Start how);
  void limit_calls(Duration timeout);
  Task<> stop(std::string_view why);

  const std::string& name() const { return name_; }
  State state() const { return state_; }
  bool has_greeted() const { return has_greeted_; }
  // Since when it was ready, if it ever was.
  const std::optional<std::chrono::steady_clock::time_point>& ready_since() const {
    return ready_since_;
  }
  // What became of it, once it is down.
  enum class Fate : std::uint8_t { not_launched, not_started, ended_unseen, ended_in_call };
  Fate fate() const { return fate_; }
  const std::set<std::string>& subscriptions() const { return how_.subscriptions; }
  const mcp::Hello& hello() const { return hello_; }
  bool offers(std::string_view capability) const {
    return state_ == State::ready && hello_.has(capability);
  }

  // Why it is down, with its last output.
  const std::string& problem() const { return problem_; }

  // As last fetched. Tools are kept current; the others are fetched by `refresh`.
  const std::vector<mcp::ListItem>& items(mcp::ListKind kind) const { return list(kind).items; }
  bool is_refreshing(mcp::ListKind kind) const { return list(kind).refreshing; }
  std::chrono::steady_clock::time_point refresh_began(mcp::ListKind kind) const {
    return list(kind).refresh_began;
  }
  bool knows_its_tools() const {
    return !is_refreshing(mcp::ListKind::tools) && !list(mcp::ListKind::tools).failed;
  }
  void refresh(mcp::ListKind kind);

  // `meta` is the request's `_meta`, or missing.
  Task<rpc::Reply> call_tool(const Permit& permit, Json meta, rpc::Progress progress);
  Task<rpc::Reply> read_resource(const Permit& permit, Json meta, rpc::Progress progress);
  Task<rpc::Reply> request(Ungated method, std::string params, mcp::OnBehalf behalf = {});
  void notify_roots_changed();

 private:
  struct List {
    std::vector<mcp::ListItem> items;
    bool refreshing = false;
    bool stale = false;
    bool fetched = false;
    bool failed = false;
    std::chrono::steady_clock::time_point refresh_began;
  };

  Task<rpc::Reply> on_request(const rpc::Request& request) override;
  void on_notification(std::string_view method, Json params) override;

  const List& list(mcp::ListKind kind) const { return lists_.at(std::to_underlying(kind)); }
  List& list(mcp::ListKind kind) { return lists_.at(std::to_underlying(kind)); }
  Task<rpc::Reply> send(std::string method, std::string params, mcp::OnBehalf behalf);
  Task<rpc::Reply> send_in_span(std::string method, std::string params, mcp::OnBehalf behalf);
  Task<> connect(Task<Result<std::unique_ptr<ServerLink>>> launch);
  Task<> converse();
  Task<> greet();
  Task<Result<>> handshake();
  Task<Result<>> fetch(mcp::ListKind kind);
  Task<> fetch_and_report(mcp::ListKind kind);
  Task<> subscribe_again(std::string uri);
  void go_down(std::string_view what, Fate fate);
  void announce_lists();

  std::string name_;
  ServerListener& listener_;
  const Secrets& secrets_;
  std::function<void()> on_change_;
  Start how_;
  Duration call_timeout_{};
  std::optional<std::chrono::steady_clock::time_point> ready_since_;
  Fate fate_ = Fate::not_launched;
  State state_ = State::starting;
  std::string problem_;
  bool has_greeted_ = false;
  bool has_core_tasks_ = false;
  mcp::Hello hello_;
  std::array<List, mcp::lists.size()> lists_;
  std::unique_ptr<ServerLink> link_;
  std::unique_ptr<mcp::Client> client_;
  TaskSet tasks_;
  TaskSet launching_;
};

}  // namespace toolgate::gate
