#include "gate/toolbox/toolbox.h"

#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/call/refusals.h"
#include "identity/definition.h"
#include "mcp/tool_result.h"

namespace toolgate::gate {

namespace {

constexpr int max_waits_for_server = 3;

// Empty for a call that succeeded.
std::string failure_in(const rpc::Reply& reply) {
  constexpr std::size_t longest_searched = 16'384;
  if (!reply) return reply.error().message().substr(0, longest_searched);
  if (reply->size() > longest_searched || !reply->contains("isError")) return "";
  const Json result = Json::trusted(*reply);
  std::string text;
  for (const Json part : result["content"].elements()) text += part["text"].text() + '\n';
  return result["isError"].boolean() == true ? text : "";
}

class NoAgent final : public ServerListener {
  Task<rpc::Reply> on_server_request(std::string /*server*/, const rpc::Request& request) override {
    return ready<rpc::Reply>(rpc::rpc_error(
        rpc::ErrorCode::method_not_found, format("the client does not offer {}", request.method)));
  }
  void on_server_notification(std::string_view /*method*/, Json /*params*/) override {}
  void on_list_changed(mcp::ListKind /*kind*/) override {}
} no_agent;

// A server mostly says no more than "fetch failed".
rpc::Reply with_notes(rpc::Reply reply, const std::vector<std::string>& notes) {
  if (notes.empty()) return reply;
  const std::string text = join(notes, "\n");
  if (reply) return mcp::with_text(*reply, text);
  rpc::RpcError& error = reply.error();
  error.json = Json::trusted(error.json).with("message", json_quote(error.message() + '\n' + text));
  return reply;
}

}  // namespace

Toolbox::Toolbox(Session& session, MakeHost make_host, ServerListener* agent)
    : session_(session),
      planner_(gate().workspace(), Planner::Purpose::launch),
      pins_(gate()),
      fleet_(session, planner_, agent != nullptr ? *agent : no_agent),
      host_(make_host(*this)) {
  session.known_tools = {std::bind_front(&Toolbox::binding, this),
                         std::bind_front(&Toolbox::identities_of, this)};
  session.hold = [this] { return planner_.hold(*gate().policy()); };
}

const Catalog& Toolbox::catalog() {
  const std::uint64_t changes = fleet_.change_count() + gate().store_version();
  if (listed_policy_ == gate().policy() && listed_changes_ == changes) return catalog_;
  listed_policy_ = gate().policy();
  listed_changes_ = changes;
  std::vector<CatalogEntry> entries;
  if (!gate().workspace().options.wrapped) entries = host_->entries();
  std::ranges::move(fleet_.entries(mcp::ListKind::tools), std::back_inserter(entries));
  instructions_.clear();
  for (const Fleet::Handle& server : fleet_.servers()) {
    if (server->has_greeted()) instructions_[server->name()] = server->hello().instructions;
    for (const mcp::ListItem& item : server->items(mcp::ListKind::resources)) {
      if (item.key.starts_with(app_scheme))
        pins_.see_listed_page(server->name(), item.key, item.json);
    }
  }
  if (fleet_.client().extends(mcp::apps_extension)) pins_.expect_apps();
  pins_.apply(entries, instructions_, listed_policy_->settings());
  return catalog_ = Catalog(std::move(entries));
}

const std::map<std::string, std::string>& Toolbox::instructions() {
  listed_policy_.reset();  // A server may have answered, and not yet listed its tools.
  catalog();
  return instructions_;
}

Task<> Toolbox::store_pins() {
  catalog();
  return pins_.until_stored();
}

std::vector<std::string> Toolbox::notices() {
  std::vector<std::string> all = gate().notices();
  for (const std::string& notice : fleet_.notices()) all.push_back(gate().secrets().mask(notice));
  const bool is_empty = catalog().entries().empty();
  std::ranges::move(pins_.notices(), std::back_inserter(all));
  if (fleet_.wants_all() && fleet_.servers().empty() && is_empty) {
    all.emplace_back(
        "No trusted policy has a [servers.NAME] table with a command or a URL, `builtins` or a "
        "plugin, so there are no tools.");
  }
  return all;
}

Task<rpc::Reply> Toolbox::call_tool(Call& call, Json meta, rpc::Progress progress) {
  const Tool tool =
      is_hosted(call.identity)
          ? Tool{[&](const Permit& permit) { return host_->run(permit, progress); },
                 std::bind_front(&Toolbox::prepare_hosted, this)}
          : on_server([&](const Permit& permit) { return run_on_server(permit, meta, progress); });
  Outcome outcome = co_await run_call(session_, call, tool);
  if (!outcome) co_return mcp::tool_error(outcome.error().text);
  rpc::Reply& reply = *outcome;
  if (!reply && reply.error().undelivered)
    co_return mcp::tool_error("toolgate: " + reply.error().message());
  co_return std::move(reply);
}

Tool Toolbox::on_server(decltype(Tool::run) run) {
  return {std::move(run), [this, waits = 0](const Call& call, const Decision& decision) mutable {
            return prepare_server(call, decision, waits);
          }};
}

std::string Toolbox::binding(const std::string& server, const std::string& identity) {
  const CatalogEntry* tool = catalog().by_identity(identity);
  const auto definition = [&] {
    return tool == nullptr ? "" : definition_digest(Json::trusted(tool->definition));
  };
  if (!server.empty()) {
    const std::optional<std::string> fingerprint = fleet_.fingerprint(server);
    return fingerprint ? sha256({*fingerprint, definition()}) : "";
  }
  const PluginSettings* plugin = listed_policy_->settings().plugin(identity);
  if (tool == nullptr || plugin == nullptr) return "";
  return sha256({json_string_array(plugin->command),
                 relative_path(plugin->cwd, listed_policy_->places().project), definition()});
}

std::vector<std::string> Toolbox::identities_of(const std::string& server) {
  std::vector<std::string> found;
  for (const CatalogEntry& tool : catalog().entries()) {
    if (tool.server() == server) found.push_back(tool.identity().text());
  }
  return found;
}

bool Toolbox::has_changed(const std::string& identity) {
  const Catalog& tools = catalog();
  const CatalogEntry* tool = pins_.changes().empty() ? nullptr : tools.by_identity(identity);
  return tool != nullptr && !tool->pinned.empty();
}

Task<StepEnd> Toolbox::prepare_hosted(const Call& call, const Decision& decision) {
  const Refusable<> checked = co_await host_->check(call, decision);
  co_return checked ? StepEnd(Next::go_on) : std::unexpected(checked.error());
}

Task<StepEnd> Toolbox::prepare_server(const Call& call, const Decision& decision, int& waits) {
  co_await fleet_.catch_up(call.server);
  // A server that never settles is stopped or starting, and then the call fails there.
  if (!fleet_.is_ready(call.server) && ++waits <= max_waits_for_server) {
    co_await fleet_.until_ready(call.server);
    co_return Next::decide_again;
  }
  for (const JudgedEffect& effect : decision.effects) {
    if (effect.kind == EffectKind::tool) continue;
    if (const auto obstacle = fleet_.obstacle(call.server, effect))
      co_return std::unexpected(obstructed(call, *obstacle));
  }
  if (!gate().pins())
    co_return std::unexpected(
        unfit(call, "its pin cannot be read: " + gate().pins().error().message));
  if (!has_changed(call.identity.text())) co_return Next::go_on;
  std::function<bool()> is_needless = [this, tool = call.identity.text()] {
    return !has_changed(tool);
  };
  co_return co_await ask_to_accept(call, std::move(is_needless));
}

Task<rpc::Reply> Toolbox::read_resource(const Permit& permit, Fleet::Handle server, Json meta,
                                        rpc::Progress progress) {
  // It may have been restarted meanwhile.
  if (Fleet::Handle now = fleet_.find(server->name())) server = std::move(now);
  const Fleet::Sender read = [&](Upstream& to) { return to.read_resource(permit, meta, progress); };
  rpc::Reply reply = co_await fleet_.send(server, read);
  const Call& call = permit.call();
  const std::string uri = call.arguments()["uri"].text();
  if (!reply || !uri.starts_with(app_scheme)) co_return reply;

  const std::function<bool()> fits_pin = [this, name = call.server, uri] {
    catalog();
    return !pins_.has_page_changed(name, uri);
  };
  while (true) {
    pins_.see_page(call.server, uri, Json::trusted(*reply));
    listed_policy_.reset();
    if (fits_pin()) co_return reply;
    const StepEnd asked = co_await ask_to_accept(call, fits_pin);
    if (!asked) co_return rpc::rpc_error(rpc::ErrorCode::refused, asked.error().text);
  }
}

Task<StepEnd> Toolbox::ask_to_accept(const Call& call, std::function<bool()> is_needless) {
  const std::vector<state::Pin> changes = pins_.changes().at(call.server);
  const std::optional<Question> question = question_about_changes(changes);
  if (!question)
    co_return std::unexpected(
        changed_since_pinned(call, "the difference is too long for a prompt"));
  const Answer answer = co_await session_.approvals.hold(call, *question, std::move(is_needless));
  if (const auto* declined = std::get_if<Declined>(&answer)) {
    Refusal refusal = changed_since_pinned(call, "the user did not accept that");
    refusal.text += quoted_note(declined->note);
    co_return std::unexpected(std::move(refusal));
  }
  if (const auto* silence = std::get_if<Unanswered>(&answer))
    co_return std::unexpected(changed_since_pinned(call, silence->why));
  if (std::holds_alternative<Accepted>(answer)) {
    co_await pins_.accept(changes);
    listed_policy_.reset();
    session_.approvals.reconsider();
  }
  co_return Next::decide_again;
}

Task<rpc::Reply> Toolbox::run_on_server(const Permit& permit, Json meta, rpc::Progress progress) {
  const std::string& name = permit.call().server;
  const Fleet::Handle server = fleet_.find(name);
  if (!server) co_return rpc::delivery_error(format("the policy has no server \"{}\"", name));
  pins_.end_first_meeting(name);
  const Fleet::Sender call = [&](Upstream& to) { return to.call_tool(permit, meta, progress); };
  rpc::Reply reply = co_await fleet_.send(server, call, permit.call().identity.name());
  const std::vector<std::string> notes = fleet_.take_notes(name, failure_in(reply));
  co_return with_notes(std::move(reply), notes);
}

}  // namespace toolgate::gate
