#include "gate/confine/serve_relay.h"

#include <unistd.h>

#include "base/async/line_reader.h"
#include "base/async/writer.h"
#include "base/json.h"
#include "base/net/local_socket.h"
#include "base/os/files.h"
#include "gate/confine/script_door.h"

namespace toolgate::gate {
namespace {

Task<> copy_stream(Fd from, Fd to) {
  Stream source(std::move(from));
  Writer sink(std::move(to));
  while (true) {
    const std::string_view bytes = co_await read_some(source);
    if (bytes.empty()) break;
    sink.write(std::string(bytes));
    co_await sink.backlog_below(1);
  }
}

}  // namespace

std::string serve_socket_beside(const std::string& script_socket) {
  return join_path(parent_path(script_socket), "serve-socket");
}

Task<Result<int>> relay_serve(std::vector<std::string> words) {
  auto socket = connect_at(serve_socket_beside(outer_gate_socket()));
  if (!socket)
    co_return fail("the gate that launched this sandbox is gone: {}", socket.error().message);
  write_all(socket->get(), json_string_array(words) + '\n');
  auto pipes = receive_streams(socket->get());
  if (!pipes) {
    const std::string refusal = pipes.error() + read_to_end(socket->get());
    co_return fail("{}",
                   refusal.empty() ? "the gate that launched this sandbox has ended" : refusal);
  }

  // Neither holds the end up: a client need not close its side, nor read the errors.
  TaskSet beside;
  const Future<> errors_copied;
  beside.start(copy_stream(Fd::duplicate(STDIN_FILENO), std::move((*pipes)[0])));
  beside.start(
      deliver(copy_stream(std::move((*pipes)[2]), Fd::duplicate(STDERR_FILENO)), errors_copied));
  co_await copy_stream(std::move((*pipes)[1]), Fd::duplicate(STDOUT_FILENO));
  const auto wait_for = [](Future<> done) -> Task<> { co_await done; };
  co_await within(std::chrono::seconds(1), wait_for(errors_copied));
  const std::string status = read_to_end(socket->get());
  if (status.size() != 1) co_return fail("the gate that launched this sandbox has ended");
  co_return static_cast<unsigned char>(status[0]);
}

}  // namespace toolgate::gate
