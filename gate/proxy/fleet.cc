#include "gate/proxy/fleet.h"

#include <algorithm>

#include "base/digest.h"
#include "gate/proxy/server_command.h"
#include "identity/definition.h"

namespace toolgate {
namespace {

// How long a slow server may hold up the others. Some agents list tools only once, so not zero.
constexpr Duration patience = std::chrono::seconds(3);

bool is_starting(const Upstream& server) {
  return server.state() == Upstream::State::starting;
}

bool is_ready(const Upstream& server) {
  return server.state() == Upstream::State::ready;
}

bool launches_alike(const ServerSettings& a, const ServerSettings& b) {
  return a.command == b.command && a.args == b.args && a.env == b.env && a.cwd == b.cwd;
}

Task<> stop_held(Fleet::Handle server) {
  co_await server->stop();
  // The server may be the one whose message is being handled right now.
  defer([server] {});
}

}  // namespace

Fleet::Fleet(LivePolicy& policy, Secrets& secrets, ServerListener& listener)
    : policy_(policy), secrets_(secrets), listener_(listener) {}

void Fleet::start(FleetOptions options) {
  options_ = std::move(options);
  follow_policy();
}

void Fleet::follow_policy() {
  if (!options_) return;
  const std::shared_ptr<const Policy> policy = policy_.loaded();
  std::map<std::string, Member> leaving = std::exchange(members_, {});
  std::vector<const ServerSettings*> arriving;
  for (const ServerSettings& settings : policy->settings().servers) {
    if (settings.command.empty()) continue;
    if (!options_->only.empty() && settings.name != options_->only) continue;
    const auto running = leaving.find(settings.name);
    if (running != leaving.end() && launches_alike(running->second.settings, settings)) {
      running->second.settings = settings;
      members_.insert(leaving.extract(running));
    } else {
      arriving.push_back(&settings);
    }
  }
  for (const auto& [name, member] : leaving) stopping_.start(stop_held(member.upstream));
  for (const ServerSettings* settings : arriving) launch(*settings);
  changed();
  if (leaving.empty()) return;
  listener_.on_list_changed(mcp::ListKind::prompts);
  listener_.on_list_changed(mcp::ListKind::resources);
}

void Fleet::launch(const ServerSettings& settings) {
  Member& member = members_[settings.name];
  member.settings = settings;
  member.upstream = std::make_shared<Upstream>(settings.name, listener_, [this] { changed(); });
  last_launch_ = std::chrono::steady_clock::now();

  const Words words = policy_.workspace().options.wrapped ? Words::literal : Words::from_policy;
  auto command = server_command(settings, words, own_environment());
  if (command) {
    member.fingerprint = server_fingerprint(settings, *command, policy_.workspace().project.root);
    secrets_.learn_from(command->environment);
    command->environment.insert(own_environment().begin(), own_environment().end());
  }
  const FleetOptions& options = options_.value();
  member.upstream->start(command ? spawn(*command) : std::unexpected(command.error()),
                         options.client, options.agent);
}

Task<> Fleet::stop() {
  options_.reset();
  std::vector<Task<>> stops;
  for (const Handle& server : servers()) stops.push_back(stop_held(server));
  co_await all_of(std::move(stops));
}

Fleet::Handle Fleet::find(const std::string& name) const {
  const auto found = members_.find(name);
  return found == members_.end() ? nullptr : found->second.upstream;
}

std::vector<Fleet::Handle> Fleet::servers() const {
  std::vector<Handle> all;
  all.reserve(members_.size());
  for (const auto& [name, member] : members_) all.push_back(member.upstream);
  return all;
}

Task<> Fleet::settle() {
  while (any(is_starting) && !any(std::not_fn(is_starting))) co_await changes_.changed();
  const auto left = last_launch_ + patience - std::chrono::steady_clock::now();
  if (any(is_starting) && left.count() > 0) {
    co_await within(std::chrono::ceil<Duration>(left), all_started());
  }
}

Task<> Fleet::all_started() {
  return while_any(is_starting);
}

Task<> Fleet::refresh(mcp::ListKind kind) {
  co_await settle();
  for (const Handle& server : servers()) server->refresh(kind);
  Task<> fetching = while_any([kind](const Upstream& each) { return each.is_refreshing(kind); });
  if (members_.size() == 1) {
    co_await fetching;
  } else {
    co_await within(patience, std::move(fetching));
  }
}

Task<> Fleet::refreshed(mcp::ListKind kind, Handle server) {
  Task<> fetching = while_any([kind, wanted = server.get()](const Upstream& each) {
    return &each == wanted && each.is_refreshing(kind);
  });
  const auto left = server->refresh_began(kind) + patience - std::chrono::steady_clock::now();
  if (left.count() > 0) co_await within(std::chrono::ceil<Duration>(left), std::move(fetching));
}

const Catalog& Fleet::tools() {
  if (!tools_) tools_ = catalog_of(mcp::ListKind::tools);
  return *tools_;
}

std::vector<std::string> Fleet::notices() const {
  std::vector<std::string> found;
  for (const auto& [name, member] : members_) {
    if (member.upstream->state() != Upstream::State::down) continue;
    found.push_back(
        format("{}\nIt starts again when its settings ({}) change, or the gate restarts.",
               member.upstream->problem(), member.settings.declared_at));
  }
  if (options_ && options_->only.empty() && members_.empty()) {
    found.emplace_back(
        "No trusted policy has a [servers.NAME] table with a command, so there are no tools.");
  }
  return found;
}

std::string Fleet::binding(const std::string& server, const std::string& identity) {
  const auto member = members_.find(server);
  if (member == members_.end()) return "";
  const CatalogEntry* tool = tools().by_identity(identity);
  // A change that was announced but could not be fetched may be to any tool.
  return sha256({member->second.fingerprint, member->second.upstream->knows_its_tools() ? "" : "?",
                 tool == nullptr ? "" : definition_digest(Json::trusted(tool->definition))});
}

std::vector<std::string> Fleet::identities_of(const std::string& server) {
  std::vector<std::string> found;
  for (const CatalogEntry& tool : tools().entries()) {
    if (tool.identity().origin() == server) found.push_back(tool.identity().text());
  }
  return found;
}

void Fleet::changed() {
  tools_.reset();
  changes_.notify();
}

// A dead server keeps its names, so that a call to it is told why it fails.
Catalog Fleet::catalog_of(mcp::ListKind kind) const {
  std::vector<CatalogEntry> entries;
  for (const auto& [name, member] : members_) {
    if (is_starting(*member.upstream)) continue;
    for (const mcp::ListItem& item : member.upstream->items(kind)) {
      entries.push_back({.naming = {Identity(Source::mcp, name, item.key), member.settings.prefix},
                         .definition = item.json,
                         .is_available = is_ready(*member.upstream)});
    }
  }
  return Catalog(std::move(entries));
}

bool Fleet::any(const std::function<bool(const Upstream&)>& is_so) const {
  return std::ranges::any_of(members_,
                             [&](const auto& named) { return is_so(*named.second.upstream); });
}

Task<> Fleet::while_any(std::function<bool(const Upstream&)> is_so) {
  while (any(is_so)) co_await changes_.changed();
}

}  // namespace toolgate
