// One server behind the gate, from the client's side: its state, its lists, and requests to it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gate/pipeline/permit.h"
#include "gate/proxy/server_process.h"
#include "mcp/handshake.h"
#include "mcp/listing.h"
#include "mcp/peer.h"

namespace toolgate {

// Where a server's own requests and notifications go.
class ServerListener {
 public:
  virtual Task<mcp::Reply> on_server_request(std::string server, const mcp::Request& request) = 0;
  virtual void on_server_notification(std::string_view method, Json params) = 0;
  virtual void on_list_changed(mcp::ListKind kind) = 0;

 protected:
  ~ServerListener() = default;
};

// The requests that are no tool call, and so need no permit.
enum class Ungated : std::uint8_t { get_prompt, complete, subscribe, unsubscribe, set_log_level };

class Upstream final : mcp::Peer::Handler {
 public:
  enum class State : std::uint8_t { starting, ready, down };

  // `on_change` runs whenever its state or one of its lists has changed.
  Upstream(std::string name, ServerListener& listener, std::function<void()> on_change);

  // From its last output, what to tell the user about a server that ended while starting.
  using Advisor = std::function<std::string(std::string_view last_output)>;

  // `agent`, if there is one, is the transport whose pace the server's output must keep.
  void start(Result<Child> child, const mcp::Hello& client, mcp::Transport* agent, Advisor advisor);
  Task<> stop(std::string_view why);

  const std::string& name() const { return name_; }
  State state() const { return state_; }
  bool has_greeted() const { return has_greeted_; }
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
  Task<mcp::Reply> call_tool(const Permit& permit, Json meta, mcp::Progress progress);
  Task<mcp::Reply> read_resource(const Permit& permit, Json meta, mcp::Progress progress);
  Task<mcp::Reply> request(Ungated method, std::string params, mcp::Progress progress = {});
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

  Task<mcp::Reply> on_request(const mcp::Request& request) override;
  void on_notification(std::string_view method, Json params) override;

  const List& list(mcp::ListKind kind) const { return lists_.at(std::to_underlying(kind)); }
  List& list(mcp::ListKind kind) { return lists_.at(std::to_underlying(kind)); }
  Task<mcp::Reply> send(std::string method, std::string params, mcp::Progress progress);
  Task<> converse();
  Task<> greet(mcp::Hello client);
  Task<Result<>> handshake(mcp::Hello client);
  Task<Result<>> fetch(mcp::ListKind kind);
  Task<> fetch_and_report(mcp::ListKind kind);
  void go_down(std::string_view what);
  void announce_lists();

  std::string name_;
  ServerListener& listener_;
  std::function<void()> on_change_;
  Advisor advisor_;
  State state_ = State::starting;
  std::string problem_;
  bool has_greeted_ = false;
  mcp::Hello hello_;
  std::array<List, mcp::lists.size()> lists_;
  std::unique_ptr<ServerProcess> process_;
  std::unique_ptr<mcp::Peer> peer_;
  TaskSet tasks_;
};

}  // namespace toolgate
