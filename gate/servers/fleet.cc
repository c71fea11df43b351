#include "gate/servers/fleet.h"

#include <algorithm>

#include "gate/egress/network_state.h"
#include "gate/servers/remote_server.h"

namespace toolgate::gate {
namespace {

// How long a slow server may hold up the others. Some agents list tools only once, so not zero.
constexpr Duration patience = std::chrono::seconds(3);

bool is_starting(const Upstream& server) {
  return server.state() == Upstream::State::starting;
}

bool has_started(const Upstream& server) {
  return server.state() == Upstream::State::ready;
}

bool has_just_started(const Upstream& server) {
  return server.ready_since() > std::chrono::steady_clock::now() - std::chrono::seconds(1);
}

bool launches_alike(const ServerSettings& a, const ServerSettings& b) {
  return a.command == b.command && a.args == b.args && a.env == b.env && a.cwd == b.cwd &&
         a.sandboxed == b.sandboxed && a.url == b.url && a.headers == b.headers &&
         a.oauth == b.oauth;
}

// Grants are bound to definitions, so a change that was announced is worth a short wait.
Duration wait_left_for(const Upstream& server) {
  if (!server.is_refreshing(mcp::ListKind::tools)) return {};
  const auto deadline = server.refresh_began(mcp::ListKind::tools) + patience;
  return std::max(Duration(),
                  std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now()));
}

// Empty if it lists no such tool.
std::string_view definition_of(const Upstream& server, std::string_view tool) {
  const std::vector<mcp::ListItem>& tools = server.items(mcp::ListKind::tools);
  const auto found = std::ranges::find(tools, tool, &mcp::ListItem::key);
  return found == tools.end() ? std::string_view() : found->json;
}

// Its broker may be what is asking for the policy right now, so it goes a moment later.
void drop_sandbox(std::shared_ptr<ServerSandbox> sandbox, Fleet::Handle server) {
  defer([server = std::move(server), sandbox = std::move(sandbox)]() mutable { sandbox.reset(); });
}

Task<> stop_held(Fleet::Handle server, std::string_view why) {
  co_await server->stop(why);
  // The server may be the one whose message is being handled right now.
  defer([server] {});
}

}  // namespace

Fleet::Fleet(Session& session, Planner& planner, ServerListener& listener)
    : gate_(session.gate),
      approvals_(session.approvals),
      listener_(listener),
      launcher_(session, planner) {}

void Fleet::start(FleetOptions options) {
  // A client may open a session after all, and with more to offer than it said before.
  const bool differs = options.client.capabilities != options_.client.capabilities ||
                       options.client.is_stateless() != options_.client.is_stateless();
  options_ = std::move(options);
  for (auto& [name, member] : members_) {
    if (differs) restart(member);
  }
  want_all();
}

void Fleet::want(const std::string& server) {
  if (!wants_all_ && gate_.policy()->settings().server(server) != nullptr &&
      wanted_.insert(server).second)
    follow_policy();
}

void Fleet::want_all() {
  if (!std::exchange(wants_all_, true)) follow_policy();
}

void Fleet::follow_policy() {
  if (has_stopped_) return;
  const std::shared_ptr<const Policy> policy = gate_.policy();
  const auto is_wanted = [&](const ServerSettings* settings) {
    return settings != nullptr && (!settings->command.empty() || settings->is_remote()) &&
           (wants_all_ || wanted_.contains(settings->name));
  };
  const auto left = std::erase_if(members_, [&](const auto& named) {
    const auto& [name, member] = named;
    const ServerSettings* now = policy->settings().server(name);
    if (is_wanted(now) && launches_alike(member.settings, *now)) return false;
    drop_sandbox(member.launched.sandbox, member.upstream);
    stopping_.start(stop_held(member.upstream, "the policy changed"));
    return true;
  });
  for (const ServerSettings& settings : policy->settings().servers) {
    if (!is_wanted(&settings)) continue;
    Member& member = members_[settings.name];
    member.settings = settings;
    if (!member.upstream) {
      launch(member);
    } else if (const auto& sandbox = member.launched.sandbox) {
      if (&sandbox->live().rules().policy() != policy.get()) {
        sandbox->live().adopt(policy);
        restarting_.start(refit(settings.name));
      }
    } else if (must_restart(member)) {
      restart(member);
    }
    member.upstream->limit_calls(settings.call_timeout);
  }
  changed();
  if (left == 0) return;
  listener_.on_list_changed(mcp::ListKind::prompts);
  listener_.on_list_changed(mcp::ListKind::resources);
}

Task<> Fleet::refit(std::string server) {
  co_await members_.at(server).launched.sandbox->live().catch_up();
  const auto found = members_.find(server);
  if (has_stopped_ || found == members_.end()) co_return;
  const auto& sandbox = found->second.launched.sandbox;
  if (sandbox && sandbox->live().is_outdated()) restart(found->second);
}

bool Fleet::must_restart(const Member& member) const {
  const std::shared_ptr<const Policy>& policy = gate_.policy();
  const Level level = launcher_.level();
  if (!member.settings.is_remote()) return member.launched.level != level;
  // One that is down may have got a login.
  return (member.upstream->state() == Upstream::State::down) ==
         check_remote(member.settings, *policy, level).has_value();
}

void Fleet::launch(Member& member) {
  Upstream::Start how{.client = options_.client, .timeout = member.settings.start_timeout};
  if (!member.restarts.takes_discovery() && how.client.is_stateless())
    how.client.version = mcp::protocol_versions.back();
  // Only a server that is still a member can fail to start.
  how.advise = [&member](std::string_view output) {
    return member.launched.sandbox ? member.launched.sandbox->advice(output) : "";
  };
  how.waited = [&approvals = approvals_, name = member.settings.name] {
    return approvals.time_waited(name);
  };
  if (const Handle former = member.upstream) {
    how.subscriptions = former->subscriptions();
    if (!former->ready_since()) how.known_problem = former->problem();
  }
  if (!member.restarts.has_failed()) last_launch_ = std::chrono::steady_clock::now();
  member.restarts.relaunched();
  member.upstream = std::make_shared<Upstream>(member.settings.name, listener_, gate_.secrets(),
                                               [this] { changed(); });
  member.upstream->limit_calls(member.settings.call_timeout);
  member.upstream->start(launcher_.launch(member.settings, options_.agent, member.launched),
                         std::move(how));
}

void Fleet::restart(Member& member) {
  if (member.upstream->ready_since())
    member.former_tools = member.upstream->items(mcp::ListKind::tools);
  drop_sandbox(std::move(member.launched.sandbox), member.upstream);
  stopping_.start(stop_held(member.upstream, "its sandbox had to change, so it restarts"));
  launch(member);
  changed();
}

Task<> Fleet::restart_after(Duration pause, Handle server) {
  co_await sleep_for(pause);
  if (!has_stopped_ && find(server->name()) == server) restart(members_.at(server->name()));
}

Task<> Fleet::stop() {
  has_stopped_ = true;
  std::vector<Task<>> stops;
  for (const Handle& server : servers()) stops.push_back(stop_held(server, "the gate ends"));
  co_await all_of(std::move(stops));
  while (!stopping_.empty()) co_await sleep_for(std::chrono::milliseconds(10));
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

Task<Fleet::Handle> Fleet::find_ready(std::string name) {
  co_await catch_up(name);
  if (!is_ready(name)) co_await until_ready(name);
  co_await catch_up(name);
  co_return find(name);
}

Task<rpc::Reply> Fleet::send(Handle server, Sender request, std::string_view tool) {
  const std::shared_ptr<const Policy> judged_by = gate_.policy();
  rpc::Reply reply = co_await request(*server);
  if (reply || !reply.error().never_ran) co_return reply;

  while (has_started(*server) && find(server->name()) == server) co_await changes_.changed();
  const Handle next = co_await find_ready(server->name());
  co_await gate_.catch_up();
  if (!next || gate_.policy() != judged_by) co_return reply;
  if (has_started(*next) && definition_of(*next, tool) != definition_of(*server, tool))
    co_return reply;
  co_return co_await request(*next);
}

const sandbox::Plan* Fleet::plan_of(const std::string& name) const {
  ServerSandbox* sandbox = members_.at(name).launched.sandbox.get();
  return sandbox == nullptr ? nullptr : &sandbox->live().plan();
}

Task<> Fleet::settle() {
  const auto is_coming = [](const auto& named) {
    const Member& member = named.second;
    return member.restarts.trouble().empty() && member.former_tools.empty() &&
           !member.upstream->ready_since() &&
           (is_starting(*member.upstream) || member.restarts.is_back_soon());
  };
  while (!members_.empty() && std::ranges::all_of(members_, is_coming)) co_await changes_.changed();
  const auto left = last_launch_ + patience - std::chrono::steady_clock::now();
  if (any(is_starting) && left.count() > 0) {
    co_await within(std::chrono::ceil<Duration>(left), all_started());
  }
}

Task<> Fleet::all_started() {
  return while_any([this](const Upstream& each) {
    return is_starting(each) || members_.at(each.name()).restarts.is_back_soon();
  });
}

Task<> Fleet::refresh(mcp::ListKind kind) {
  co_await settle();
  for (const auto& [name, member] : members_) {
    // A program's tools are kept current, but a URL may lead to a new version unannounced.
    const bool is_known = kind == mcp::ListKind::tools &&
                          (!member.settings.is_remote() || has_just_started(*member.upstream));
    if (!is_known) member.upstream->refresh(kind);
  }
  Task<> fetching = while_any([kind](const Upstream& each) { return each.is_refreshing(kind); });
  if (members_.size() == 1 && kind != mcp::ListKind::tools) {
    co_await fetching;
  } else {
    co_await within(patience, std::move(fetching));
  }
}

std::vector<std::string> Fleet::notices() const {
  std::vector<std::string> found;
  for (const auto& [name, member] : members_) {
    if (!member.restarts.trouble().empty()) found.push_back(member.restarts.trouble());
  }
  return found;
}

bool Fleet::lacks_login(const std::string& server) const {
  const auto found = members_.find(server);
  return found != members_.end() && *found->second.launched.lacks_login;
}

std::vector<std::string> Fleet::lacking_logins() const {
  std::vector<std::string> names;
  for (const auto& [name, member] : members_) {
    if (*member.launched.lacks_login) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Fleet::take_notes(const std::string& server, std::string_view failure) {
  std::vector<std::string> notes;
  const auto found = members_.find(server);
  if (found == members_.end()) return notes;
  Member& member = found->second;
  if (member.launched.sandbox) notes = member.launched.sandbox->take_refusals(failure);
  if (!has_started(*member.upstream)) return notes;
  if (std::string note = member.restarts.take_note(); !note.empty())
    notes.push_back(std::move(note));
  return notes;
}

std::optional<std::string> Fleet::fingerprint(const std::string& server) const {
  const auto member = members_.find(server);
  if (member == members_.end()) return std::nullopt;
  // A change that was announced but could not be fetched may be to any tool.
  return member->second.launched.fingerprint +
         (member->second.upstream->knows_its_tools() ? "" : "?");
}

Task<> Fleet::catch_up(std::string server) {
  const auto found = members_.find(server);
  if (found == members_.end() || has_stopped_) co_return;
  Member& member = found->second;
  if (member.settings.is_remote() && member.restarts.may_be_back()) restart(member);
  if (member.launched.sandbox && has_started(*member.upstream)) co_await refit(std::move(server));
}

bool Fleet::is_ready(const std::string& server) const {
  const auto found = members_.find(server);
  if (found == members_.end()) return true;
  const Member& member = found->second;
  return !member.restarts.is_back_soon() && !is_starting(*member.upstream) &&
         wait_left_for(*member.upstream) == Duration();
}

Task<> Fleet::until_ready(std::string server) {
  Task<> starting = while_any([&](const Upstream& each) {
    return each.name() == server &&
           (is_starting(each) || members_.at(server).restarts.is_back_soon());
  });
  co_await starting;
  const Handle started = find(server);
  if (!started || wait_left_for(*started) == Duration()) co_return;
  Task<> fetching = while_any([&](const Upstream& each) {
    return each.name() == server && each.is_refreshing(mcp::ListKind::tools);
  });
  co_await within(wait_left_for(*started), std::move(fetching));
}

std::optional<std::string> Fleet::obstacle(const std::string& server, const JudgedEffect& effect) {
  const auto found = members_.find(server);
  if (found == members_.end()) return std::nullopt;
  if (found->second.launched.sandbox) return found->second.launched.sandbox->obstacle(effect);
  if (effect.kind != EffectKind::net) return std::nullopt;
  const auto lock = outer_lock();
  return lock ? NetworkState{.lock = lock}.refusal() : std::nullopt;
}

void Fleet::changed() {
  for (auto& [name, member] : members_) {
    if (!member.upstream) continue;
    if (member.launched.sandbox && member.upstream->has_greeted())
      member.launched.sandbox->end_install();
    if (has_stopped_) continue;
    if (const auto pause = member.restarts.observe(*member.upstream, member.settings,
                                                   options_.client.is_stateless()))
      restarting_.start(restart_after(*pause, member.upstream));
  }
  ++change_count_;
  changes_.notify();
}

// A dead server keeps its names, so that a call to it is told why it fails.
std::vector<CatalogEntry> Fleet::entries(mcp::ListKind kind) const {
  std::vector<CatalogEntry> entries;
  for (const auto& [name, member] : members_) {
    const bool is_restarting = kind == mcp::ListKind::tools && !member.upstream->ready_since();
    for (const mcp::ListItem& item :
         is_restarting ? member.former_tools : member.upstream->items(kind)) {
      entries.push_back({.naming = {Identity(Source::mcp, name, item.key), member.settings.prefix},
                         .definition = item.json,
                         .is_available = member.restarts.trouble().empty()});
    }
  }
  return entries;
}

bool Fleet::any(const std::function<bool(const Upstream&)>& is_so) const {
  return std::ranges::any_of(members_,
                             [&](const auto& named) { return is_so(*named.second.upstream); });
}

Task<> Fleet::while_any(std::function<bool(const Upstream&)> is_so) {
  while (any(is_so)) co_await changes_.changed();
}

}  // namespace toolgate::gate
