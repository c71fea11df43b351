#include "gate/front/agent_session.h"

#include <algorithm>

#include "base/digest.h"
#include "base/invisible.h"
#include "base/log.h"
#include "base/scope_exit.h"
#include "base/telemetry/metrics.h"
#include "base/text.h"
#include "gate/front/apps.h"
#include "gate/front/call_progress.h"
#include "gate/front/listings.h"
#include "gate/front/server_requests.h"
#include "gate/servers/resource_routing.h"
#include "mcp/eras.h"
#include "mcp/spans.h"
#include "mcp/tool_result.h"

namespace toolgate::gate {
namespace {

using namespace std::chrono_literals;
using mcp::ListKind;
using rpc::ErrorCode;
using rpc::Reply;
using rpc::rpc_error;

// A reload can bring any kind of server, so all is offered from the start.
constexpr std::string_view gate_capabilities =
    R"({"tools":{"listChanged":true},"prompts":{"listChanged":true},)"
    R"("resources":{"listChanged":true,"subscribe":true},"completions":{},"logging":{}})";
constexpr std::string_view core_tasks =
    R"({"list":{},"cancel":{},"requests":{"tools":{"call":{}}}})";

std::string capabilities_for(const mcp::Hello& client) {
  std::string offered(gate_capabilities);
  if (client.is_latest()) offered = Json::trusted(offered).with("tasks", core_tasks);
  if (client.is_stateless()) offered = mcp::with_extension(offered, mcp::tasks_extension);
  return client.extends(mcp::apps_extension) ? mcp::with_extension(offered, mcp::apps_extension)
                                             : offered;
}

Task<Reply> error_now(ErrorCode code, std::string_view message) {
  return ready<Reply>(rpc_error(code, message));
}

Reply unknown(std::string_view what, Json name) {
  return rpc_error(ErrorCode::invalid_params,
                   format("unknown {} {}", what, visible(cut(name.raw(), 200))));
}

Reply unknown_resource(Json uri) {
  return rpc_error(ErrorCode::resource_not_found, unknown("resource", uri).error().message(),
                   JsonObject().string("uri", uri.text()).take());
}

std::string digest_of(const std::vector<std::string>& items) {
  return sha256({json_array(items)});
}

FromRequest origin_of(const rpc::Request& request, CallProgress& progress) {
  return {request.caller, progress.while_waiting(), [&] { return request.until_attended(); }};
}

Task<> ignoring_reply(Fleet::Handle server, Ungated method, std::string params) {
  Task<Reply> reply = server->request(method, std::move(params));
  co_await reply;
}

}  // namespace

AgentSession::AgentSession(Gate& gate, SessionTerms terms, Toolbox::MakeHost make_host,
                           rpc::Transport& transport, AsksClient asks_client)
    : transport_(transport),
      peer_(transport, *this, rpc::Peer::Other::client, "the agent"),
      stateless_(*this),
      agent_(peer_, stateless_),
      gate_(gate),
      session_(gate, std::move(terms)),
      toolbox_(session_, make_host, this),
      trust_prompt_(gate, session_.approvals),
      logged_notices_(gate_.notices()) {
  if (asks_client == AsksClient::yes) session_.approvals.add_channel(agent_);
}

// Their work is in the session's pipeline.
AgentSession::~AgentSession() {
  peer_.abandon_requests();
  stateless_.abandon();
}

Task<> AgentSession::serve() {
  co_await peer_.run();
  peer_.close("the agent has left");
  agent_.open();
  stateless_.end_listening();
  co_await within(10s, peer_.all_answered());
}

Task<> AgentSession::shut_down() {
  peer_.abandon_requests();
  stateless_.abandon();
  co_await toolbox_.fleet().stop();
  co_await within(5s, transport_.backlog_below(1));
}

Json AgentSession::tool_definition(const std::string& name) {
  const CatalogEntry* tool = toolbox_.catalog().by_wire_name(name);
  return tool == nullptr ? Json() : Json::trusted(tool->shown());
}

// A late answer to a question of the replica that had the session must meet none of this one's.
void AgentSession::take_over() {
  peer_.number_from(std::chrono::system_clock::now().time_since_epoch() / 1ms);
}

Task<Reply> AgentSession::on_request(const rpc::Request& request) {
  if (metrics().is_served) return answer_timed(request);
  return Tracer::is_on() ? answer_in_span(request) : answer(request);
}

Task<Reply> AgentSession::answer_timed(const rpc::Request& request) {
  // A client's own words would make series without end.
  static constexpr std::array<std::string_view, 7> labels{
      "tools/call", "tools/list",       "resources/read", "prompts/get",
      "initialize", rpc::listen_method, "_OTHER"};
  const std::string_view label = *std::find(labels.begin(), labels.end() - 1, request.method);
  const ScopeExit count([label, start = std::chrono::steady_clock::now()] {
    metrics().time_request(label, std::chrono::steady_clock::now() - start);
  });
  Task<Reply> answering = Tracer::is_on() ? answer_in_span(request) : answer(request);
  co_return co_await answering;
}

Task<Reply> AgentSession::answer_in_span(rpc::Request request) {
  mcp::RequestSpan span(SpanKind::server, request.method, request.params_text);
  span.set("jsonrpc.request.id", cut(Json::trusted(request.id).string().value_or(request.id), 100));
  span.set("toolgate.session", session_.info.id);
  span.set("user.name", gate_.person().name);
  Reply reply = co_await answer(request);
  span.set("mcp.protocol.version", agent_.hello().version);
  span.end(reply);
  co_return reply;
}

Task<Reply> AgentSession::answer(const rpc::Request& request) {
  if (mcp::is_stateless(request.method, request.params())) return stateless_.answer(request);
  if (is_greeted_ == (request.method == "initialize")) {
    return error_now(ErrorCode::invalid_request,
                     "initialize must be the first request, and sent once");
  }
  if (!agent_.hello().is_latest()) return dispatch(request);
  mcp::ServedTasks& tasks = stateless_.rounds().tasks();
  if (request.method.starts_with("tasks/")) return tasks.answer_in_session(request, peer_);
  if (request.method == "tools/call" && request.params()["task"].is_object())
    return tasks.start_in_session(request, agent_.hello().capabilities);
  return dispatch(request);
}

// The servers are told of the first request's capabilities.
void AgentSession::meet(const mcp::Hello& client) {
  if (is_greeted_) return;
  const bool is_first = !agent_.is_open();
  agent_.greeted(client);
  if (!is_first) return;
  toolbox_.fleet().start({.client = client, .agent = &transport_});
  trust_prompt_.update();
}

Task<mcp::Hello> AgentSession::describe() {
  co_await within(3s, toolbox_.fleet().all_started());  // For their instructions.
  if (known_tools_.empty()) known_tools_ = digest_of(listed_items(toolbox_, ListKind::tools));
  co_return mcp::Hello{.version = agent_.hello().version,
                       .capabilities = capabilities_for(agent_.hello()),
                       .instructions = instructions(toolbox_)};
}

Task<Reply> AgentSession::dispatch(const rpc::Request& request) {
  if (request.caller != nullptr && !request.caller->log_level().empty())
    want_logs(request.caller->log_level());
  using Method = std::pair<std::string_view, Task<Reply> (AgentSession::*)(const rpc::Request&)>;
  static constexpr std::array<Method, 8> methods{{
      {"tools/call", &AgentSession::call_tool},
      {"initialize", &AgentSession::initialize},
      {"prompts/get", &AgentSession::get_prompt},
      {"completion/complete", &AgentSession::complete},
      {"resources/read", &AgentSession::read_resource},
      {"resources/subscribe", &AgentSession::subscribe},
      {"resources/unsubscribe", &AgentSession::subscribe},
      {"logging/setLevel", &AgentSession::set_log_level},
  }};
  const auto* method = std::ranges::find(methods, request.method, &Method::first);
  const auto* listing = std::ranges::find(mcp::lists, request.method, &mcp::ListSpec::method);

  if (method == methods.end() && listing == mcp::lists.end()) {
    return error_now(ErrorCode::method_not_found,
                     format("unknown method {}", visible(cut(request.method, 100))));
  }
  return method != methods.end() ? (this->*method->second)(request) : list(listing->kind, request);
}

void AgentSession::on_notification(std::string_view method, Json /*params*/) {
  if (method == "notifications/initialized") {
    if (!std::exchange(agent_is_initialized_, true)) background_.start(open_link());
  } else if (method == "notifications/roots/list_changed") {
    for (const Fleet::Handle& server : toolbox_.fleet().servers()) server->notify_roots_changed();
  }
}

Task<Reply> AgentSession::on_server_request(std::string server, const rpc::Request& request) {
  return relay_server_request(std::move(server), request, agent_, toolbox_);
}

void AgentSession::on_server_notification(std::string_view method, Json params) {
  if (method == "notifications/message" || method == "notifications/resources/updated" ||
      method == "notifications/elicitation/complete") {
    agent_.notify(method, params.raw());
  }
}

void AgentSession::on_list_changed(ListKind kind) {
  pass_log_level();
  // A list that is being made will show the change itself.
  if (!agent_.is_open() || (is_greeted_ && lists_in_progress_.at(std::to_underlying(kind)) > 0))
    return;
  if (kind == ListKind::tools) {
    const std::string now = digest_of(listed_items(toolbox_, kind));
    if (std::exchange(known_tools_, now) == now) return;
  }
  agent_.notify(mcp::spec_of(kind).changed);
}

void AgentSession::on_reload() {
  std::vector<std::string> notices = gate_.notices();
  for (const std::string& notice : notices) {
    if (std::ranges::find(logged_notices_, notice) == logged_notices_.end()) log_line(notice);
  }
  logged_notices_ = std::move(notices);
  if (agent_.is_open()) trust_prompt_.update();
  on_list_changed(ListKind::tools);
}

Task<Reply> AgentSession::initialize(const rpc::Request& request) {
  is_greeted_ = true;
  agent_.greeted(mcp::read_client_hello(request.params()));
  toolbox_.fleet().start({.client = agent_.hello(), .agent = &transport_});
  const mcp::Hello hello = co_await describe();
  initialize_answered_.resolve();
  co_return mcp::write_server_hello(hello);
}

// An agent that does not wait for the answer to `initialize` must still get that answer first.
Task<> AgentSession::open_link() {
  co_await initialize_answered_;
  agent_.open();
  trust_prompt_.update();
  on_list_changed(ListKind::tools);
}

Task<Reply> AgentSession::list(ListKind kind, const rpc::Request& request) {
  int& in_progress = lists_in_progress_.at(std::to_underlying(kind));
  if (request.params()["cursor"].is_missing()) {
    co_await gate_.catch_up();
    ++in_progress;
    const ScopeExit done([&] { --in_progress; });
    co_await toolbox_.fleet().refresh(kind);
    co_await toolbox_.store_pins();
  }
  const std::vector<std::string> items = listed_items(toolbox_, kind);
  if (kind == ListKind::tools) known_tools_ = digest_of(items);
  Reply page = mcp::list_page(kind, items, request.params());
  if (!page || !is_greeted_ || kind != ListKind::tools) co_return page;
  co_return with_task_support(mcp::with_object_schemas(*page), toolbox_, agent_.hello().has_tasks);
}

Task<Reply> AgentSession::call_tool(const rpc::Request& request) {
  const Json params = request.params();
  const auto name = params.unambiguous("name");
  const auto arguments = params.unambiguous("arguments");
  if (!name) co_return rpc_error(ErrorCode::invalid_params, name.error().message);
  if (!arguments) co_return rpc_error(ErrorCode::invalid_params, arguments.error().message);
  if (!arguments->is_object() && !arguments->is_missing() && arguments->raw() != "null") {
    co_return rpc_error(ErrorCode::invalid_params, R"("arguments" must be an object)");
  }
  const std::string wire_name = name->text();
  const CatalogEntry* tool = toolbox_.catalog().by_wire_name(wire_name);
  if (tool == nullptr) {
    co_await gate_.catch_up();
    if (wire_name == status_tool_name) co_return co_await tell_status(request);
    co_await toolbox_.fleet().settle();
    for (const Fleet::Handle& server : toolbox_.fleet().servers()) {
      if (server->is_refreshing(ListKind::tools))
        co_await toolbox_.fleet().until_ready(server->name());
    }
    tool = toolbox_.catalog().by_wire_name(wire_name);
    if (tool == nullptr && agent_.hello().extends(mcp::apps_extension))
      tool = tool_as_app_names_it(toolbox_.catalog(), wire_name);
  }
  if (tool == nullptr) co_return unknown("tool", *name);

  CallProgress progress(request.progress);
  Call call{.identity = tool->identity(),
            .arguments_text = std::string(arguments->is_object() ? arguments->raw() : ""),
            .server = tool->server(),
            .origin = origin_of(request, progress)};
  Reply reply = co_await toolbox_.call_tool(call, params["_meta"], progress.from_server());
  if (!reply || !login_links_ || !toolbox_.fleet().lacks_login(call.server) ||
      Json::trusted(*reply)["isError"].boolean() != true)
    co_return reply;
  const std::string offered = co_await login_links_->offer(call.server, request.caller);
  co_return mcp::with_text(*reply, offered);
}

Task<Reply> AgentSession::tell_status(const rpc::Request& request) {
  std::string text = status_text(toolbox_);
  if (!login_links_) co_return mcp::tool_text(text);
  for (const std::string& server : toolbox_.fleet().lacking_logins()) {
    const std::string offered = co_await login_links_->offer(server, request.caller);
    text += "\n\n" + offered;
  }
  co_return mcp::tool_text(text);
}

Task<Reply> AgentSession::get_prompt(const rpc::Request& request) {
  return to_prompt(Ungated::get_prompt, request, request.params()["name"]);
}

Task<Reply> AgentSession::complete(const rpc::Request& request) {
  const Json reference = request.params()["ref"];
  return reference["type"].string() == "ref/prompt"
             ? to_prompt(Ungated::complete, request, reference["name"])
             : to_resource(Ungated::complete, request, reference["uri"]);
}

Task<Reply> AgentSession::read_resource(const rpc::Request& request) {
  const auto uri = request.params().unambiguous("uri");
  if (!uri) co_return rpc_error(ErrorCode::invalid_params, uri.error().message);
  const std::optional<std::string> text = uri->string();
  if (!text) co_return rpc_error(ErrorCode::invalid_params, R"("uri" must be a string)");
  const auto app = app_resource_of(*text, gate_.policy()->settings());
  const std::string own_uri = app ? app->uri : *text;
  Task<Fleet::Handle> finding = app ? toolbox_.fleet().find_ready(app->server)
                                    : server_of_resource(toolbox_.fleet(), own_uri);
  const Fleet::Handle server = co_await finding;
  if (!server) co_return unknown_resource(*uri);

  CallProgress progress(request.progress);
  Call call{
      .identity = Identity(Source::host, "", "read_resource"),
      .arguments_text = JsonObject().string("server", server->name()).string("uri", own_uri).take(),
      .server = server->name(),
      .origin = origin_of(request, progress)};
  const Tool reader = toolbox_.on_server([&](const Permit& permit) {
    return toolbox_.read_resource(permit, server, request.params()["_meta"],
                                  progress.from_server());
  });
  Outcome outcome = co_await run_call(session_, call, reader);
  Reply reply = as_reply(std::move(outcome));
  co_return reply&& app ? with_uri_as_asked(*reply, own_uri, *text) : std::move(reply);
}

Task<Reply> AgentSession::subscribe(const rpc::Request& request) {
  const bool ends = request.method == "resources/unsubscribe";
  return to_resource(ends ? Ungated::unsubscribe : Ungated::subscribe, request,
                     request.params()["uri"]);
}

Task<Reply> AgentSession::set_log_level(const rpc::Request& request) {
  want_logs(request.params()["level"].text());
  return ready<Reply>("{}");
}

void AgentSession::want_logs(const std::string& level) {
  const std::string params = JsonObject().string("level", level).take();
  if (std::exchange(log_level_, params) != params) told_log_level_.clear();
  pass_log_level();
}

Task<Reply> AgentSession::to_prompt(Ungated method, const rpc::Request& request, Json name) {
  const std::string wire_name = name.text();
  if (toolbox_.fleet().prompts().by_wire_name(wire_name) == nullptr) {
    const rpc::Request listing;
    co_await list(ListKind::prompts, listing);
  }
  const Catalog prompts = toolbox_.fleet().prompts();
  const CatalogEntry* prompt = prompts.by_wire_name(wire_name);
  if (prompt == nullptr) co_return unknown("prompt", name);
  const Fleet::Handle server = co_await toolbox_.fleet().find_ready(prompt->identity().origin());
  if (!server) co_return unknown("prompt", name);
  const std::string params =
      request.params().replacing(name, json_quote(prompt->identity().name()));
  const Fleet::Sender ask = [&](Upstream& to) {
    return to.request(method, params, {request.progress, request.caller});
  };
  Reply reply = co_await toolbox_.fleet().send(server, ask);
  if (auto marked = reply ? with_invisible_marked(*reply) : std::nullopt)
    *reply = std::move(*marked);
  co_return reply;
}

Task<Reply> AgentSession::to_resource(Ungated method, const rpc::Request& request, Json uri) {
  Fleet::Handle server = co_await server_of_resource(toolbox_.fleet(), uri.text());
  if (server) server = co_await toolbox_.fleet().find_ready(server->name());
  if (!server) co_return unknown_resource(uri);
  const Fleet::Sender ask = [&](Upstream& to) {
    return to.request(method, request.params_text, {request.progress});
  };
  co_return co_await toolbox_.fleet().send(server, ask);
}

// Also to servers that start later.
void AgentSession::pass_log_level() {
  if (log_level_.empty()) return;
  for (const Fleet::Handle& server : toolbox_.fleet().servers()) {
    const auto is_it = [&](const std::weak_ptr<Upstream>& told) { return told.lock() == server; };
    if (!server->offers("logging") || std::ranges::any_of(told_log_level_, is_it)) continue;
    told_log_level_.push_back(server);
    background_.start(ignoring_reply(server, Ungated::set_log_level, log_level_));
  }
}

}  // namespace toolgate::gate
