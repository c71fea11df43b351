// The socket by which `toolgate call` and `toolgate tools` in a sandbox reach the gate that
// launched it. It carries requests one way, and nothing is ever asked over it.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "gate/confine/client_count.h"
#include "gate/confine/session_folder.h"
#include "rpc/peer.h"

namespace toolgate::gate {

class ScriptDoor final : rpc::Peer::Handler {
 public:
  using Handler = std::function<Task<rpc::Reply>(const rpc::Request&)>;

  static Result<std::unique_ptr<ScriptDoor>> open(const std::string& state, Handler handler);
  ScriptDoor(std::unique_ptr<SessionFolder> folder, Fd listener, Handler handler);

  std::string path() const;

 private:
  Task<rpc::Reply> on_request(const rpc::Request& request) override { return handler_(request); }
  void on_notification(std::string_view /*method*/, Json /*params*/) override {}

  Task<> accept_all(Fd listener);
  Task<> serve(Fd client);

  std::unique_ptr<SessionFolder> folder_;
  Handler handler_;
  ClientCount clients_;
  TaskSet tasks_;
};

// That of the sandbox which this process runs in, or empty.
std::string outer_gate_socket();
// Whether this process runs in a sandbox that has such a door.
bool has_outer_gate();
Task<rpc::Reply> ask_outer_gate(std::string method, std::string params);

}  // namespace toolgate::gate
