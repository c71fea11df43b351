#include "gate/outside/ssh_transfer.h"

#include <re2/re2.h>

#include "base/text.h"

namespace toolgate::gate {
namespace {

// ssh takes the first value that it is given, and its settings may put the destination in a
// command.
Command ssh_command(const SshTransfer& transfer, std::vector<std::string> options,
                    const GitSettings& settings, const std::string& project) {
  std::string line = environment_variable("GIT_SSH_COMMAND");
  if (line.empty()) line = settings.value_of("core.sshcommand");
  if (const std::string program = environment_variable("GIT_SSH"); line.empty())
    line = program.empty() ? "ssh" : shell_words({program});
  options.insert(options.begin(), {"sh", "-c", line + R"( "$@")", "ssh", "-aT", "-oForwardX11=no",
                                   "-oClearAllForwardings=yes", "-oPermitLocalCommand=no"});
  if (transfer.port != 0) options.insert(options.end(), {"-p", std::to_string(transfer.port)});
  options.push_back(transfer.destination);
  return outside_command(std::move(options), project);
}

}  // namespace

Result<SshTransfer> SshTransfer::parse(const std::vector<std::string>& words) {
  static const RE2 destination(R"((\w[\w.+-]*@)?(\w[\w.-]*|[0-9A-Fa-f:]+))");
  static const RE2 command(R"(git-(upload|receive)-pack '([\w\pL~/.][\w\pL\pM\pN~/.@+=%:, -]*)')");
  SshTransfer transfer;
  std::size_t at = 0;
  for (; at + 2 < words.size(); ++at) {
    if (words[at] == "-o" && words[at + 1] == "SendEnv=GIT_PROTOCOL") {
      transfer.speaks_version_2 = true;
      ++at;
    } else if (words[at] == "-p") {
      const auto port = parse_port(words[++at]);
      TOOLGATE_CHECK(port);
      transfer.port = *port;
    } else if (words[at] != "-4" && words[at] != "-6") {
      break;
    }
  }
  std::string service;
  if (at + 2 != words.size() || !RE2::FullMatch(words[at], destination) ||
      !RE2::FullMatch(words[at + 1], command, &service, &transfer.path))
    return fail("it runs only git-upload-pack and git-receive-pack, on a plainly named repository");
  transfer.destination = words[at];
  transfer.is_push = service == "receive";
  return transfer;
}

std::string SshTransfer::remote() const {
  if (port == 0) return format("{}:{}", destination, path);
  return format("ssh://{}:{}{}{}", destination, port, path.starts_with('/') ? "" : "/", path);
}

Command SshTransfer::command(const GitSettings& settings, const std::string& project) const {
  Command made = ssh_command(*this, {"-oSendEnv=GIT_PROTOCOL"}, settings, project);
  made.words.push_back(format("git-{}-pack '{}'", is_push ? "receive" : "upload", path));
  made.environment.erase("GIT_PROTOCOL");
  if (speaks_version_2 && !is_push) made.environment["GIT_PROTOCOL"] = "version=2";
  return made;
}

Task<Result<Endpoint>> SshTransfer::find_host(GitSettings settings, std::string project) const {
  // With no look-up, since the host is not yet allowed.
  Command asking = ssh_command(*this, {"-G", "-oCanonicalizeHostname=no"}, settings, project);
  const Result<std::string> listed = co_await output_outside(std::move(asking));
  if (!listed) co_return std::unexpected(listed.error());
  std::map<std::string_view, std::string_view> found;
  for (const std::string_view line : split(*listed, '\n'))
    found[line.substr(0, line.find(' '))] = line.substr(line.find(' ') + 1);
  const std::string_view host = found["hostname"];
  co_return parse_endpoint(host.contains(':') ? format("[{}]:{}", host, found["port"])
                                              : format("{}:{}", host, found["port"]));
}

}  // namespace toolgate::gate
