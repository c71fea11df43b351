#include "gate/session/gate.h"

#include "base/text.h"
#include "gate/egress/listeners.h"
#include "gate/front/direct_calls.h"
#include "tools/hosted_tools.h"

namespace toolgate {

namespace {

// A server mostly says no more than "fetch failed".
mcp::Reply with_notes(mcp::Reply reply, const std::vector<std::string>& notes) {
  if (notes.empty()) return reply;
  const std::string text = join(notes, "\n");
  if (!reply) {
    mcp::RpcError& error = reply.error();
    error.json =
        Json::trusted(error.json).with("message", json_quote(error.message() + '\n' + text));
    return reply;
  }
  return mcp::with_text(*reply, text);
}

}  // namespace

Gate::Gate(std::unique_ptr<LivePolicy> policy, ServerListener& listener,
           std::function<void()> on_reload)
    : policy_(std::move(policy)),
      fleet_(egress_context(), secrets_, listener),
      host_(std::in_place, egress_context(),
            [this](const mcp::Request& request) {
              return answer_direct_request(*this, request, Sender::script);
            }),
      toolbox_(*policy_, fleet_, *host_),
      pipeline_(*policy_, toolbox_, secrets_) {
  secrets_.learn_from(own_environment());
  learn_credentials();
  policy_->watch([this, on_reload = std::move(on_reload)] {
    learn_credentials();
    toolbox_.store_changed();
    fleet_.follow_policy();
    host_->follow_policy();
    pipeline_.approvals().reconsider();
    if (on_reload) on_reload();
  });
}

// What runs in sandboxes has calls in the pipeline, so it goes first.
Gate::~Gate() {
  host_.reset();
  fleet_.close_brokers();
}

EgressContext Gate::egress_context() {
  return {*policy_, [this]() -> Pipeline& { return pipeline_; }};
}

Task<mcp::Reply> Gate::call_tool(Call& call, Json meta, mcp::Progress progress) {
  const Runner runner = [&](const Permit& permit) {
    return is_hosted(permit.call().identity) ? host_->run(permit, progress)
                                             : run_on_server(permit, meta, progress);
  };
  Outcome outcome = co_await pipeline_.run(call, runner);
  if (!outcome) co_return mcp::tool_error(outcome.error().text);
  mcp::Reply& reply = *outcome;
  if (!reply && reply.error().undelivered) {
    co_return mcp::tool_error("toolgate: " + reply.error().message());
  }
  co_return std::move(reply);
}

std::vector<std::string> Gate::notices() {
  std::vector<std::string> all = policy_->notices();
  for (const std::string& notice : fleet_.notices()) all.push_back(secrets_.mask(notice));
  std::ranges::move(toolbox_.notices(), std::back_inserter(all));
  if (fleet_.wants_all() && fleet_.servers().empty() && tools().entries().empty()) {
    all.emplace_back(
        "No trusted policy has a [servers.NAME] table with a command or a URL, `builtins` or a "
        "plugin, so "
        "there are no tools.");
  }
  return all;
}

Task<mcp::Reply> Gate::run_on_server(const Permit& permit, Json meta, mcp::Progress progress) {
  const std::string& name = permit.call().server;
  const Fleet::Handle server = fleet_.find(name);
  if (!server) co_return mcp::delivery_error(format("the policy has no server \"{}\"", name));
  const Fleet::Sender call = [&](Upstream& to) { return to.call_tool(permit, meta, progress); };
  mcp::Reply reply = co_await fleet_.send(server, call, permit.call().identity.name());
  co_return with_notes(std::move(reply), fleet_.take_notes(name));
}

void Gate::learn_credentials() {
  for (const ResolvedCredential& credential : resolve_credentials(*policy_->loaded()))
    for (const std::string& secret : credential.secrets) secrets_.learn(secret);
}

Task<mcp::Reply> NoAgent::on_server_request(std::string /*server*/, const mcp::Request& request) {
  return ready<mcp::Reply>(mcp::rpc_error(mcp::ErrorCode::method_not_found,
                                          format("the client does not offer {}", request.method)));
}

}  // namespace toolgate
