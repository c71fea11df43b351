// The editor or the agent, as the proxy sees it. Messages pass as they are, with their ids.
#pragma once

#include <functional>
#include <map>

#include "base/async/event_loop.h"
#include "rpc/message.h"
#include "rpc/transport.h"

namespace toolgate::acp {

class Side final : rpc::Transport::Receiver {
 public:
  // It gets the messages of a batch one by one, and no answer to a request of the gate's own.
  using Handler = std::function<void(std::string_view text, const rpc::Message& message)>;

  Side(rpc::Transport& transport, std::string name, Handler handler);

  // Until this side ends. What cannot be read never reaches `other`, which might read it otherwise.
  Task<> run(Side& other);
  void send(std::string_view message) { transport_.send(std::string(message)); }
  void respond(std::string_view id, const rpc::Reply& reply);
  void notify(std::string_view method, std::string_view params);
  // Destroying the task cancels the request.
  Task<rpc::Reply> request(std::string method, std::string params);

 private:
  void on_message(std::string_view text, const rpc::LanePtr& lane) override;
  void on_oversize(std::string_view head, std::string_view tail) override;
  bool awaits(Json /*id*/) const override { return false; }
  void on_lost(Json /*id*/, std::string_view /*why*/) override {}
  void refuse(const rpc::Unreadable& bad);

  rpc::Transport& transport_;
  std::string name_;
  Handler handler_;
  Side* other_ = nullptr;
  std::string own_ids_;  // How they start.
  std::uint64_t requests_ = 0;
  std::map<std::string, Future<rpc::Reply>> awaited_;
};

}  // namespace toolgate::acp
