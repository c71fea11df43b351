#include "gate/proxy/upstream.h"

#include "base/log.h"
#include "base/text.h"

namespace toolgate {
namespace {

using mcp::ListKind;

constexpr Duration start_timeout = std::chrono::seconds(60);

constexpr std::array<std::string_view, 5> ungated_methods{
    "prompts/get", "completion/complete", "resources/subscribe", "resources/unsubscribe",
    "logging/setLevel"};

std::string with_meta(JsonObject& params, Json meta) {
  if (meta.is_object()) params.raw("_meta", meta.raw());
  return params.take();
}

}  // namespace

Upstream::Upstream(std::string name, ServerListener& listener, std::function<void()> on_change)
    : name_(std::move(name)), listener_(listener), on_change_(std::move(on_change)) {}

void Upstream::start(Result<Child> child, const mcp::Hello& client, mcp::Transport* agent,
                     Advisor advisor) {
  advisor_ = std::move(advisor);
  if (!child) {
    go_down("could not start: " + child.error().message);
    return;
  }
  process_ = std::make_unique<ServerProcess>(agent != nullptr ? name_ : "", std::move(*child));
  if (agent != nullptr) process_->transport().keep_pace_with(*agent);
  peer_ = std::make_unique<mcp::Peer>(process_->transport(), static_cast<Handler&>(*this),
                                      mcp::Peer::Other::server, format("server \"{}\"", name_));
  tasks_.start(converse());
  tasks_.start(greet(client));
}

Task<> Upstream::stop(std::string_view why) {
  state_ = State::down;
  if (problem_.empty()) problem_ = format("server \"{}\" was stopped: {}", name_, why);
  if (!process_) co_return;
  peer_->close(problem_);
  co_await process_->stop();
}

void Upstream::refresh(ListKind kind) {
  List& wanted = list(kind);
  wanted.stale = true;
  if (wanted.refreshing || !offers(mcp::spec_of(kind).capability)) return;
  wanted.refreshing = true;
  wanted.refresh_began = std::chrono::steady_clock::now();
  tasks_.start(fetch_and_report(kind));
}

Task<mcp::Reply> Upstream::call_tool(const Permit& permit, Json meta, mcp::Progress progress) {
  const Call& call = permit.call();
  JsonObject params;
  params.string("name", call.identity.name());
  if (!call.arguments_text.empty()) params.raw("arguments", call.arguments_text);
  return send("tools/call", with_meta(params, meta), std::move(progress));
}

Task<mcp::Reply> Upstream::read_resource(const Permit& permit, Json meta, mcp::Progress progress) {
  JsonObject params;
  params.string("uri", permit.call().arguments()["uri"].string().value_or(""));
  return send("resources/read", with_meta(params, meta), std::move(progress));
}

Task<mcp::Reply> Upstream::request(Ungated method, std::string params, mcp::Progress progress) {
  return send(std::string(ungated_methods.at(std::to_underlying(method))), std::move(params),
              std::move(progress));
}

void Upstream::notify_roots_changed() {
  if (state_ == State::ready) peer_->notify("notifications/roots/list_changed");
}

Task<mcp::Reply> Upstream::on_request(const mcp::Request& request) {
  return listener_.on_server_request(name_, request);
}

void Upstream::on_notification(std::string_view method, Json params) {
  bool is_list_change = false;
  for (const mcp::ListSpec& spec : mcp::lists) {
    if (method != spec.changed) continue;
    is_list_change = true;
    // What the agent never listed is fetched when it does.
    if (spec.kind == ListKind::tools || list(spec.kind).fetched || is_refreshing(spec.kind)) {
      refresh(spec.kind);
    } else if (spec.kind != ListKind::templates) {
      listener_.on_list_changed(spec.kind);
    }
  }
  if (!is_list_change) listener_.on_server_notification(method, params);
}

Task<mcp::Reply> Upstream::send(std::string method, std::string params, mcp::Progress progress) {
  if (state_ == State::ready) {
    return peer_->request(std::move(method), std::move(params), std::move(progress));
  }
  const bool is_down = state_ == State::down;
  return ready<mcp::Reply>(
      mcp::delivery_error(is_down ? problem_ : format("server \"{}\" is still starting", name_)));
}

Task<> Upstream::converse() {
  const std::string ending = co_await process_->supervise(peer_->run());
  go_down(state_ == State::starting ? ending + " while starting" : ending);
  peer_->abandon_requests();
}

Task<> Upstream::greet(mcp::Hello client) {
  const auto greeted = co_await within(start_timeout, handshake(std::move(client)));
  if (state_ == State::down) co_return;
  if (greeted && *greeted) {
    state_ = State::ready;
    announce_lists();
    co_return;
  }
  go_down(greeted ? "failed to start: " + greeted->error().message
                  : format("did not start within {}", describe(start_timeout)));
  co_await process_->stop();
}

Task<Result<>> Upstream::handshake(mcp::Hello client) {
  auto hello = co_await mcp::initialize(*peer_, std::move(client));
  if (!hello) co_return std::unexpected(hello.error());
  hello_ = std::move(*hello);
  has_greeted_ = true;
  on_change_();
  if (!hello_.has("tools")) co_return Result<>();
  co_return co_await fetch(ListKind::tools);
}

// A change that is announced during the fetch may not be in it, so that fetches again.
Task<Result<>> Upstream::fetch(ListKind kind) {
  constexpr int max_rounds = 8;
  List& wanted = list(kind);
  for (int round = 0; round == 0 || (wanted.stale && round < max_rounds); ++round) {
    wanted.stale = false;
    auto items = co_await mcp::fetch_list(*peer_, kind);
    if (!items) co_return std::unexpected(items.error());
    wanted.items = std::move(*items);
    wanted.fetched = true;
  }
  co_return Result<>();
}

Task<> Upstream::fetch_and_report(ListKind kind) {
  const std::vector<mcp::ListItem> before = items(kind);
  const std::optional<Result<>> in_time = co_await within(start_timeout, fetch(kind));
  const Result<> fetched = in_time.value_or(fail("no answer within {}", describe(start_timeout)));
  list(kind).refreshing = false;
  list(kind).failed = !fetched;
  // Many servers with resources have no templates, and say so with an error.
  if (!fetched && state_ == State::ready && kind != ListKind::templates) {
    log_line(format("server \"{}\" failed {}: {}", name_, mcp::spec_of(kind).method,
                    fetched.error().message));
  }
  on_change_();
  if (items(kind) != before) listener_.on_list_changed(kind);
}

void Upstream::go_down(std::string_view what) {
  if (state_ == State::down) return;
  const bool was_starting = std::exchange(state_, State::down) == State::starting;
  problem_ = format("server \"{}\" {}", name_, visible_lines(cut(what, 2000)));
  const std::string output = process_ ? process_->last_output() : "";
  if (!output.empty()) problem_ += ". Its last output:" + output;
  if (was_starting) problem_ += advisor_(output);
  log_line(problem_);
  if (peer_) peer_->close(problem_);
  announce_lists();
}

void Upstream::announce_lists() {
  on_change_();
  listener_.on_list_changed(ListKind::tools);
  for (const ListKind kind : {ListKind::prompts, ListKind::resources}) {
    if (hello_.has(mcp::spec_of(kind).capability)) listener_.on_list_changed(kind);
  }
}

}  // namespace toolgate
