#include "gate/servers/upstream.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "mcp/spans.h"

namespace toolgate::gate {
namespace {

using mcp::ListKind;

constexpr std::array<std::string_view, 5> ungated_methods{
    "prompts/get", "completion/complete", "resources/subscribe", "resources/unsubscribe",
    "logging/setLevel"};

std::string passing_meta(JsonObject& params, Json meta) {
  if (meta.is_object()) params.raw("_meta", meta.raw());
  return params.take();
}

Task<rpc::Reply> with_masks(Task<rpc::Reply> request, const Secrets& secrets) {
  rpc::Reply reply = co_await request;
  std::string& answer = reply ? *reply : reply.error().json;
  answer = secrets.mask_json(std::move(answer));
  co_return reply;
}

}  // namespace

Upstream::Upstream(std::string name, ServerListener& listener, const Secrets& secrets,
                   std::function<void()> on_change)
    : name_(std::move(name)),
      listener_(listener),
      secrets_(secrets),
      on_change_(std::move(on_change)) {}

void Upstream::start(Task<Result<std::unique_ptr<ServerLink>>> launch, Start how) {
  how_ = std::move(how);
  launching_.start(connect(std::move(launch)));
}

Task<> Upstream::connect(Task<Result<std::unique_ptr<ServerLink>>> launch) {
  auto link = co_await launch;
  if (!link) {
    go_down("could not start: " + link.error().message, Fate::not_launched);
    co_return;
  }
  link_ = std::move(*link);
  client_ = std::make_unique<mcp::Client>(link_->transport(), static_cast<Handler&>(*this),
                                          format("server \"{}\"", name_), how_.client);
  tasks_.start(converse());
  tasks_.start(greet());
}

void Upstream::limit_calls(Duration timeout) {
  if (std::exchange(call_timeout_, timeout) != timeout && state_ == State::ready)
    client_->peer().limit_silence(timeout, how_.waited);
}

Task<> Upstream::stop(std::string_view why) {
  launching_.cancel_all();
  state_ = State::down;
  if (problem_.empty()) problem_ = format("server \"{}\" was stopped: {}", visible(name_), why);
  if (!link_) co_return;
  client_->peer().close(problem_);
  co_await link_->stop();
}

void Upstream::refresh(ListKind kind) {
  List& wanted = list(kind);
  wanted.stale = true;
  if (wanted.refreshing || !offers(mcp::spec_of(kind).capability)) return;
  wanted.refreshing = true;
  wanted.refresh_began = std::chrono::steady_clock::now();
  tasks_.start(fetch_and_report(kind));
}

Task<rpc::Reply> Upstream::call_tool(const Permit& permit, Json meta, rpc::Progress progress) {
  const Call& call = permit.call();
  JsonObject params;
  params.string("name", call.identity.name());
  if (!call.arguments_text.empty()) params.raw("arguments", call.arguments_text);
  mcp::OnBehalf behalf{std::move(progress), call.caller()};
  if (has_core_tasks_) {
    const auto& tools = items(ListKind::tools);
    const auto tool = std::ranges::find(tools, call.identity.name(), &mcp::ListItem::key);
    const Json execution = tool == tools.end() ? Json() : Json::trusted(tool->json)["execution"];
    behalf.task_support = mcp::task_support_names.find(execution["taskSupport"].text())
                              .value_or(mcp::TaskSupport::none);
  }
  return send("tools/call", passing_meta(params, meta), std::move(behalf));
}

Task<rpc::Reply> Upstream::read_resource(const Permit& permit, Json meta, rpc::Progress progress) {
  JsonObject params;
  params.string("uri", permit.call().arguments()["uri"].text());
  return send("resources/read", passing_meta(params, meta),
              {std::move(progress), permit.call().caller()});
}

Task<rpc::Reply> Upstream::request(Ungated method, std::string params, mcp::OnBehalf behalf) {
  const std::string uri = Json::trusted(params)["uri"].text();
  if (method == Ungated::subscribe) how_.subscriptions.insert(uri);
  if (method == Ungated::unsubscribe) how_.subscriptions.erase(uri);
  const std::string name(ungated_methods.at(std::to_underlying(method)));
  return with_masks(send(name, std::move(params), std::move(behalf)), secrets_);
}

void Upstream::notify_roots_changed() {
  if (state_ == State::ready) client_->notify("notifications/roots/list_changed");
}

Task<rpc::Reply> Upstream::on_request(const rpc::Request& request) {
  rpc::Request shown = request;
  shown.params_text = secrets_.mask_json(std::move(shown.params_text));
  co_return co_await listener_.on_server_request(name_, shown);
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
  if (is_list_change) return;
  const std::string shown = secrets_.mask_json(std::string(params.raw()));
  listener_.on_server_notification(method, Json::trusted(shown));
}

Task<rpc::Reply> Upstream::send(std::string method, std::string params, mcp::OnBehalf behalf) {
  if (state_ == State::ready) {
    if (behalf.caller != nullptr) behalf.caller->set_topic(name_);
    if (behalf.progress) {
      behalf.progress = [&secrets = secrets_, tell = std::move(behalf.progress)](Json report) {
        tell(Json::trusted(secrets.mask_json(std::string(report.raw()))));
      };
    }
    if (Tracer::is_on())
      return send_in_span(std::move(method), std::move(params), std::move(behalf));
    return client_->request(std::move(method), std::move(params), std::move(behalf));
  }
  const bool is_down = state_ == State::down;
  return ready<rpc::Reply>(
      rpc::delivery_error(is_down ? problem_ : format("server \"{}\" is still starting", name_)));
}

Task<rpc::Reply> Upstream::send_in_span(std::string method, std::string params,
                                        mcp::OnBehalf behalf) {
  mcp::RequestSpan span(SpanKind::client, method, params);
  span.set("toolgate.server", name_);
  span.set("mcp.protocol.version", hello_.version);
  Task<rpc::Reply> request =
      client_->request(std::move(method), std::move(params), std::move(behalf));
  rpc::Reply reply = co_await request;
  span.end(reply);
  co_return reply;
}

Task<> Upstream::converse() {
  const std::string ending = co_await link_->supervise(client_->peer().run());
  go_down(state_ == State::starting ? ending + " while starting" : ending,
          client_->peer().is_waiting() ? Fate::ended_in_call : Fate::ended_unseen);
  client_->peer().abandon_requests();
}

Task<> Upstream::greet() {
  const auto greeted = co_await unless(handshake(), sleep_beyond(how_.waited, how_.timeout));
  if (state_ == State::down) co_return;
  if (greeted && *greeted) {
    state_ = State::ready;
    ready_since_ = std::chrono::steady_clock::now();
    client_->peer().limit_silence(call_timeout_, how_.waited);
    for (const std::string& uri : how_.subscriptions) tasks_.start(subscribe_again(uri));
    announce_lists();
    co_return;
  }
  go_down(greeted ? "failed to start: " +
                        replace_all(greeted->error().message, format("server \"{}\": ", name_), "")
                  : format("did not start within {} (start_timeout)", describe(how_.timeout)),
          Fate::not_started);
  co_await link_->stop();
}

Task<Result<>> Upstream::handshake() {
  auto hello = co_await client_->open();
  if (!hello) co_return std::unexpected(hello.error());
  hello_ = std::move(*hello);
  hello_.instructions = secrets_.mask(hello_.instructions);
  has_core_tasks_ = hello_.capability("tasks")["requests"]["tools"]["call"].is_object();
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
    auto items = co_await mcp::fetch_list(*client_, kind);
    if (!items) co_return std::unexpected(items.error());
    wanted.items = std::move(*items);
    wanted.fetched = true;
  }
  co_return Result<>();
}

Task<> Upstream::fetch_and_report(ListKind kind) {
  const std::vector<mcp::ListItem> before = items(kind);
  const std::optional<Result<>> in_time = co_await within(how_.timeout, fetch(kind));
  const Result<> fetched = in_time.value_or(fail("no answer within {}", describe(how_.timeout)));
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

Task<> Upstream::subscribe_again(std::string uri) {
  Task<rpc::Reply> subscribing =
      send("resources/subscribe", JsonObject().string("uri", uri).take(), {});
  co_await subscribing;
}

void Upstream::go_down(std::string_view what, Fate fate) {
  if (state_ == State::down) return;
  fate_ = fate;
  const bool was_starting = std::exchange(state_, State::down) == State::starting;
  problem_ =
      format("server \"{}\" {}", visible(name_), visible_lines(cut(secrets_.mask(what), 2000)));
  const std::string output = link_ ? link_->last_output() : "";
  if (!output.empty()) problem_ += ". Its last output:" + output;
  if (was_starting) problem_ += how_.advise(output);
  if (problem_ != how_.known_problem) log_line(problem_);
  if (client_)
    client_->peer().close(was_starting ? problem_
                                       : problem_ +
                                             "\nThe call may or may not have taken effect, and is "
                                             "not sent again. The server restarts.");
  announce_lists();
}

void Upstream::announce_lists() {
  on_change_();
  listener_.on_list_changed(ListKind::tools);
  for (const ListKind kind : {ListKind::prompts, ListKind::resources}) {
    if (hello_.has(mcp::spec_of(kind).capability)) listener_.on_list_changed(kind);
  }
}

}  // namespace toolgate::gate
