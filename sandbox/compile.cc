#include "sandbox/compile.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"
#include "sandbox/linux/layout.h"

namespace toolgate::sandbox {
namespace {

constexpr std::uint64_t default_processes = 4096;
constexpr std::uint64_t lockdown_memory = std::uint64_t{8} << 30U;

// A rule or a server's argument that would open home or more.
Result<> check_breadth(const PathRules& rules, Level level, std::vector<std::string>& windows) {
  const std::string& home = rules.policy().places().home;
  std::vector<std::pair<std::string, std::string>> roots;  // With where each comes from.
  for (const ListedRule& rule : rules.opening_rules()) {
    if (rule.loosens())
      roots.emplace_back(rule.is_default() ? "/" : rule.start, rule.origin.text());
  }
  for (const std::string& path : rules.own_paths()) roots.emplace_back(path, "an argument");
  std::set<std::string> reported;
  for (const auto& [root, origin] : roots) {
    if (!is_within(home, root)) continue;
    const auto [read, write] = rules.stance(root, FileKind::folder);
    const bool writes = write == Opening::open;
    if ((!writes && read != Opening::open) || !reported.insert(root).second) continue;
    const std::string what =
        format("{} opens all of {} for {}", origin, root, writes ? "writing" : "reading");
    if (level == Level::lockdown || (writes && level == Level::standard)) {
      return fail("{}, which the level {} refuses; name smaller folders, or choose the level {}",
                  what, level_names[level], writes ? "compat" : "standard");
    }
    windows.push_back(what);
  }
  return {};
}

Result<> check_lockdown(const PathRules& rules, const AccessMap& map) {
  const Policy& policy = rules.policy();
  for (const ListedRule& rule : policy.rules()) {
    if (rule.kind != EffectKind::net || rule.verdict != Verdict::allow || !rule.loosens()) continue;
    return fail(
        "{} allows a host, which the level lockdown refuses; remove it, or choose the level "
        "standard",
        rule.origin.text());
  }
  for (const auto& [path, region] : map.regions) {
    const auto holds = [&](const std::string& folder) { return is_within(path, folder); };
    if (region.access != Access::write || holds(policy.places().project) ||
        std::ranges::any_of(policy.places().git_folders, holds)) {
      continue;
    }
    return fail(
        "the policy opens {} for writing ({}), and the level lockdown writes only in the project; "
        "remove that, or choose the level standard",
        visible(path), rules.judge(EffectKind::write, path, region.kind).rule.text());
  }
  return {};
}

struct OutsideFiles {
  std::vector<std::string> existing;
  std::vector<std::pair<std::string, std::string>> missing;  // With the hook that names each.
};

// What runs outside the sandbox, with the symlinks that lead to it.
OutsideFiles files_run_outside(const Policy& policy, const PlanRequest& request,
                               const Filesystem& files) {
  OutsideFiles found{.existing = request.run_outside};
  if (!request.gate_program.empty()) found.existing.push_back(request.gate_program);
  Essentials way;
  for (const HookSettings& hook : policy.settings().hooks) {
    for (const std::string& path :
         files_run_by({hook.command, request.outer_environment, hook.cwd}, files)) {
      if (std::string resolved = way.follow(files, path); !resolved.empty()) {
        found.existing.push_back(std::move(resolved));
      } else {
        found.missing.emplace_back(resolve_path(files, path).path, hook.declared_at);
      }
    }
  }
  for (const auto& [link, target] : way.links) found.existing.push_back(link);
  return found;
}

// Without these `git add -A` dies on a mask, and `git stash -u` on what it cannot remove.
std::string git_excludes(const std::set<std::string>& closed, const std::string& project,
                         const Filesystem& files) {
  std::string text;
  for (const std::string& path : closed) {
    if (!is_within(path, project) || path.contains('\n')) continue;
    std::string repository = parent_path(path);
    while (is_within(repository, project) && repository != project &&
           files.kind_of(join_path(repository, ".git")) == FileKind::missing)
      repository = parent_path(repository);
    text += format("/{}\n", replace_all(escape_glob(relative_path(path, repository)), " ", "\\ "));
  }
  return text;
}

void add_git_excludes(Plan& plan, const std::string& project, const PlanRequest& request,
                      const Filesystem& files) {
  std::set<std::string> masked;
  for (const Mount& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::mask) masked.insert(mount.path);
  }
  plan.git_excludes =
      format("{}\n{}", request.user_git_excludes, git_excludes(masked, project, files));
  plan.git_excludes_of_protected = git_excludes(plan.guarded, project, files);
  plan.add_git_setting("core.excludesFile",
                       plan.tier() == Tier::full ? git_excludes_link : git_excludes_unmounted);
}

// Only the project has an overlay, and a linked worktree's git folders lie outside it.
void close_unstaged(AccessMap& map, const Places& places) {
  for (auto& [path, region] : map.regions) {
    const auto holds = [&](const std::string& folder) { return is_within(path, folder); };
    if (holds(places.project) || std::ranges::none_of(places.git_folders, holds)) continue;
    region.access = std::min(region.access, Access::read);
    region.around = std::min(region.around, Access::read);
  }
}

void add_file_access(Plan& plan, const LayoutRequest& from, const PlanRequest& request,
                     const Filesystem& files) {
  Layout layout = lay_out(from);
  plan.mounts = std::move(layout.mounts);
  Environment& environment = plan.command.environment;
  if (plan.tier() == Tier::full) {
    for (Mount& mount : plan.mounts) {
      if (mount.kind == Mount::Kind::scratch) mount.source = request.shared_temporary;
    }
    plan.landlock = landlock_behind(plan.mounts);
  } else {
    layout.home = request.private_home;
    layout.temporary = request.shared_temporary.empty() ? join_path(request.private_home, ".tmp")
                                                        : request.shared_temporary;
  }
  if (plan.tier() == Tier::landlock) {
    plan.landlock = landlock_alone(from.map, files);
    // A right on a file of its own would let a racing program pass the supervisor by.
    std::erase_if(plan.landlock, [&](const LandlockRule& rule) {
      return plan.is_supervised && rule.access == Access::write &&
             files.kind_of(rule.path) == FileKind::file && !files.is_special(rule.path);
    });
    plan.private_folders = {request.private_home};
    if (!request.shared_temporary.empty()) plan.private_folders.push_back(request.shared_temporary);
    for (const std::string& folder : plan.private_folders)
      plan.landlock.push_back({folder, Access::write});
  }
  if (plan.tier() == Tier::full || plan.is_supervised)
    add_git_excludes(plan, from.rules.policy().places().project, request, files);
  // A staged `git status` would rewrite the index, which would then clash with the user's own.
  if (plan.overlay) environment.try_emplace("GIT_OPTIONAL_LOCKS", "0");
  environment.try_emplace("HOME", layout.home);
  if (layout.temporary != "/tmp") environment.try_emplace("TMPDIR", layout.temporary);
}

// Where a server is told to keep something below home. It must not seem to succeed in the private
// one, unless it has done so before.
std::vector<std::string> data_paths_of(const PathRules& rules, const PlanRequest& request,
                                       const Filesystem& files) {
  if (rules.server() == nullptr) return {};
  std::vector<std::string> named(request.command.words.begin() + 1, request.command.words.end());
  for (const auto& [name, value] : request.command.environment) {
    if (!name.starts_with("XDG_") && !ascii_lower(name).contains("cache")) named.push_back(value);
  }
  const std::string& home = rules.policy().places().home;
  std::vector<std::string> paths;
  for (const std::string& word : named) {
    const std::string text = word.substr(word.starts_with('-') ? word.find('=') + 1 : 0);
    if ((!text.starts_with('/') && !text.starts_with("~/")) || text.contains(':')) continue;
    const std::string path = normal_path(absolute_path(text, "/", home));
    if (path == home || !is_within(path, home) || path.contains("cache")) continue;
    const std::string own = join_path(request.private_home, relative_path(path, home));
    if (files.kind_of(own) != FileKind::file &&
        files.list(own).value_or(std::vector<FolderEntry>()).empty())
      paths.push_back(path);
  }
  return paths;
}

// Programs find the broker by the proxy variables or, if they ignore those, by the resolver.
void add_network(Plan& plan, const PathRules& rules, const PlanRequest& request) {
  const Policy& policy = rules.policy();
  const std::string server = rules.server() == nullptr ? "" : rules.server()->name;
  Environment& environment = plan.command.environment;
  const std::string proxy = format("127.0.0.1:{}", proxy_port);
  using Setting = std::pair<std::string_view, std::string>;
  for (const auto& [name, value] :
       {Setting{"HTTP_PROXY", "http://" + proxy}, Setting{"HTTPS_PROXY", "http://" + proxy},
        Setting{"ALL_PROXY", "socks5h://" + proxy},
        Setting{"NO_PROXY", "localhost,127.0.0.1,::1"}}) {
    environment[std::string(name)] = environment[ascii_lower(name)] = value;
  }
  const std::vector<Credential>& credentials = policy.settings().sandbox.credentials;
  for (std::size_t i = 0; i < credentials.size(); ++i) {
    if (!credentials[i].url_env.empty() && credentials[i].is_for(server))
      environment[credentials[i].url_env] = format("http://127.0.0.1:{}", credential_port(i));
  }
  for (const auto& [name, value] : request.trust.variables) environment[name] = value;
  for (const auto& [path, text] : request.trust.files) {
    const bool is_own = is_within(path, own_folder);
    if (!is_own && plan.access_to(path) != Access::read) continue;
    plan.mounts.push_back({.kind = Mount::Kind::generated,
                           .path = path,
                           .source = text,
                           .is_folder = false,
                           .on_host = !is_own});
  }
  const std::string_view by_tcp = plan.has_lent_sockets() ? "options use-vc\n" : "";
  for (const auto& [path, text] :
       {Setting{"/etc/hosts",
                format("127.0.0.1 localhost\n::1 localhost\n127.0.0.1 {}\n", request.host_name)},
        Setting{"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"},
        Setting{"/etc/resolv.conf", format("nameserver 127.0.0.1\n{}", by_tcp)}}) {
    if (plan.access_to(std::string(path)) == Access::none) continue;
    plan.mounts.push_back({.kind = Mount::Kind::generated,
                           .path = std::string(path),
                           .source = text,
                           .is_folder = false,
                           .on_host = true});
  }
}

void add_gate_socket(Plan& plan, const PlanRequest& request) {
  std::string folder = parent_path(request.gate_socket);
  if (plan.tier() == Tier::full) {
    const std::string inside = join_path(own_folder, "gate");
    plan.mounts.push_back(
        {.kind = Mount::Kind::read_only, .path = inside, .source = std::exchange(folder, inside)});
  }
  plan.landlock.push_back({.path = folder, .access = Access::read, .reaches_sockets = true});
  Environment& environment = plan.command.environment;
  environment[std::string(gate_variable)] = join_path(folder, base_name(request.gate_socket));
  std::string& search_path = environment.try_emplace("PATH", default_search_path).first->second;
  search_path += ':' + folder;
  if (!plan.has_broker()) return;
  environment["GIT_SSH_COMMAND"] = join_path(folder, ssh_helper);
  environment["GIT_SSH_VARIANT"] = "ssh";
  if (plan.is_supervised) environment["GIT_SSL_CAINFO"] = join_path(folder, gits_authorities_name);
}

void report_windows(Plan& plan) {
  if (Guarantee& writes = plan.enforcement[Capability::fs_write];
      writes.status == Status::enforced && !plan.widened.empty()) {
    writes.status = Status::partial;
    writes.reason += "; a rule for a file, a wildcard or a missing path opens the folder around it";
  }
  if (plan.limits.empty()) {
    plan.enforcement[Capability::resources] = {Capability::resources, Status::unavailable,
                                               "[sandbox.limits] sets none"};
    plan.windows.emplace_back("there are no limits; [sandbox.limits] sets them");
  }
}

Result<> check_mount_count(const Plan& plan, const PathRules& rules, const PlanRequest& request) {
  if (plan.mounts.size() <= max_mounts) return {};
  for (const OpenedPath& opened : request.opened) {
    if (opened.around.empty() ||
        rules.stance(opened.around, FileKind::folder).write == Opening::open)
      continue;
    return fail(
        "changing {} takes keeping all else in its folder closed, which passes the limit of {} "
        "mounts; use the write or delete tool, or ask for the whole folder",
        visible(opened.path), max_mounts);
  }
  return fail(
      "the policy opens and closes {} separate paths, past the limit of {}; write rules for "
      "whole folders",
      plan.mounts.size(), max_mounts);
}

}  // namespace

Limits limits_of(const Policy& policy, Level level) {
  Limits limits = policy.settings().sandbox.limits;
  if (level != Level::compat) limits.try_emplace(Limit::processes, default_processes);
  if (level == Level::lockdown) limits.try_emplace(Limit::memory, lockdown_memory);
  return limits;
}

Result<Plan> compile_plan(const PathRules& rules, const PlanRequest& request, Survey& survey) {
  const Policy& policy = rules.policy();
  const Filesystem& files = survey.files();
  const Level level = request.tier.level;
  auto enforcement = choose_enforcement(request.machine, request.tier);
  TOOLGATE_CHECK(enforcement);
  if (request.overlay && enforcement->tier != Tier::full) {
    return fail("--stage needs the full tier: {}", (*enforcement)[Capability::rollback].reason);
  }
  Plan plan{.enforcement = std::move(*enforcement),
            .command = request.command,
            .limits = limits_of(policy, level),
            .overlay = request.overlay};
  // Only Landlock keeps one sandbox from reaching into another's mounts through /proc.
  plan.shares_processes =
      request.shares_processes && plan.tier() == Tier::full && plan.enforcement.landlock_abi > 0;
  plan.is_supervised =
      plan.enforcement.is_supervised() && (!request.only_essentials || plan.has_lent_sockets());
  TOOLGATE_CHECK(check_breadth(rules, level, plan.windows));
  plan.command.environment.merge(
      allowed_environment(request.outer_environment, policy.settings().sandbox.env));
  // Its check for a new version would ask for a host that the command has no use for.
  plan.command.environment.try_emplace("npm_config_update_notifier", "false");

  Essentials essentials = find_essentials(plan.command, request.programs, rules, files);
  plan.command.cwd = essentials.follow(files, request.command.cwd);
  if (plan.command.cwd.empty())
    return fail("the folder {} does not exist", visible(request.command.cwd));
  for (const std::string& word : plan.command.words) {
    if (word.starts_with('/') && rules.is_own(resolve_path(files, word).path))
      essentials.follow(files, word);
  }
  if (level == Level::lockdown) essentials.package.clear();
  if (!request.gate_socket.empty()) essentials.own_files.push_back(request.gate_program);
  for (const std::string& alias : request.gate_aliases) {
    if (resolve_path(files, alias).path == request.gate_program) essentials.follow(files, alias);
  }
  for (const std::string& path : request.own_files) {
    if (std::string resolved = essentials.follow(files, path); !resolved.empty())
      essentials.own_files.push_back(std::move(resolved));
  }
  const OutsideFiles outside = files_run_outside(policy, request, files);
  auto map = map_access({rules, essentials, outside.existing, request.widened, request.opened,
                         request.nearby, request.only_essentials, plan.is_supervised},
                        survey);
  TOOLGATE_CHECK(map);
  if (level == Level::lockdown) TOOLGATE_CHECK(check_lockdown(rules, *map));
  for (const auto& [path, hook] : outside.missing) {
    if (map->access_to(path) != Access::write) continue;
    return fail(
        "the hook at {} runs {}, which does not exist, so a sandbox could write it; create it "
        "first",
        hook, visible(path));
  }
  if (request.overlay) close_unstaged(*map, policy.places());

  plan.widened = map->widened;
  plan.guarded = map->guarded;
  plan.windows.insert(plan.windows.end(), map->windows.begin(), map->windows.end());
  add_file_access(plan,
                  {*map, rules, essentials, request.private_home, plan.command.cwd,
                   data_paths_of(rules, request, files)},
                  request, files);
  if (plan.has_broker()) add_network(plan, rules, request);
  if (!request.gate_socket.empty()) add_gate_socket(plan, request);
  TOOLGATE_CHECK(check_mount_count(plan, rules, request));
  report_windows(plan);
  return plan;
}

}  // namespace toolgate::sandbox
