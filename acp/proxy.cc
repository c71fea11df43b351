#include "acp/proxy.h"

#include "acp/session_servers.h"
#include "base/log.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::acp {

Proxy::Proxy(rpc::Transport& editor, rpc::Transport& agent, state::WorkspaceOptions options,
             AgentTraits traits)
    : editor_(editor, "the editor", std::bind_front(&Proxy::from_editor, this)),
      agent_(agent, "the agent", std::bind_front(&Proxy::from_agent, this)),
      options_(std::move(options)),
      traits_(traits) {}

Proxy::~Proxy() {
  for (const auto& [id, station] : sessions_) station->end_turn(station->conversation(id));
}

void Proxy::from_editor(std::string_view text, const rpc::Message& message) {
  const std::string& method = message.method;
  const bool is_request = message.kind == rpc::MessageKind::request;
  const bool opens_session = method.starts_with("session/") && method != "session/list" &&
                             !message.body["cwd"].is_missing();
  if (is_request && opens_session) {
    const Result<std::string> wrapped = open_session(text, message);
    if (wrapped) agent_.send(*wrapped);
    if (!wrapped)
      editor_.respond(message.id.raw(),
                      rpc_error(rpc::ErrorCode::refused, "toolgate: " + wrapped.error().message));
    return;
  }
  const std::string id = method.empty() ? "" : message.body["sessionId"].text();
  if (const auto session = sessions_.find(id); session != sessions_.end()) {
    Station& station = *session->second;
    Conversation& conversation = station.conversation(id);
    conversation.last_heard = ++heard_;
    if (method == "session/prompt") station.begin_turn(conversation);
    if (method == "session/cancel") station.cancel_turn(conversation);
    if (method == "session/close") station.end_turn(conversation);
  }
  if (is_request && (method == "initialize" || method == "session/prompt"))
    awaited_[std::string(message.id.raw())] = {method, id};
  agent_.send(text);
}

Result<std::string> Proxy::open_session(std::string_view text, const rpc::Message& message) {
  const std::string folder = message.body["cwd"].text();
  if (!folder.starts_with('/') || !is_folder(folder))
    return fail("the session's folder {} is not there", visible(folder));
  if (!stations_.contains(folder)) {
    state::WorkspaceOptions options = options_;
    options.folder = folder;
    auto policy = state::LivePolicy::load(std::move(options));
    TOOLGATE_CHECK(policy);
    stations_[folder] = std::make_unique<Station>(std::move(*policy), editor_, version_);
  }
  Station& station = *stations_[folder];
  const Json servers = message.body["mcpServers"];
  SessionServers wrapped = wrap_session_servers(servers, version_, station.gate().workspace());
  Place place{&station, std::move(wrapped.gated)};
  if (const auto id = message.body["sessionId"].string(); id && message.method != "session/fork")
    settle_in(*id, place);
  awaited_[std::string(message.id.raw())] = {.method = message.method, .place = std::move(place)};
  return servers.is_array() ? Json::trusted(text).replacing(servers, wrapped.list)
                            : std::string(text);
}

void Proxy::settle_in(const std::string& session, Place place) {
  sessions_[session] = place.station;
  place.station->conversation(session).gated_servers = std::move(place.gated_servers);
}

void Proxy::from_agent(std::string_view text, const rpc::Message& message) {
  if (message.method.empty()) {
    if (const auto request = awaited_.extract(std::string(message.id.raw())))
      on_answer(request.mapped(), message.kind == rpc::MessageKind::result ? message.body : Json());
    editor_.send(text);
    return;
  }
  const std::string session = message.body["sessionId"].text();
  const auto known = sessions_.find(session);
  if (known != sessions_.end()) known->second->conversation(session).last_heard = ++heard_;
  if (!is_judged(message.method)) {
    if (known != sessions_.end() && message.method == "session/update")
      on_update(session, message.body["update"]);
    editor_.send(text);
  } else if (message.kind != rpc::MessageKind::request) {
    log_line(format("the agent sent {} with no id, and it was skipped", visible(message.method)));
  } else if (known == sessions_.end()) {
    agent_.respond(message.id.raw(),
                   rpc_error(rpc::ErrorCode::invalid_params, "toolgate knows no such session"));
  } else {
    judging_.start(judge(std::string(message.id.raw()), message.method,
                         std::string(message.body.raw()), session));
  }
}

void Proxy::on_answer(const Awaited& request, Json result) {
  if (request.method == "initialize") version_ = result["protocolVersion"].integer().value_or(1);
  if (const auto id = result["sessionId"].string(); id && request.place.station != nullptr)
    settle_in(*id, request.place);
  // From the second version on, that answer only says that the turn has begun.
  const auto session = sessions_.find(request.session);
  if (session != sessions_.end() && (version_ == 1 || result.is_missing()))
    session->second->end_turn(session->second->conversation(request.session));
}

void Proxy::on_update(const std::string& session, Json update) {
  Station& station = *sessions_.at(session);
  Conversation& conversation = station.conversation(session);
  const std::string kind = update["sessionUpdate"].text();
  if (kind == "tool_call" || kind == "tool_call_update") conversation.update_call(update);
  if (kind != "state_update") return;
  if (update["state"].string() == "idle") station.end_turn(conversation);
  if (update["state"].string() == "running" && !conversation.is_in_turn)
    station.begin_turn(conversation);
}

Task<> Proxy::judge(std::string id, std::string method, std::string params, std::string session) {
  Station& station = *sessions_.at(session);
  const Handling handling = co_await judge_request(method, std::move(params), station,
                                                   station.conversation(session), traits_);
  if (!handling.update.empty()) {
    editor_.notify("session/update",
                   JsonObject().string("sessionId", session).raw("update", handling.update).take());
  }
  if (handling.answer) {
    agent_.respond(id, *handling.answer);
  } else {
    editor_.send(rpc::write_request(id, method, handling.params));
  }
}

}  // namespace toolgate::acp
