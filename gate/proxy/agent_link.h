// The gate's side of what goes to the agent unasked: prompts, servers' requests, notifications.
#pragma once

#include <optional>
#include <string>

#include "gate/approval/channel.h"
#include "mcp/handshake.h"
#include "mcp/peer.h"

namespace toolgate {

class AgentLink final : public Channel {
 public:
  explicit AgentLink(mcp::Peer& peer) : peer_(peer) {}

  const mcp::Hello& hello() const { return hello_; }
  void greeted(mcp::Hello hello) { hello_ = std::move(hello); }

  // Until the agent says that it is initialized, requests wait and notifications are dropped.
  void open();
  bool is_open() const { return is_open_; }

  void notify(std::string_view method, std::string_view params = {});
  Task<mcp::Reply> request(std::string method, std::string params, mcp::Progress progress = {});

  // Through MCP elicitation. `decline` denies; `cancel` is no answer, since headless agents send
  // it.
  Task<std::optional<std::string>> ask(const Question& question) override;

 private:
  mcp::Peer& peer_;
  mcp::Hello hello_;
  bool is_open_ = false;
  Condition opened_;
};

}  // namespace toolgate
