#include "gate/proxy/fleet.h"

#include <algorithm>

#include "base/files.h"
#include "gate/network/network_state.h"
#include "gate/proxy/server_command.h"

namespace toolgate {
namespace {

// How long a slow server may hold up the others. Some agents list tools only once, so not zero.
constexpr Duration patience = std::chrono::seconds(3);

bool is_starting(const Upstream& server) {
  return server.state() == Upstream::State::starting;
}

bool has_started(const Upstream& server) {
  return server.state() == Upstream::State::ready;
}

bool launches_alike(const ServerSettings& a, const ServerSettings& b) {
  return a.command == b.command && a.args == b.args && a.env == b.env && a.cwd == b.cwd &&
         a.sandboxed == b.sandboxed;
}

Level level_of(const Policy& policy, const Workspace& workspace) {
  return policy.settings().sandbox.level_in_force(workspace.options.sandbox.level);
}

// Grants are bound to definitions, so a change that was announced is worth a short wait.
Duration wait_left_for(const Upstream& server) {
  if (!server.is_refreshing(mcp::ListKind::tools)) return {};
  const auto deadline = server.refresh_began(mcp::ListKind::tools) + patience;
  return std::max(Duration(),
                  std::chrono::ceil<Duration>(deadline - std::chrono::steady_clock::now()));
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

Fleet::Fleet(EgressContext context, Secrets& secrets, ServerListener& listener)
    : context_(std::move(context)),
      policy_(context_.policy),
      secrets_(secrets),
      listener_(listener),
      planner_(policy_.workspace(), Planner::Purpose::launch) {}

void Fleet::start(FleetOptions options) {
  options_ = std::move(options);
  want_all();
}

void Fleet::want(const std::string& server) {
  if (!wants_all_ && policy_.loaded()->settings().server(server) != nullptr &&
      wanted_.insert(server).second)
    follow_policy();
}

void Fleet::want_all() {
  if (!std::exchange(wants_all_, true)) follow_policy();
}

void Fleet::follow_policy() {
  if (has_stopped_) return;
  const std::shared_ptr<const Policy> policy = policy_.loaded();
  const auto is_wanted = [&](const ServerSettings* settings) {
    return settings != nullptr && !settings->command.empty() &&
           (wants_all_ || wanted_.contains(settings->name));
  };
  const auto left = std::erase_if(members_, [&](const auto& named) {
    const auto& [name, member] = named;
    const ServerSettings* now = policy->settings().server(name);
    if (is_wanted(now) && launches_alike(member.settings, *now)) return false;
    drop_sandbox(member.sandbox, member.upstream);
    stopping_.start(stop_held(member.upstream, "the policy changed"));
    return true;
  });
  for (const ServerSettings& settings : policy->settings().servers) {
    if (!is_wanted(&settings)) continue;
    Member& member = members_[settings.name];
    member.settings = settings;
    if (!member.upstream) {
      launch(member);
    } else if (member.sandbox ? !member.sandbox->fits(policy)
                              : member.level != level_of(*policy, policy_.workspace())) {
      restart(member);
    }
  }
  changed();
  if (left == 0) return;
  listener_.on_list_changed(mcp::ListKind::prompts);
  listener_.on_list_changed(mcp::ListKind::resources);
}

void Fleet::launch(Member& member) {
  const std::string& name = member.settings.name;
  member.upstream = std::make_shared<Upstream>(name, listener_, [this] { changed(); });
  last_launch_ = std::chrono::steady_clock::now();
  // Only a server that is still a member can fail to start.
  const auto advise = [&member](std::string_view output) {
    return member.sandbox ? member.sandbox->advice(output) : "";
  };
  member.upstream->start(start_process(member), options_.client, options_.agent, advise);
}

Result<Child> Fleet::start_process(Member& member) {
  const ServerSettings& settings = member.settings;
  const Workspace& workspace = policy_.workspace();
  member.level = level_of(*policy_.loaded(), workspace);
  auto command = server_command(
      settings, workspace.options.wrapped ? Words::literal : Words::from_policy, own_environment());
  TOOLGATE_CHECK(command);
  member.fingerprint = server_fingerprint(settings, *command, workspace.project.root);
  secrets_.learn_from(command->environment);
  if (settings.sandboxed) {
    if (const std::string_view program = base_name(command->words.front());
        program == "docker" || program == "podman") {
      return fail(
          "{}'s socket is never opened to a sandbox; set sandbox = false for it, or pass "
          "--no-sandbox",
          program);
    }
    member.sandbox = std::make_shared<ServerSandbox>(planner_, context_, settings.name);
    return member.sandbox->start(std::move(*command));
  }
  if (member.level == Level::lockdown)
    return fail("the level lockdown runs no server without a sandbox");
  command->environment.insert(own_environment().begin(), own_environment().end());
  return spawn({.command = std::move(*command)});
}

void Fleet::restart(Member& member) {
  if (has_started(*member.upstream))
    member.former_tools = member.upstream->items(mcp::ListKind::tools);
  drop_sandbox(std::move(member.sandbox), member.upstream);
  stopping_.start(stop_held(member.upstream, "its sandbox had to change, so it restarts"));
  launch(member);
  changed();
}

Task<> Fleet::stop() {
  has_stopped_ = true;
  std::vector<Task<>> stops;
  for (const Handle& server : servers()) stops.push_back(stop_held(server, "the gate ends"));
  co_await all_of(std::move(stops));
}

void Fleet::close_brokers() {
  for (auto& [name, member] : members_) member.sandbox.reset();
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
  if (!is_ready(name)) co_await until_ready(name);
  is_ready(name);
  co_return find(name);
}

const Plan* Fleet::plan_of(const std::string& name) const {
  const ServerSandbox* sandbox = members_.at(name).sandbox.get();
  return sandbox == nullptr ? nullptr : &sandbox->plan();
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

std::vector<std::string> Fleet::notices() const {
  std::vector<std::string> found;
  for (const auto& [name, member] : members_) {
    if (member.upstream->state() != Upstream::State::down) continue;
    found.push_back(
        format("{}\nIt starts again when its settings ({}) change, or the gate restarts.",
               member.upstream->problem(), member.settings.declared_at));
  }
  return found;
}

std::vector<std::string> Fleet::take_network_failures(const std::string& server) {
  const auto found = members_.find(server);
  if (found == members_.end() || !found->second.sandbox) return {};
  return found->second.sandbox->take_network_failures();
}

std::optional<std::string> Fleet::fingerprint(const std::string& server) const {
  const auto member = members_.find(server);
  if (member == members_.end()) return std::nullopt;
  // A change that was announced but could not be fetched may be to any tool.
  return member->second.fingerprint + (member->second.upstream->knows_its_tools() ? "" : "?");
}

bool Fleet::is_ready(const std::string& server) {
  const auto found = members_.find(server);
  if (found == members_.end()) return true;
  Member& member = found->second;
  if (has_started(*member.upstream) && member.sandbox && !member.sandbox->is_current())
    restart(member);
  return !is_starting(*member.upstream) && wait_left_for(*member.upstream) == Duration();
}

Task<> Fleet::until_ready(std::string server) {
  Task<> starting =
      while_any([&](const Upstream& each) { return each.name() == server && is_starting(each); });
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
  if (found->second.sandbox) return found->second.sandbox->obstacle(effect);
  if (effect.kind != EffectKind::net) return std::nullopt;
  const auto lock = outer_lock();
  return lock ? NetworkState{.lock = lock}.refusal() : std::nullopt;
}

void Fleet::changed() {
  for (const auto& [name, member] : members_) {
    if (member.sandbox && member.upstream && member.upstream->has_greeted())
      member.sandbox->end_install();
  }
  ++change_count_;
  changes_.notify();
}

// A dead server keeps its names, so that a call to it is told why it fails.
std::vector<CatalogEntry> Fleet::entries(mcp::ListKind kind) const {
  std::vector<CatalogEntry> entries;
  for (const auto& [name, member] : members_) {
    const bool restarts = kind == mcp::ListKind::tools && is_starting(*member.upstream);
    for (const mcp::ListItem& item :
         restarts ? member.former_tools : member.upstream->items(kind)) {
      entries.push_back({.naming = {Identity(Source::mcp, name, item.key), member.settings.prefix},
                         .definition = item.json,
                         .is_available = member.upstream->state() != Upstream::State::down});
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

}  // namespace toolgate
