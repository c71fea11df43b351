#include "sandbox/broker/requests.h"

#include <algorithm>

#include "base/net/address.h"
#include "base/net/tls.h"
#include "base/secrets.h"
#include "base/text.h"
#include "sandbox/broker/request_kinds.h"

namespace toolgate::sandbox {
namespace {

constexpr std::size_t max_graphql_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_searched_first = std::size_t{1} << 20U;
constexpr std::size_t max_held_bytes = std::size_t{32} << 20U;

constexpr std::string_view hop_fields[] = {"Proxy-Connection", "Proxy-Authorization", "Keep-Alive",
                                           "Upgrade", "Expect"};

// On loopback a port is one service, whatever name its client gives it.
bool is_named_by(const std::string& field, const WebUrl& url) {
  auto named = parse_endpoint(field);
  if (!named) return false;
  if (named->port == 0) named->port = url.is_secure ? 443 : 80;
  const auto is_here = [](const std::string& host) {
    return host == "localhost" || host == "127.0.0.1" || host == "[::1]";
  };
  return *named == url.host ||
         (named->port == url.host.port && is_here(named->host) && is_here(url.host.host));
}

}  // namespace

Task<bool> RequestRelay::read_request() {
  held_.clear();
  searched_.clear();
  request_ = HttpReader::on(client_, HttpReader::Expect::request);
  auto head = co_await within(request_timeout, request_->read_head());
  if (head && *head) {
    head_ = std::move(**head);
    co_return true;
  }
  const HttpProblem problem =
      head ? head->error() : HttpProblem{408, "it did not end within " + describe(request_timeout)};
  co_await refuse_http(client_, problem.status, "the request is refused, since " + problem.text);
  co_return false;
}

Task<> RequestRelay::relay(Way way) {
  way_ = way;
  for (bool has_request = true; has_request; has_request = co_await read_request()) {
    const bool goes_on = co_await exchange();
    if (!goes_on) co_return;
    const std::string_view next = co_await client_.peek(1);
    if (next.empty()) co_return;
  }
}

Task<bool> RequestRelay::exchange() {
  if (head_.find("Expect")) co_await client_.write("HTTP/1.1 100 Continue\r\n\r\n");
  repository_ = way_.opener == Opener::git ? transferred_repository(head_) : "";
  if (const Result<> admitted = co_await admit(); !admitted) {
    co_await refuse_http(client_, 403, admitted.error().message);
    co_return false;
  }
  co_await choose_credential();
  for (bool may_repeat = request_->is_done() && held_.empty(); true; may_repeat = false) {
    if (const Result<> connected = co_await connect(); !connected) {
      co_await refuse_http(client_, 502, connected.error().message);
      co_return false;
    }
    // A host may answer before it has read all, and a client may leave before the answer.
    std::unique_ptr<HttpReader> answer;
    client_left_ = {};
    TaskSet sending;
    sending.start(send_request());
    auto head = co_await unless(read_answer(answer), wait_for(client_left_));
    if (!head || !*head) co_return false;
    bool repeats = false;
    if (may_repeat) repeats = co_await finds_login((*head)->status);
    if (!repeats) {
      const auto goes_on =
          co_await unless(relay_answer(*answer, std::move(**head)), wait_for(client_left_));
      co_return goes_on == true && request_->is_done();
    }
    sending.cancel_all();
    server_.reset();
  }
}

Result<> RequestRelay::check_head() const {
  const auto is_host = [](const auto& field) { return equal_ignoring_case(field.first, "Host"); };
  const std::string host = head_.find("Host").value_or("");
  if (way_.credential == nullptr &&
      (std::ranges::count_if(head_.fields, is_host) != 1 || !is_named_by(host, url_of("/"))))
    return fail("its Host is {}", host.empty() ? "missing" : visible(cut(host, 300)));
  // TRACE would send a credential back.
  if (!head_.target.starts_with('/') || head_.method == "CONNECT" || head_.method == "TRACE")
    return fail("it is no ordinary request for a path");
  if (const std::string field = overriding_field(head_); !field.empty())
    return fail("{} would change what it means", visible(field));
  return {};
}

Task<Result<>> RequestRelay::admit() {
  const Route& route = *way_.route;
  if (!route.is_inspected && way_.opener != Opener::git) co_return Result<>();
  Result<std::vector<RefUpdate>> updates;
  if (const Result<> checked = check_head(); !checked) {
    updates = std::unexpected(checked.error());
  } else if (may_be_push(head_)) {
    updates = co_await read_updates();
  }
  if (!updates) {
    const std::string text = format("{}: toolgate refused a request to {}, since {}.",
                                    network_denied, route.host.text(), updates.error().message);
    admission_.report(text);
    co_return fail("{}", text);
  }

  const std::string path = head_.target.substr(0, head_.target.find('?'));
  // With no update it is git's own probe, which changes nothing.
  bool reads = only_reads(head_) || (!repository_.empty() && updates->empty());
  if (route.login && is_graphql(head_)) reads = co_await reads_by_graphql();
  Result<> admitted;
  if (looks_for_secrets()) admitted = co_await admit_start();
  if (admitted && route.is_inspected)
    admitted = co_await route.inspector->admit_request(route, head_.method, path, reads);
  if (!admitted || updates->empty()) co_return admitted;
  const std::string remote = url_of(path.substr(0, path.rfind('/'))).text();
  co_return co_await route.inspector->admit_push(remote, std::move(*updates));
}

// An agent's model has been told all that the agent knows.
bool RequestRelay::looks_for_secrets() const {
  const Route& route = *way_.route;
  return route.is_inspected && !route.needs_no_rule && route.inspector->secret_span() > 0;
}

// The head, and a short body, so that the host hears nothing of a request that is refused.
Task<Result<>> RequestRelay::admit_start() {
  const Route& route = *way_.route;
  std::string logins;
  std::string rest = head_.target;
  for (const auto& [name, value] : head_.fields)
    (is_secret_name(name) ? logins : rest) += format(" {} {}", name, value);
  Result<> admitted = co_await route.inspector->admit_text(route, logins, true);
  if (admitted) admitted = co_await route.inspector->admit_text(route, rest, false);
  for (bool holds = request_->length().value_or(max_held_bytes) <= max_searched_first; holds;) {
    const std::optional<std::string> piece = co_await hold_piece();
    holds = piece.has_value();
  }
  if (admitted) admitted = co_await admit_piece("");
  co_return admitted;
}

Task<Result<>> RequestRelay::admit_piece(std::string_view piece) {
  const Route& route = *way_.route;
  const Result<> admitted = co_await route.inspector->admit_text(route, searched_ += piece, false);
  searched_.erase(0, searched_.size() - std::min(searched_.size(), route.inspector->secret_span()));
  co_return admitted;
}

// Nothing at the body's end.
Task<std::optional<std::string>> RequestRelay::hold_piece() {
  if (request_->is_done() || held_.size() > max_held_bytes) co_return std::nullopt;
  std::optional<HttpReader::Piece> piece = co_await request_->read_body();
  if (!piece) co_return std::nullopt;
  held_ += piece->raw;
  searched_ += piece->decoded;
  co_return std::move(piece->decoded);
}

Task<Result<std::vector<RefUpdate>>> RequestRelay::read_updates() {
  if (head_.find("Content-Encoding")) co_return fail("it is a push that is compressed");
  PushReader push;
  while (!push.is_done()) {
    const std::optional<std::string> piece = co_await hold_piece();
    if (!piece) co_return fail("it is a push that is cut short");
    if (const Result<> fed = push.feed(*piece); !fed) co_return std::unexpected(fed.error());
  }
  co_return push.updates();
}

Task<bool> RequestRelay::reads_by_graphql() {
  std::string body;
  while (body.size() <= max_graphql_bytes) {
    const std::optional<std::string> piece = co_await hold_piece();
    if (!piece) break;
    body += *piece;
  }
  co_return request_->is_done() && is_graphql_query(body);
}

Task<> RequestRelay::choose_credential() {
  const Route& route = *way_.route;
  credential_ = way_.credential != nullptr ? std::optional(*way_.credential) : route.login;
  if (!credential_ && way_.is_secure && route.is_inspected)
    credential_ = route.inspector->credential_for(route, head_);
  co_await finds_login(0);
}

// With a `status`, the host has answered that.
Task<bool> RequestRelay::finds_login(int status) {
  const bool is_repository = !repository_.empty();
  const bool is_registry_read = way_.route->is_inspected && way_.is_secure &&
                                (head_.method == "GET" || head_.method == "HEAD");
  // A registry hides a private package as if there were none.
  const bool was_refused = status == 401 || (!is_repository && (status == 403 || status == 404));
  if ((!is_repository && !is_registry_read) || (status != 0 && !was_refused) ||
      (credential_ && (status == 0 || !is_repository)) || head_.find("Authorization"))
    co_return false;
  WebUrl url = url_of(is_repository ? repository_ : head_.target);
  credential_ =
      co_await way_.route->inspector->login_for(std::move(url), is_repository, was_refused);
  co_return credential_.has_value();
}

Task<Result<>> RequestRelay::connect() {
  const Route& route = *way_.route;
  if (credential_ && !credential_->value)
    co_return fail("{}",
                   report_unavailable(route.host, credential_->value.error().message, admission_));
  if (server_ && server_->is_quiet()) co_return Result<>();
  auto dialled =
      co_await dial(route, way_.is_secure ? Traffic::any : Traffic::plain_http, admission_);
  if (!dialled) co_return std::unexpected(dialled.error());
  proxy_ = std::move(dialled->proxy);
  server_ = std::make_unique<Connection>(std::move(dialled->connection));
  if (!way_.is_secure) co_return Result<>();

  std::string authorities;
  if (way_.opener == Opener::git) {
    const std::string origin = url_of("").origin();
    authorities = co_await route.inspector->gits_authorities(origin);
  }
  const std::unique_ptr<Connection> plain = std::move(server_);
  auto secured =
      co_await within(request_timeout, start_tls(std::move(*plain), route.host.host, authorities));
  if (!secured || !*secured) {
    co_return fail(
        "{}", report_unavailable(route.host,
                                 secured ? secured->error().message : "the TLS handshake timed out",
                                 admission_));
  }
  server_ = std::move(**secured);
  co_return Result<>();
}

std::string RequestRelay::head_to_send() const {
  HttpHead head = head_;
  const bool is_checked = way_.takes_more && way_.credential == nullptr;
  for (const std::string_view name : hop_fields) head.remove(name);
  if (!is_checked) head.set("Host", url_of("").authority());
  head.set("Connection", way_.takes_more && request_->keeps_alive() ? "keep-alive" : "close");
  if (proxy_) {
    head.target = format("http://{}{}", way_.route->host.text(), head.target);
    if (!proxy_->authorization.empty()) head.set("Proxy-Authorization", proxy_->authorization);
  }
  if (credential_) {
    head.set(credential_->header, credential_->value.value_or(""));
    head.set("Accept-Encoding", "identity");
  }
  return head.text();
}

Task<> RequestRelay::send_request() {
  const std::string start = head_to_send() + held_;
  // A server that stops reading may have answered already.
  for (bool is_read = co_await server_->write(start); !request_->is_done();) {
    const std::optional<HttpReader::Piece> piece = co_await request_->read_body();
    Result<> admitted;
    if (piece && looks_for_secrets()) admitted = co_await admit_piece(piece->decoded);
    if (!piece || !admitted) co_return client_left_.resolve();
    if (is_read) is_read = co_await server_->write(piece->raw);
  }
  // A second request to a proxy would be for whatever host it names.
  const std::string_view more = co_await client_.peek(1);
  if (way_.takes_more ? more.empty() && way_.is_secure : !more.empty()) client_left_.resolve();
}

// Passes over what comes before the final one.
Task<std::optional<HttpHead>> RequestRelay::read_answer(std::unique_ptr<HttpReader>& answer) {
  using Expect = HttpReader::Expect;
  while (true) {
    answer = HttpReader::on(*server_,
                            head_.method == "HEAD" ? Expect::answer_without_body : Expect::answer);
    auto head = co_await answer->read_head();
    if (head && head->status >= 200) co_return std::move(*head);
    if (head) continue;
    // The host has closed an idle connection just now. The client knows whether to try again.
    if (head.error().is_cut_short && way_.takes_more) co_return std::nullopt;
    const std::string text = format(
        "HTTP/1.1 502 Refused by toolgate\r\nConnection: close\r\n\r\n"
        "{}: the host's answer is refused, since {}\n",
        network_unavailable, head.error().text);
    co_await client_.write(text);
    co_return std::nullopt;
  }
}

Task<bool> RequestRelay::relay_answer(HttpReader& answer, HttpHead head) {
  const bool goes_on = way_.takes_more && request_->keeps_alive() && answer.keeps_alive();
  if (!goes_on) head.set("Connection", "close");
  const bool is_transfer = head.media_type().starts_with("application/x-git-");
  if (credential_ && !repository_.empty() && head.status < 300 && !is_transfer) {
    co_await client_.write("HTTP/1.1 502 Not a repository\r\nConnection: close\r\n\r\n");
    co_return false;
  }
  if (credential_ && (repository_.empty() || !is_transfer)) {
    const bool is_whole =
        co_await relay_masked(answer, std::move(head), client_, *credential_, goes_on);
    co_return is_whole&& goes_on;
  }
  const std::string text = head.text();
  bool is_taken = co_await client_.write(text);
  // With nothing to follow, its end need not be found.
  if (!way_.takes_more) {
    co_await pump(*server_, client_);
    co_return false;
  }
  // The parser would copy it three times.
  const std::optional<std::uint64_t> length = answer.is_done() ? std::nullopt : answer.length();
  if (is_taken && length) is_taken = co_await pump_exactly(*server_, client_, *length);
  while (is_taken && !length && !answer.is_done()) {
    const std::optional<HttpReader::Piece> piece = co_await answer.read_body();
    if (!piece) {
      client_.reset_on_close();
      co_return false;
    }
    is_taken = co_await client_.write(piece->raw);
  }
  if (!goes_on) client_.end_writing();
  co_return is_taken&& goes_on;
}

}  // namespace toolgate::sandbox
