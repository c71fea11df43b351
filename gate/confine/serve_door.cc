#include "gate/confine/serve_door.h"

#include <csignal>

#include "base/async/line_reader.h"
#include "base/json.h"
#include "base/net/local_socket.h"
#include "base/net/sockets.h"
#include "gate/confine/serve_relay.h"
#include "sandbox/process.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_relayed_gates = 64;
constexpr std::size_t max_serve_words_bytes = std::size_t{1} << 20U;
constexpr std::chrono::seconds time_to_wind_down{5};

Task<Result<std::vector<std::string>>> read_serve_words(Stream& client) {
  std::string line;
  while (!line.ends_with('\n')) {
    const std::string_view bytes = co_await read_some(client);
    if (bytes.empty() || line.size() + bytes.size() > max_serve_words_bytes)
      co_return fail("the request is cut short, or past the limit of 1 MiB");
    line += bytes;
  }
  const auto list = Json::parse(line);
  if (!list || !list->is_array()) co_return fail("the request is not a list of words");
  co_return list->texts();
}

}  // namespace

Result<std::unique_ptr<ServeDoor>> ServeDoor::open(const std::string& script_socket,
                                                   Session& session,
                                                   std::vector<DeclaredServe> declared) {
  auto listener = listen_at(serve_socket_beside(script_socket));
  TOOLGATE_CHECK(listener);
  return std::make_unique<ServeDoor>(std::move(*listener), session, std::move(declared));
}

ServeDoor::ServeDoor(Fd listener, Session& session, std::vector<DeclaredServe> declared)
    : session_(session), declared_(std::move(declared)) {
  tasks_.start(accept_all(std::move(listener)));
}

Task<> ServeDoor::accept_all(Fd listener) {
  Stream stream(std::move(listener));
  while (true) {
    Fd client = co_await accept_from(stream);
    if (clients_.is_below(max_relayed_gates)) {
      tasks_.start(serve(std::move(client)));
    } else {
      write_all(client.get(), format("a sandbox can run at most {} of `toolgate serve` at once",
                                     max_relayed_gates));
    }
  }
}

Task<> ServeDoor::serve(Fd client) {
  const auto counted = clients_.enter();
  Stream stream(std::move(client));
  const Result<> served = co_await start_and_attend(stream);
  if (!served) write_all(stream.fd(), served.error().message);
}

Task<Result<>> ServeDoor::start_and_attend(Stream& client) {
  const auto asked = co_await read_serve_words(client);
  if (!asked) co_return std::unexpected(asked.error());
  if (!refusal_.empty()) co_return fail("{}", refusal_);
  auto command = serve_command_for(*asked, declared_, session_.gate.workspace());
  if (!command) co_return std::unexpected(command.error());
  command->environment[std::string(relayed_variable)] = session_.memory.share();
  auto child = sandbox::spawn({.command = std::move(*command)});
  if (!child) co_return std::unexpected(child.error());
  if (!send_streams(client.fd(), {child->input.get(), child->output.get(), child->errors.get()}))
    co_return fail_errno("cannot hand over the pipes");
  const std::unique_ptr<sandbox::Process> gate = std::exchange(*child, {}).process;

  const std::optional<ExitStatus> status = co_await unless(gate->wait(), read_some(client));
  if (status) {
    const int code = status->signal != 0 ? 128 + status->signal : status->code;
    write_all(client.fd(), std::string(1, static_cast<char>(code)));
  } else {
    gate->signal_group(SIGTERM);
    co_await within(time_to_wind_down, gate->wait());
  }
  co_return Result<>();
}

}  // namespace toolgate::gate
