// One agent's MCP connection: the server role, in front of a session's toolbox.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "gate/front/agent_link.h"
#include "gate/front/login_links.h"
#include "gate/front/trust_prompt.h"
#include "gate/toolbox/toolbox.h"
#include "mcp/http_sessions.h"
#include "rpc/peer.h"

namespace toolgate::gate {

class AgentSession final : public mcp::HttpSessions::Service,
                           rpc::Peer::Handler,
                           mcp::StatelessServer::Service,
                           ServerListener {
 public:
  // Whatever runs beside a sandboxed client could answer in its place.
  enum class AsksClient : std::uint8_t { no, yes };

  AgentSession(Gate& gate, SessionTerms terms, Toolbox::MakeHost make_host,
               rpc::Transport& transport, AsksClient asks_client = AsksClient::yes);
  ~AgentSession() override;

  // Until the agent has left and what it asked is answered.
  Task<> serve() override;
  Task<> shut_down() override;
  rpc::Peer::Handler& handler() override { return *this; }
  Json tool_definition(const std::string& name) override;
  void take_over() override;
  void offer_logins() { login_links_.emplace(gate_, agent_); }

 private:
  Task<rpc::Reply> on_request(const rpc::Request& request) override;
  void on_notification(std::string_view method, Json params) override;

  Task<rpc::Reply> on_server_request(std::string server, const rpc::Request& request) override;
  void on_server_notification(std::string_view method, Json params) override;
  void on_list_changed(mcp::ListKind kind) override;
  void meet(const mcp::Hello& client) override;
  Task<mcp::Hello> describe() override;
  Task<rpc::Reply> dispatch(const rpc::Request& request) override;
  void on_reload();

  Task<rpc::Reply> answer_timed(const rpc::Request& request);
  Task<rpc::Reply> answer_in_span(rpc::Request request);
  Task<rpc::Reply> answer(const rpc::Request& request);
  Task<rpc::Reply> initialize(const rpc::Request& request);
  Task<> open_link();
  Task<rpc::Reply> list(mcp::ListKind kind, const rpc::Request& request);
  Task<rpc::Reply> call_tool(const rpc::Request& request);
  Task<rpc::Reply> tell_status(const rpc::Request& request);
  Task<rpc::Reply> get_prompt(const rpc::Request& request);
  Task<rpc::Reply> complete(const rpc::Request& request);
  Task<rpc::Reply> read_resource(const rpc::Request& request);
  Task<rpc::Reply> subscribe(const rpc::Request& request);
  Task<rpc::Reply> set_log_level(const rpc::Request& request);

  Task<rpc::Reply> to_prompt(Ungated method, const rpc::Request& request, Json name);
  Task<rpc::Reply> to_resource(Ungated method, const rpc::Request& request, Json uri);
  void want_logs(const std::string& level);
  void pass_log_level();

  rpc::Transport& transport_;
  rpc::Peer peer_;
  mcp::StatelessServer stateless_;
  AgentLink agent_;
  Gate& gate_;
  Session session_;
  Toolbox toolbox_;
  TrustPrompt trust_prompt_;
  std::optional<LoginLinks> login_links_;  // If the agent's browser is on this machine.
  bool is_greeted_ = false;                // By `initialize`.
  bool agent_is_initialized_ = false;
  Future<> initialize_answered_;
  std::string known_tools_;  // A digest of the list that the agent has, or was told to fetch.
  std::array<int, mcp::lists.size()> lists_in_progress_{};
  std::vector<std::string> logged_notices_;
  std::string log_level_;  // The params of logging/setLevel.
  std::vector<std::weak_ptr<Upstream>> told_log_level_;
  TaskSet background_;
  Subscription changes_ = gate_.on_change([this] { on_reload(); });
};

}  // namespace toolgate::gate
