#include "state/workspace/live_policy.h"

#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::state {
namespace {

std::vector<PolicySource> unread_sources(const Workspace& workspace) {
  std::vector<PolicySource> sources;
  for (PolicyLocation& location : policy_locations(workspace))
    sources.emplace_back(std::move(location));
  return sources;
}

// Whether any of them changed.
bool refresh_sources(std::vector<PolicySource>& sources, const TrustedCopies& copies) {
  bool changed = false;
  for (PolicySource& source : sources) changed |= source.refresh(copies);
  return changed;
}

}  // namespace

Result<TrustedCopies> trusted_copies(const Workspace& workspace, const TrustStore& store) {
  if (!workspace.options.policy.empty() || workspace.project.root.empty()) return {};
  return store.trusted_copies(workspace.project.key, workspace.project.root);
}

Result<> add_flags_layer(PolicyInputs& inputs) {
  if (!inputs.wrapped || inputs.wrapped->policy.empty()) return {};
  auto flags = parse_policy("the command line", inputs.wrapped->policy);
  TOOLGATE_CHECK(flags);
  inputs.layers.push_back({.anchor = inputs.places.project, .trusted = std::move(*flags)});
  return {};
}

Result<std::vector<PolicySource>> read_policy_sources(const Workspace& workspace) {
  const auto copies = trusted_copies(workspace, workspace.store);
  TOOLGATE_CHECK(copies);
  std::vector<PolicySource> sources = unread_sources(workspace);
  refresh_sources(sources, *copies);
  return sources;
}

Result<std::unique_ptr<LivePolicy>> LivePolicy::load(WorkspaceOptions options,
                                                     IfDamaged if_damaged) {
  auto workspace = open_workspace(std::move(options), if_damaged);
  TOOLGATE_CHECK(workspace);
  std::vector<PolicySource> sources = unread_sources(*workspace);
  auto live = std::make_unique<LivePolicy>(std::move(*workspace), std::move(sources));
  const auto copies = trusted_copies(live->workspace_, live->workspace_.store);
  TOOLGATE_CHECK(copies);
  live->refresh(*copies);
  TOOLGATE_CHECK(live->compile());
  return live;
}

LivePolicy::LivePolicy(Workspace workspace, std::vector<PolicySource> sources)
    : workspace_(std::move(workspace)),
      sources_(std::move(sources)),
      packages_(std::make_shared<PackageSources>(workspace_.project, workspace_.folders.home)) {}

std::vector<std::string> LivePolicy::notices() const {
  std::vector<std::string> found;
  for (const PolicySource& source : sources_) {
    if (std::string notice = source.notice(); !notice.empty()) found.push_back(std::move(notice));
  }
  std::ranges::move(packages_->problems(), std::back_inserter(found));
  if (const std::string missed = missed_project(); !missed.empty()) {
    found.push_back(
        format("the policy of {} can only tighten, since the gate was not started in that "
               "project. To use it, add `--project {}`.",
               visible(missed), visible(shell_words({missed}))));
  }
  if (!reload_problem_.empty()) {
    found.push_back(reload_problem_ + "\nThe last good policy stays in force until that is fixed.");
  }
  return found;
}

// Desktop agents start their servers in / or home, and name the project only as an argument.
std::string LivePolicy::missed_project() const {
  const WorkspaceOptions& options = workspace_.options;
  if (!options.policy.empty()) return "";
  if (workspace_.project.root.empty() && options.wrapped) {
    for (const std::string& path : policy_->settings().servers.front().named_paths) {
      if (path_exists(join_path(path, policy_file_name))) return path;
    }
  }
  return workspace_.project.enclosing;
}

std::vector<std::string> LivePolicy::file_paths() const {
  std::vector<std::string> paths;
  for (const PolicySource& source : sources_) {
    const PolicyLocation& location = source.location();
    if (location.role == PolicyLocation::Role::carried) continue;
    paths.push_back(location.path);
    if (!location.fallback_path.empty()) paths.push_back(location.fallback_path);
  }
  return paths;
}

Result<> LivePolicy::compile() {
  PolicyInputs inputs{.places = workspace_.places(),
                      .agent = workspace_.options.agent,
                      .wrapped = workspace_.options.wrapped,
                      .person = workspace_.options.person};
  inputs.places.policy_files = file_paths();
  inputs.places.git = git_.places();
  if (workspace_.options.policy.empty())
    inputs.find_package = std::bind_front(&PackageSources::find, packages_);
  for (const PolicySource& source : sources_) {
    auto layer = source.layer();
    TOOLGATE_CHECK(layer);
    if (auto& present = *layer) inputs.layers.push_back(std::move(*present));
  }
  TOOLGATE_CHECK(add_flags_layer(inputs));
  auto compiled = Policy::compile(inputs, disk());
  TOOLGATE_CHECK(compiled);
  policy_ = std::move(*compiled);
  inputs_ = std::move(inputs);
  by_tables_.clear();
  return {};
}

// With no --policy, a package's file may have tables for anybody.
std::shared_ptr<const Policy> LivePolicy::loaded_for(const Person& person) {
  const Settings& settings = policy_->settings();
  const bool knows_tables = !inputs_.find_package;
  Person told{.name = !knows_tables || settings.users.contains(person.name) ? person.name : ""};
  std::ranges::copy_if(person.groups, std::back_inserter(told.groups), [&](const auto& group) {
    return !knows_tables || settings.groups.contains(group);
  });
  std::vector<std::string> tables = told.groups;
  tables.push_back(told.name);
  std::shared_ptr<const Policy>& policy = by_tables_[tables];
  if (policy) return policy;
  PolicyInputs inputs = inputs_;
  inputs.person = std::move(told);
  // Nothing that can fail depends on the person.
  return policy = Policy::compile(std::move(inputs), disk()).value();
}

// Whether any file changed.
bool LivePolicy::refresh(TrustedCopies copies) {
  copies_ = std::move(copies);
  bool changed = refresh_sources(sources_, copies_);
  changed |= git_.refresh();
  return packages_->refresh(copies_) || changed;
}

std::vector<std::string> LivePolicy::watched_paths() const {
  std::vector<std::string> watched = file_paths();
  for (const PolicySource& source : sources_) {
    if (source.location().role == PolicyLocation::Role::carried)
      watched.push_back(source.location().path);
  }
  std::ranges::move(packages_->paths(), std::back_inserter(watched));
  std::ranges::copy(git_.files(), std::back_inserter(watched));
  watched.push_back(workspace_.store.commit_marker());
  return watched;
}

bool LivePolicy::has_other_worktrees() const {
  return policy_->places().worktrees !=
         other_worktrees(workspace_.project, workspace_.folders.home);
}

void LivePolicy::reload(TrustedCopies copies) {
  if (!refresh(std::move(copies)) && reload_problem_.empty() && !has_other_worktrees()) return;
  const Result<> compiled = compile();
  reload_problem_ = compiled ? "" : compiled.error().message;
}

}  // namespace toolgate::state
