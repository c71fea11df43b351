#include "gate/confine/git_helpers.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/digest.h"
#include "base/json.h"
#include "base/net/local_socket.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "gate/confine/script_door.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_signed_bytes = std::size_t{2} << 20U;

struct DoorAnswer {
  Fd socket;
  std::string signature;
};

Result<DoorAnswer> ask_git_door(std::string request) {
  auto socket = connect_at(join_path(parent_path(outer_gate_socket()), git_socket_name));
  if (!socket)
    return fail("the gate that launched this sandbox is gone: {}", socket.error().message);
  write_all(socket->get(), request += '\n');
  std::string line;
  // What follows the line is the host's.
  for (char byte = 0; read(socket->get(), &byte, 1) == 1 && byte != '\n';) line += byte;
  const auto answer = Json::parse(line);
  if (!answer) return fail("the gate that launched this sandbox gave no answer");
  if (const auto error = (*answer)["error"].string()) return fail("{}", *error);
  return DoorAnswer{std::move(*socket), (*answer)["signature"].text()};
}

void copy_until_end(int from, int to) {
  std::array<char, 65'536> bytes{};
  for (ssize_t count = 0; (count = read(from, bytes.data(), bytes.size())) > 0;) {
    if (!write_all(to, {bytes.data(), static_cast<std::size_t>(count)})) return;
  }
}

// For checking a signature, and for a key of the sandbox's own.
Result<int> become_real_signer(std::vector<std::string> words, bool is_ssh) {
  words.insert(words.begin(), is_ssh ? "ssh-keygen" : "gpg");
  execute({words, own_environment(), "."});
  return fail_errno("cannot run " + words.front());
}

}  // namespace

Result<int> stand_in_for_ssh(const std::vector<std::string>& words) {
  auto answer = ask_git_door(JsonObject().raw("ssh", json_string_array(words)).take());
  TOOLGATE_CHECK(answer);
  const int socket = answer->socket.release();
  std::thread([socket] {
    copy_until_end(STDIN_FILENO, socket);
    shutdown(socket, SHUT_WR);
  }).detach();
  copy_until_end(socket, STDOUT_FILENO);
  return 0;
}

Result<int> stand_in_for_signer(std::vector<std::string> words) {
  const bool is_ssh = !words.empty() && words.front() == "-Y";
  const auto key = std::ranges::find(words, "-f");
  const bool has_own_key =
      is_ssh
          ? key + 1 < words.end() && text_or_empty(key[1], max_signed_bytes).contains("PRIVATE KEY")
          : !environment_variable("GNUPGHOME").empty();
  if (has_own_key || std::ranges::count(words, is_ssh ? "sign" : "-bsau") == 0)
    return become_real_signer(std::move(words), is_ssh);

  const std::string object = is_ssh ? text_or_empty(words.back(), max_signed_bytes)
                                    : read_to_end(STDIN_FILENO, max_signed_bytes);
  const auto answer = ask_git_door(JsonObject().string("sign", base64(object)).take());
  TOOLGATE_CHECK(answer);
  if (answer->signature.empty()) {
    const auto input = input_with(object);
    TOOLGATE_CHECK(input);
    dup2(input->get(), STDIN_FILENO);
    return become_real_signer(std::move(words), is_ssh);
  }
  if (is_ssh) {
    TOOLGATE_CHECK(write_file(words.back() + ".sig", answer->signature));
    return 0;
  }
  write_all(STDOUT_FILENO, answer->signature);
  write_all(STDERR_FILENO, "\n[GNUPG:] SIG_CREATED \n");  // By this git knows that it worked.
  return 0;
}

}  // namespace toolgate::gate
