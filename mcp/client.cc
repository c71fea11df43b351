#include "mcp/client.h"

#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "mcp/eras.h"
#include "mcp/http_client_transport.h"

namespace toolgate::mcp {
namespace {

using namespace std::chrono_literals;

// Some servers with sessions never answer a request that comes before `initialize`.
constexpr Duration discovery_patience = 2s;
constexpr Duration acknowledgement_patience = 2s;
constexpr std::string_view unknown_discovery = "it does not know server/discover";
constexpr int max_input_rounds = 32;
constexpr std::size_t max_inputs = 256;

bool offers_stateless(Json versions) {
  return std::ranges::any_of(versions.elements(),
                             [](Json version) { return version.string() == stateless_version; });
}

Task<> until_set(const std::optional<Result<Hello>>& outcome, Condition& changed) {
  while (!outcome) co_await changed.changed();
}

Task<> keep_outcome(Task<Result<Hello>> task, std::optional<Result<Hello>>& outcome,
                    Condition& changed) {
  outcome = co_await task;
  changed.notify();
}

Task<> until_erased(const std::set<std::string>& set, const std::string& key, Condition& changed) {
  while (set.contains(key)) co_await changed.changed();
}

bool goes_as_task(const OnBehalf& behalf) {
  return behalf.task_support == TaskSupport::required ||
         (behalf.task_support == TaskSupport::optional && behalf.caller != nullptr &&
          Json::trusted(behalf.caller->capabilities())["extensions"][tasks_extension].is_object());
}

std::string list_filter(const Hello& server) {
  JsonObject filter;
  for (const std::string_view list : {"tools", "prompts", "resources"}) {
    if (server.capability(list)["listChanged"].boolean() == true)
      filter.boolean(format("{}ListChanged", list), true);
  }
  return filter.take();
}

}  // namespace

Client::Client(rpc::Transport& transport, rpc::Peer::Handler& handler, std::string name, Hello own)
    : handler_(handler),
      own_(std::move(own)),
      peer_(transport, *this, rpc::Peer::Other::server, std::move(name)),
      may_keep_silent_(dynamic_cast<HttpClientTransport*>(&transport) == nullptr) {}

Task<Result<Hello>> Client::open() {
  Result<Hello> server = co_await negotiate();
  is_stateless_ = server && server->is_stateless();
  if (!is_stateless_) co_return server;
  if (const std::string filter = list_filter(*server); filter != "{}")
    co_await start_listening("", filter);
  co_return server;
}

Task<Result<Hello>> Client::negotiate() {
  const bool is_first = own_.is_stateless();
  const Duration unbounded = std::chrono::days(1);  // Its user bounds the whole start.
  std::optional<Result<Hello>> discovered;
  Condition answered;
  TaskSet probing;
  if (is_first) {
    probing.start(keep_outcome(discover(), discovered, answered));
    co_await within(may_keep_silent_ ? discovery_patience : unbounded,
                    until_set(discovered, answered));
    if (discovered && *discovered) co_return *discovered;
  }
  Result<Hello> initialized = co_await initialize(peer_, own_);
  if (initialized) co_return initialized;

  if (!is_first) probing.start(keep_outcome(discover(), discovered, answered));
  co_await within(may_keep_silent_ ? 5 * discovery_patience : unbounded,
                  until_set(discovered, answered));
  if (!discovered) co_return initialized;
  if (*discovered) co_return *discovered;
  const std::string& other = discovered->error().message;
  if (other == initialized.error().message || other == unknown_discovery) co_return initialized;
  co_return fail("{}\nAs a server of {}: {}", initialized.error().message, stateless_version,
                 other);
}

Task<Result<Hello>> Client::discover() {
  const std::string params = stateless_params(Json(), own_.capabilities, "");
  rpc::Reply reply = co_await peer_.request(std::string(rpc::discover_method), params);
  // The specification has a client try again with a version that the error names.
  if (!reply && offers_stateless(Json::trusted(reply.error().json)["data"]["supported"]))
    reply = co_await peer_.request(std::string(rpc::discover_method), params);
  if (!reply && reply.error().is(rpc::ErrorCode::method_not_found))
    co_return fail("{}", unknown_discovery);
  if (!reply) co_return fail("{}", reply.error().message());
  const Json result = Json::trusted(*reply);
  if (!offers_stateless(result["supportedVersions"])) co_return fail("it has no version in common");
  co_return Hello{.version = std::string(stateless_version),
                  .capabilities = std::string(result["capabilities"].raw()),
                  .instructions = result["instructions"].text()};
}

Task<rpc::Reply> Client::request(std::string method, std::string params, OnBehalf behalf) {
  if (!is_stateless_) {
    if (goes_as_task(behalf)) return call_as_task(std::move(params), std::move(behalf));
    return peer_.request(std::move(method), std::move(params), std::move(behalf.progress));
  }

  const auto text_of = [&](std::string_view key) { return Json::trusted(params)[key].text(); };
  if (method == "resources/subscribe") return subscribe(text_of("uri"));
  if (method == "logging/setLevel") {
    log_level_ = text_of("level");
  } else if (method != "resources/unsubscribe") {
    return request_statelessly(std::move(method), std::move(params), std::move(behalf));
  } else if (const std::string uri = text_of("uri"); !uri.empty()) {
    if (const auto listener = listening_.extract(uri)) tasks_.cancel(listener.mapped());
  }
  return ready<rpc::Reply>("{}");
}

void Client::notify(std::string_view method) {
  if (!is_stateless_) peer_.notify(method);
}

Task<rpc::Reply> Client::on_request(const rpc::Request& request) {
  return followed_.empty() ? handler_.on_request(request) : answer_for_task(request);
}

void Client::on_notification(std::string_view method, Json params) {
  if (method.starts_with("notifications/tasks")) {
    on_task_status(params);
  } else if (method == acknowledged_method) {
    const std::vector<Json> uris = params["notifications"]["resourceSubscriptions"].elements();
    unacknowledged_.erase(uris.empty() ? "" : uris.front().text());
    acknowledged_.notify();
  } else if (is_stateless_) {
    const std::string plain = without_stateless_fields(params);
    handler_.on_notification(method, Json::trusted(plain));
  } else {
    handler_.on_notification(method, params);
  }
}

Task<rpc::Reply> Client::request_statelessly(std::string method, std::string params,
                                             OnBehalf behalf) {
  rpc::Caller* caller = behalf.caller;
  // For a client with a session, the gate itself takes tasks.
  const std::string capabilities =
      caller ? caller->capabilities() : with_extension(own_.capabilities, tasks_extension);
  params = stateless_params(Json::trusted(params), capabilities,
                            caller ? caller->log_level() : log_level_);
  std::string sent = params;
  for (int round = 0; round < max_input_rounds; ++round) {
    rpc::Reply reply = co_await peer_.request(method, std::move(sent), behalf.progress);
    if (!reply && method == "resources/read" && reply.error().is(rpc::ErrorCode::invalid_params))
      co_return reply.error().as(rpc::ErrorCode::resource_not_found);
    if (!reply) co_return reply;

    const Json result = Json::trusted(*reply);
    const std::string type = result["resultType"].string().value_or("complete");
    if (type == "complete") co_return plain_result(result);
    if (type == "task") co_return co_await follow_task(std::move(*reply), capabilities, behalf);
    if (type != "input_required")
      co_return rpc::delivery_error(
          format("the server's result has the unknown type {}", visible(cut(type, 40))));

    sent = params;
    if (const Json requests = result["inputRequests"]; requests.is_object()) {
      rpc::Reply responses = co_await gather_input(requests, caller);
      if (!responses) co_return responses;
      sent = Json::trusted(sent).with("inputResponses", *responses);
    } else {
      co_await sleep_for(round * 100ms);
    }
    if (const Json state = result["requestState"]; !state.is_missing())
      sent = Json::trusted(sent).with("requestState", state.raw());
  }
  co_return rpc::delivery_error(
      format("the server asked for input more than {} times", max_input_rounds));
}

std::string Client::plain_result(Json result) const {
  std::string plain = without_stateless_fields(result);
  return own_.is_stateless() ? std::move(plain) : with_object_output(std::move(plain));
}

Task<rpc::Reply> Client::gather_input(Json requests, rpc::Caller* caller) {
  const std::vector<JsonMember> wanted = requests.members();
  if (wanted.size() > max_inputs)
    co_return rpc::delivery_error(
        format("the server asked more than {} things at once", max_inputs));
  std::vector<rpc::Reply> answers(wanted.size());
  std::vector<Task<>> asking;
  asking.reserve(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i)
    asking.push_back(answer_input(wanted[i], caller, answers[i]));
  co_await all_of(std::move(asking));

  JsonObject responses;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    // This era has no way to tell the server.
    if (!answers[i])
      co_return rpc::delivery_error("the server asked for input, but " +
                                    answers[i].error().message());
    responses.raw(wanted[i].key, *answers[i]);
  }
  co_return responses.take();
}

Task<> Client::answer_input(JsonMember wanted, rpc::Caller* caller, rpc::Reply& answer) {
  const Json params = wanted.value["params"];
  rpc::Request request{.method = wanted.value["method"].text(),
                       .params_text = std::string(params.is_object() ? params.raw() : "{}"),
                       .id = wanted.key,
                       .caller = caller};
  if (caller == nullptr && params["mode"].string() == "url")
    request.params_text = params.with("elicitationId", json_quote(random_hex(8)));
  const auto expected = caller != nullptr ? caller->expect_question() : nullptr;
  answer = co_await handler_.on_request(request);
}

Task<rpc::Reply> Client::subscribe(std::string uri) {
  if (!uri.empty() && !listening_.contains(uri)) {
    const std::string filter =
        JsonObject().raw("resourceSubscriptions", json_string_array({uri})).take();
    co_await start_listening(uri, filter);
  }
  co_return "{}";
}

Task<> Client::start_listening(std::string uri, std::string filter) {
  unacknowledged_.insert(uri);
  listening_[uri] = tasks_.start(listen(std::move(filter), uri.empty()));
  co_await within(acknowledgement_patience, until_erased(unacknowledged_, uri, acknowledged_));
  unacknowledged_.erase(uri);
}

Task<> Client::listen(std::string filter, bool is_for_lists) {
  const std::string wanted = JsonObject().raw("notifications", filter).take();
  const std::string params = stateless_params(Json::trusted(wanted), own_.capabilities, "");
  for (Duration pause = 500ms; !peer_.is_closed(); pause = std::min<Duration>(2 * pause, 30s)) {
    const auto began = std::chrono::steady_clock::now();
    const rpc::Reply ended = co_await peer_.request(std::string(rpc::listen_method), params);
    if (std::chrono::steady_clock::now() - began > 5s) pause = 250ms;
    if (!ended && !ended.error().undelivered) break;
    co_await sleep_for(pause);
    // A change may have been missed meanwhile.
    if (is_for_lists) handler_.on_notification(spec_of(ListKind::tools).changed, Json());
  }
  unacknowledged_.clear();
  acknowledged_.notify();
}

}  // namespace toolgate::mcp
