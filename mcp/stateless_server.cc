#include "mcp/stateless_server.h"

#include <algorithm>

#include "base/scope_exit.h"
#include "base/text.h"
#include "mcp/eras.h"

namespace toolgate::mcp {
namespace {

constexpr std::size_t max_subscriptions = 1024;
constexpr std::string_view methods_with_input[] = {"tools/call", "prompts/get", "resources/read"};

void send_on_stream(const rpc::Request& listen, std::string_view method, Json params) {
  listen.notify(method, with_meta(params, meta::subscription, listen.id));
}

}  // namespace

StatelessServer::StatelessServer(Service& service)
    : service_(service),
      rounds_([this](const rpc::Request& request) { return service_.dispatch(request); }) {}

void StatelessServer::abandon() {
  rounds_.abandon();
  tasks_.cancel_all();
}

Task<rpc::Reply> StatelessServer::answer(const rpc::Request& request) {
  const std::string& method = request.method;
  const auto client = read_stateless_hello(request.params());
  if (!client) co_return std::unexpected(client.error());
  if (is_task_method(method)) co_return stateless_reply(method, rounds_.tasks().answer(request));
  const bool takes_input = std::ranges::count(methods_with_input, method) > 0;
  if (!takes_input && method != rpc::discover_method && method != rpc::listen_method &&
      method != "completion/complete" &&
      std::ranges::count(lists, method, &ListSpec::method) == 0) {
    co_return rpc_error(rpc::ErrorCode::method_not_found,
                        format("unknown method {}", visible(cut(method, 100))));
  }

  service_.meet(*client);
  if (takes_input) co_return co_await rounds_.answer(request, client->capabilities);
  rpc::Reply reply;
  if (method == rpc::discover_method) {
    const Hello server = co_await service_.describe();
    reply = write_discovery(server);
  } else if (method == rpc::listen_method) {
    reply = co_await listen(request);
  } else {
    const rpc::Request plain{.method = method,
                             .params_text = without_stateless_fields(request.params()),
                             .progress = request.progress};
    reply = co_await service_.dispatch(plain);
  }
  co_return stateless_reply(method, std::move(reply));
}

void StatelessServer::notify(std::string_view method, Json params) {
  if (method == "notifications/message") rounds_.log(params);
  const bool is_update = method == "notifications/resources/updated";
  const std::string uri = params["uri"].text();
  // It may be about a part of what was subscribed to.
  const auto covers = [&](const std::string& subscribed) {
    return uri == subscribed ||
           uri.starts_with(subscribed.ends_with('/') ? subscribed : subscribed + '/');
  };
  for (const Listener* listener : listeners_) {
    if (is_update ? std::ranges::any_of(listener->uris, covers)
                  : listener->methods.contains(method))
      send_on_stream(listener->request, method, params);
  }
}

void StatelessServer::end_listening() {
  for (const Listener* listener : listeners_) listener->ended.resolve();
}

Task<rpc::Reply> StatelessServer::listen(const rpc::Request& request) {
  const Json filter = request.params()["notifications"];
  const std::vector<Json> uris = filter["resourceSubscriptions"].elements();
  if (!filter.is_object() || uris.size() > max_subscriptions) {
    co_return rpc_error(rpc::ErrorCode::invalid_params,
                        format(R"("notifications" must be an object, with at most {} resources)",
                               max_subscriptions));
  }
  Listener listener{.request = request};
  const ScopeExit leave([&] {
    listeners_.remove(&listener);
    for (const std::string& uri : listener.uris) tasks_.start(unsubscribe(uri));
  });

  JsonObject honoured;
  for (const ListKind kind : {ListKind::tools, ListKind::prompts, ListKind::resources}) {
    const std::string key = format("{}ListChanged", spec_of(kind).capability);
    if (filter[key].boolean() != true) continue;
    honoured.boolean(key, true);
    listener.methods.insert(spec_of(kind).changed);
  }
  for (const Json each : uris) {
    const std::string uri = each.text();
    const rpc::Reply subscribed = co_await tell_service("resources/subscribe", uri);
    if (subscribed && listener.uris.insert(uri).second) ++subscribers_[uri];
  }
  if (!listener.uris.empty())
    honoured.raw("resourceSubscriptions",
                 json_string_array({listener.uris.begin(), listener.uris.end()}));
  co_await service_.describe();  // What changes while it starts up is no news.

  const std::string acknowledgement = JsonObject().raw("notifications", honoured.take()).take();
  send_on_stream(request, acknowledged_method, Json::trusted(acknowledgement));
  listeners_.push_back(&listener);
  co_await listener.ended;
  co_return with_meta(Json(), meta::subscription, request.id);
}

Task<rpc::Reply> StatelessServer::tell_service(std::string method, std::string uri) {
  const rpc::Request request{.method = std::move(method),
                             .params_text = JsonObject().string("uri", uri).take()};
  co_return co_await service_.dispatch(request);
}

Task<> StatelessServer::unsubscribe(std::string uri) {
  co_await idle();  // A client that changes its filter listens anew at once.
  if (--subscribers_[uri] > 0) co_return;
  subscribers_.erase(uri);
  co_await tell_service("resources/unsubscribe", uri);
}

}  // namespace toolgate::mcp
