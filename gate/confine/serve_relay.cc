#include "gate/confine/serve_relay.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "base/async/line_reader.h"
#include "base/async/writer.h"
#include "base/json.h"
#include "base/net/local_socket.h"
#include "base/os/files.h"
#include "gate/confine/script_door.h"

namespace toolgate::gate {
namespace {

using PipeNumbers = std::array<int, 3>;

// One byte, with room for the descriptors.
struct PipeMessage {
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(PipeNumbers))> room{};
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
};

Result<std::array<Fd, 3>> receive_pipes(int socket) {
  PipeMessage message;
  if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) != 1)
    return fail("the gate that launched this sandbox has ended");
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof(PipeNumbers)))
    return fail("{}{}", message.byte, read_to_end(socket));
  PipeNumbers numbers{};
  std::memcpy(numbers.data(), CMSG_DATA(rights), sizeof numbers);
  return std::array{Fd(numbers[0]), Fd(numbers[1]), Fd(numbers[2])};
}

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

bool send_pipes(int socket, const std::array<int, 3>& pipes) {
  PipeMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof pipes);
  std::memcpy(CMSG_DATA(rights), pipes.data(), sizeof pipes);
  return sendmsg(socket, &message.header, MSG_NOSIGNAL) == 1;
}

Task<Result<int>> relay_serve(std::vector<std::string> words) {
  auto socket = connect_at(serve_socket_beside(outer_gate_socket()));
  if (!socket)
    co_return fail("the gate that launched this sandbox is gone: {}", socket.error().message);
  write_all(socket->get(), json_string_array(words) + '\n');
  auto pipes = receive_pipes(socket->get());
  if (!pipes) co_return std::unexpected(pipes.error());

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
