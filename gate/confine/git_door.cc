#include "gate/confine/git_door.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/async/line_reader.h"
#include "base/digest.h"
#include "base/net/local_socket.h"
#include "base/net/tls_authority.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/confine/git_helpers.h"
#include "gate/confine/planner.h"
#include "gate/confine/trust_stores.h"
#include "gate/egress/clearing.h"
#include "gate/outside/signing.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_git_clients = 32;  // Further ones wait their turn.
constexpr std::size_t max_git_request_bytes = std::size_t{4} << 20U;

Task<std::string> read_line_from(Connection& client) {
  for (std::size_t known = 0; known <= max_git_request_bytes;) {
    const std::string_view bytes = co_await client.peek(known + 1);
    if (bytes.size() == known) break;
    const std::size_t end = bytes.find('\n', known);
    if (end != std::string_view::npos) co_return client.take_peeked(end + 1);
    known = bytes.size();
  }
  co_return "";
}

// Nothing goes to the host until its references have been judged.
Task<bool> pass_push(Connection& client, Connection& ssh, std::string remote, Egress& egress) {
  sandbox::PushReader push;
  std::string held;
  while (!push.is_done()) {
    const std::string_view bytes = co_await client.read();
    if (bytes.empty()) co_return false;
    held += bytes;
    if (const Result<> fed = push.feed(bytes); !fed) {
      egress.report(format("{}: toolgate refused a push, since {}.", sandbox::network_denied,
                           fed.error().message));
      co_return false;
    }
  }
  Result<> admitted;
  if (!push.updates().empty())
    admitted = co_await egress.inspector().admit_push(remote, push.updates());
  if (!admitted) co_return false;
  co_await ssh.write(held);
  co_return co_await pump(client, ssh);
}

// It ends with the host's side, or when git has gone or is refused.
Task<> join_to_ssh(Connection& client, Connection& ssh, const SshTransfer& transfer,
                   Egress& egress) {
  const auto upward = [](Task<bool> direction) -> Task<> {
    const bool has_ended_well = co_await direction;
    const Future<> never;
    if (has_ended_well) co_await never;
  };
  Task<bool> sending =
      transfer.is_push ? pass_push(client, ssh, transfer.remote(), egress) : pump(client, ssh);
  const auto download = [](Connection& from, Connection& to) -> Task<> {
    for (bool is_taken = true; is_taken;) {
      const std::string_view bytes = co_await from.read();
      if (bytes.empty()) break;
      is_taken = co_await to.write(bytes);
    }
  };
  co_await unless(download(ssh, client), upward(std::move(sending)));
}

}  // namespace

Result<> GitDoor::open() {
  const std::string program = own_program();
  for (const auto& [name, target] : {std::pair{sandbox::ssh_helper, program},
                                     {signing_helper, program},
                                     {sandbox::gits_authorities_name, gits_own_authorities()}}) {
    if (symlink(target.c_str(), join_path(folder_, name).c_str()) != 0)
      return fail_errno("cannot make a link in " + folder_);
  }
  auto for_git = listen_at(join_path(folder_, git_socket_name));
  TOOLGATE_CHECK(for_git);
  auto for_gh = listen_at(join_path(folder_, gh_socket_name));
  TOOLGATE_CHECK(for_gh);
  accepting_.start(accept_from_git(std::move(*for_git)));
  accepting_.start(accept_from_gh(std::move(*for_gh)));
  return {};
}

PortUses::Terms GitDoor::port_terms() {
  return {egress_, true, std::bind_front(&GitDoor::ready_git, this)};
}

// git reads the file only once it has connected, so a launch is spared the authority.
Result<> GitDoor::ready_git() {
  if (is_git_ready_) return {};
  const auto text = with_session_authority(gits_own_authorities());
  TOOLGATE_CHECK(text);
  TOOLGATE_CHECK(write_file(join_path(folder_, sandbox::gits_authorities_name), *text));
  is_git_ready_ = true;
  return {};
}

Task<> GitDoor::accept_from_git(Fd listener) {
  Stream stream(std::move(listener));
  while (true) {
    co_await clients_.until_below(max_git_clients);
    Fd client = co_await accept_from(stream);
    transfers_.start(serve(std::move(client)));
  }
}

Task<> GitDoor::accept_from_gh(Fd listener) {
  Stream stream(std::move(listener));
  while (true) {
    Fd client = co_await accept_from(stream);
    if (Egress* egress = egress_()) egress->broker().take_from_gh(std::move(client));
  }
}

Task<> GitDoor::serve(Fd socket) {
  const auto counted = clients_.enter();
  Connection client(std::move(socket));
  const std::string line = co_await read_line_from(client);
  const auto request = Json::parse(line);
  if (!request) co_return;
  Result<std::string> signature;
  if (const auto object = from_base64((*request)["sign"].string().value_or("?"))) {
    signature = co_await sign(*object);
    // git drops what a signing program says.
    if (!signature && egress_() != nullptr)
      egress_()->report("cannot sign: " + signature.error().message);
  } else {
    std::vector<std::string> words;
    for (const Json word : (*request)["ssh"].elements()) words.push_back(word.text());
    const Result<> done = co_await transfer(client, std::move(words));
    if (done) co_return;
    signature = std::unexpected(done.error());
  }
  const std::string answer = (signature ? JsonObject().string("signature", *signature)
                                        : JsonObject().string("error", signature.error().message))
                                 .take() +
                             '\n';
  co_await client.write(answer);
}

// Empty if the user does not sign, so that the sandbox's own programs may try.
Task<Result<std::string>> GitDoor::sign(std::string object) {
  const Result<GitSettings> settings = co_await git_.settings();
  if (!settings) co_return std::unexpected(settings.error());
  if (!signs(*settings)) co_return "";
  JsonObject arguments;
  const std::size_t message = std::min(object.find("\n\n"), object.size());
  arguments.string("message", cut(without_spaces_around(object.substr(message)), 200));
  const Result<> cleared =
      co_await clear_call(session_, call_from_sandbox("sign", "", std::move(arguments)));
  if (!cleared) co_return std::unexpected(cleared.error());
  co_return co_await signature_of(std::move(object), *settings, git_.project(), folder_);
}

// An error only until the transfer has begun.
Task<Result<>> GitDoor::transfer(Connection& client, std::vector<std::string> words) {
  const Result<SshTransfer> wanted = SshTransfer::parse(words);
  if (!wanted) co_return fail("ssh is refused: {}", wanted.error().message);
  Egress* egress = egress_();
  if (egress == nullptr) co_return fail("this sandbox has no network");
  const Result<GitSettings> settings = co_await git_.settings();
  if (!settings) co_return std::unexpected(settings.error());
  const Result<Endpoint> host = co_await wanted->find_host(*settings, git_.project());
  if (!host) co_return std::unexpected(host.error());
  const Result<sandbox::RoutePtr> route = co_await egress->admit(*host);
  if (!route) co_return fail("{} is closed", host->text());
  if ((*route)->is_inspected)
    co_return fail("rules on requests to {} let only HTTP pass", host->text());

  std::array<int, 2> ends{};
  auto errors = make_pipe();
  if (!errors || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    co_return fail_errno("cannot start ssh");
  Connection ssh{Fd(ends[0])};
  Fd its_end(ends[1]);
  const auto process =
      sandbox::Process::start({.command = wanted->command(*settings, git_.project()),
                               .streams = {ends[1], ends[1], errors->write.get()}});
  if (!process) co_return std::unexpected(process.error());
  its_end = Fd();
  errors->write = Fd();
  const Future<Result<std::string>> complaint;
  TaskSet beside;
  beside.start(deliver(read_all(std::move(errors->read), std::size_t{1} << 20U), complaint));
  co_await client.write("{}\n");
  co_await join_to_ssh(client, ssh, *wanted, *egress);
  const auto status = co_await within(std::chrono::milliseconds(200), (*process)->wait());
  if (!status || status->succeeded()) co_return Result<>();
  const Result<std::string> said = co_await complaint;
  egress->report(format("your ssh {}: {}", status->describe(),
                        visible_lines(cut(without_spaces_around(said.value_or("")), 1000))));
  co_return Result<>();
}

}  // namespace toolgate::gate
