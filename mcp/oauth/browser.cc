#include "mcp/oauth/browser.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/digest.h"
#include "base/net/sockets.h"
#include "base/text.h"

namespace toolgate::mcp {
namespace {

constexpr std::string_view usual_callback = "http://127.0.0.1/callback";
constexpr Duration callback_request_timeout = std::chrono::seconds(30);

bool can_start_browser(const Command& command) {
  return !command.words.empty() && access(find_program(command).value_or("").c_str(), X_OK) == 0;
}

// An entry of $BROWSER is a program, or words in which %s stands for the URL.
Command browser_command(std::string_view entry, const std::string& url,
                        const Environment& environment) {
  Command command{.words = {std::string(entry), url}, .environment = environment, .cwd = "/"};
  if (can_start_browser(command)) return command;
  command.words.clear();
  for (const std::string_view word : split(entry, ' ')) {
    if (!word.empty()) command.words.emplace_back(word);
  }
  for (std::size_t at = 1; at < command.words.size(); ++at)
    command.words[at] = replace_all(command.words[at], "%s", url);
  if (!command.words.empty() && !entry.contains("%s")) command.words.push_back(url);
  return command;
}

[[noreturn]] void become_browser(const Command& command) {
  setsid();
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) dup2(nothing, fd);
  std::ignore = std::signal(SIGPIPE, SIG_DFL);
  std::ignore = std::signal(SIGXFSZ, SIG_DFL);
  restore_file_limit();
  execute(command);
  _exit(127);
}

struct CallbackWait {
  std::string path;
  std::string state;
  std::function<void()> on_stray;
  Future<OAuthForm> answer;
};

Task<> serve_callback(Fd socket, const CallbackWait* wait) {
  Connection browser(std::move(socket));
  const auto reader = HttpReader::on(browser, HttpReader::Expect::request);
  const auto read = co_await within(callback_request_timeout, reader->read_head());
  if (!read || !*read) co_return;
  const HttpHead& request = **read;
  const std::string start = wait->path + '?';
  const bool is_callback = request.method == "GET" && request.target.starts_with(start);
  OAuthForm form;
  if (is_callback) form = decode_form(request.target.substr(start.size())).value_or(OAuthForm());
  // As digests, so that the time taken tells nothing of the state.
  if (sha256({form["state"]}) != sha256({wait->state})) {
    if (is_callback) wait->on_stray();
    co_return co_await refuse_http(browser, 400,
                                   "This is not the login that toolgate is waiting for.");
  }
  constexpr std::string_view page = "You can close this tab, and go back to where you began.\n";
  const std::string reply = format(
      "HTTP/1.1 200 OK\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n"
      "Cache-Control: no-store\r\nConnection: close\r\n\r\n{}",
      page.size(), page);
  co_await browser.write(reply);
  wait->answer.resolve(std::move(form));
}

Task<> accept_callbacks(Fd socket, const CallbackWait* wait) {
  Stream listener(std::move(socket));
  TaskSet visits;  // Side by side, since a browser opens connections that it never uses.
  while (true) {
    Fd client = co_await accept_from(listener);
    visits.start(serve_callback(std::move(client), wait));
  }
}

}  // namespace

Result<> open_browser(const WebUrl& url, const Environment& environment) {
  const auto chosen = environment.find("BROWSER");
  const std::string entries =
      chosen == environment.end() || chosen->second.empty() ? "xdg-open" : chosen->second;
  for (const std::string_view entry : split(entries, ':')) {
    if (entry.empty()) continue;
    const Command command = browser_command(entry, url.text(), environment);
    if (!can_start_browser(command)) continue;
    const pid_t child = fork();
    if (child == 0) become_browser(command);
    if (child < 0) return fail_errno("cannot start a browser");
    return {};
  }
  return fail("cannot start a browser, since {} is not found", entries);
}

Result<CallbackPort> open_callback_port(const std::string& uri, std::uint16_t port) {
  auto url = WebUrl::parse(uri.empty() ? usual_callback : uri);
  if (!url || url->is_secure || (url->host.host != "127.0.0.1" && url->host.host != "localhost"))
    return fail("its redirect_uri must start with http://localhost or http://127.0.0.1");
  if (port == 0 && url->authority() != url->host.host) port = url->host.port;
  auto listener = bind_to(new_socket(AF_INET, Protocol::tcp), {"127.0.0.1", port}, Protocol::tcp);
  TOOLGATE_CHECK(listener);
  url->host.port = port_of(*listener);
  return CallbackPort{std::move(*listener), url->text()};
}

Task<OAuthForm> await_callback(CallbackPort port, std::string state,
                               std::function<void()> on_stray) {
  const auto url = WebUrl::parse(port.redirect_uri);
  const CallbackWait wait{
      .path = url ? url->path() : "/", .state = std::move(state), .on_stray = std::move(on_stray)};
  TaskSet tasks;
  tasks.start(accept_callbacks(std::move(port.listener), &wait));
  co_return co_await wait.answer;
}

Result<std::string> authorization_code(OAuthForm answer, const AuthorizationServer& server) {
  const std::string shown = server_says(server.issuer);
  // First, since another issuer's error must not be shown either.
  if (answer.contains("iss") ? answer["iss"] != server.issuer : server.sends_issuer)
    return fail("the browser's answer does not name {} as its issuer", shown);
  if (answer.contains("error")) {
    const std::string& why = answer["error_description"];
    return fail("{} answered with {}{}", shown, server_says(answer["error"]),
                why.empty() ? "" : format(" ({})", server_says(why)));
  }
  if (answer["code"].empty()) return fail("the browser's answer holds no code");
  return answer["code"];
}

}  // namespace toolgate::mcp
