#include "gate/confine/script_door.h"

#include <unistd.h>

#include "base/net/local_socket.h"
#include "base/net/sockets.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"
#include "gate/confine/planner.h"
#include "rpc/stdio_transport.h"
#include "sandbox/plan.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_scripts = 64;  // Further ones wait their turn.
constexpr std::string_view socket_name = "socket";

class TakesNoRequests final : public rpc::Peer::Handler {
  Task<rpc::Reply> on_request(const rpc::Request& /*request*/) override {
    return ready<rpc::Reply>(rpc::rpc_error(rpc::ErrorCode::method_not_found, "unknown method"));
  }
  void on_notification(std::string_view /*method*/, Json /*params*/) override {}
};

}  // namespace

Result<std::unique_ptr<ScriptDoor>> ScriptDoor::open(const std::string& state, Handler handler) {
  auto folder = SessionFolder::in_state(state);
  TOOLGATE_CHECK(folder);
  if (symlink(own_program().c_str(), join_path((*folder)->path(), "toolgate").c_str()) != 0)
    return fail_errno("cannot make a link in " + (*folder)->path());
  auto listener = listen_at(join_path((*folder)->path(), socket_name));
  TOOLGATE_CHECK(listener);
  return std::make_unique<ScriptDoor>(std::move(*folder), std::move(*listener), std::move(handler));
}

ScriptDoor::ScriptDoor(std::unique_ptr<SessionFolder> folder, Fd listener, Handler handler)
    : folder_(std::move(folder)), handler_(std::move(handler)) {
  tasks_.start(accept_all(std::move(listener)));
}

std::string ScriptDoor::path() const {
  return join_path(folder_->path(), socket_name);
}

Task<> ScriptDoor::accept_all(Fd listener) {
  Stream stream(std::move(listener));
  while (true) {
    co_await clients_.until_below(max_scripts);
    Fd client = co_await accept_from(stream);
    tasks_.start(serve(std::move(client)));
  }
}

// When the script goes, its calls are cancelled.
Task<> ScriptDoor::serve(Fd client) {
  const auto counted = clients_.enter();
  Fd output = Fd::duplicate(client.get());
  if (!output) co_return;
  rpc::StdioTransport transport(std::move(client), std::move(output));
  transport.keep_pace_with(transport);
  rpc::Peer peer(transport, *this, rpc::Peer::Other::client, "a script");
  co_await peer.run();
}

// Codex hands its servers only a few variables, but PATH is among them.
std::string outer_gate_socket() {
  if (std::string named = environment_variable(sandbox::gate_variable); !named.empty())
    return named;
  std::string usual = format("{}/gate/{}", sandbox::own_folder, socket_name);
  if (path_exists(usual)) return usual;
  const std::string search_path = environment_variable("PATH");
  for (const std::string_view folder : split(search_path, ':')) {
    if (folder.contains("/toolgate/sessions/session-")) return join_path(folder, socket_name);
  }
  return "";
}

bool has_outer_gate() {
  return !outer_gate_socket().empty();
}

Task<rpc::Reply> ask_outer_gate(std::string method, std::string params) {
  auto socket = connect_at(outer_gate_socket());
  if (!socket) {
    co_return rpc::delivery_error(format("the gate that {} names is gone: {}",
                                         sandbox::gate_variable, socket.error().message));
  }
  Fd output = Fd::duplicate(socket->get());
  rpc::StdioTransport transport(std::move(*socket), std::move(output));
  TakesNoRequests handler;
  rpc::Peer gate(transport, handler, rpc::Peer::Other::server, "the gate");
  auto reply = co_await unless(gate.request(std::move(method), std::move(params)), gate.run());
  co_return reply ? std::move(*reply) : rpc::delivery_error("the gate has ended");
}

}  // namespace toolgate::gate
