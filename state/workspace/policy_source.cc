#include "state/workspace/policy_source.h"

#include <algorithm>

#include "base/os/files.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate::state {

PolicyLocation project_file_in(const std::string& folder, const Project& project,
                               std::string_view file) {
  const std::string path = join_path(folder, file);
  const std::string name = relative_path(path, project.root);
  const bool has_twin = !project.main_worktree.empty() && name != path;
  return {.path = path,
          .fallback_path = has_twin ? join_path(project.main_worktree, name) : "",
          .name = name,
          .anchor = folder,
          .needs_trust = true};
}

namespace {

std::vector<PolicyLocation> own_locations(const Workspace& workspace) {
  const Project& project = workspace.project;
  const auto standing = [&](LayerKind kind, const std::string& path) {
    return PolicyLocation{.kind = kind,
                          .path = path,
                          .name = relative_path(path, project.root),
                          .anchor = project.root,
                          .required = kind == LayerKind::project};
  };
  std::vector locations{
      standing(LayerKind::managed, "/etc/toolgate/policy.toml"),
      standing(LayerKind::user, join_path(workspace.folders.config, "policy.toml")),
      standing(LayerKind::user, workspace.folders.secrets_policy())};
  locations.back().role = PolicyLocation::Role::secrets;
  if (!workspace.options.policy.empty()) {
    locations.push_back(standing(LayerKind::project, workspace.options.policy));
    return locations;
  }
  // Or `git init` in a subfolder would take that out from under the policy.
  if (!project.enclosing.empty()) {
    const std::string path = join_path(project.enclosing, policy_file_name);
    locations.push_back(
        {.path = path, .name = path, .anchor = project.enclosing, .only_tightens = true});
  }
  const auto first_project_file = std::ssize(locations);
  for (std::string folder = project.working_folder; is_within(folder, project.root);
       folder = parent_path(folder)) {
    locations.push_back(project_file_in(folder, project));
  }
  std::reverse(locations.begin() + first_project_file, locations.end());
  if (project.root.empty()) return locations;
  locations.push_back(project_file_in(project.root, project, local_policy_name));
  locations.back().role = PolicyLocation::Role::local;
  return locations;
}

}  // namespace

std::vector<PolicyLocation> policy_locations(const Workspace& workspace) {
  std::vector<PolicyLocation> locations = own_locations(workspace);
  if (workspace.options.carried != nullptr)
    std::ranges::move(workspace.options.carried(workspace), std::back_inserter(locations));
  return locations;
}

bool PolicySource::refresh(const TrustedCopies& copies) {
  auto read = read_file(location_.path, max_policy_bytes);
  if (read && !*read && !location_.fallback_path.empty()) {
    read = read_file(location_.fallback_path, max_policy_bytes);
  }
  if (read && !*read && location_.required)
    read = fail("{}: there is no such file", location_.path);
  const std::string read_problem = read ? "" : read.error().message;
  std::optional<std::string> text = std::move(read).value_or(std::nullopt);
  std::optional<std::string> trusted_text;
  if (const auto own = copies.find(location_.name); location_.needs_trust && own != copies.end())
    trusted_text = std::ranges::count(own->second, text) > 0 ? text : own->second.front();
  if (text == disk_text_ && trusted_text == trusted_text_ && read_problem == read_problem_) {
    return false;
  }

  if (trusted_text != trusted_text_) {
    trusted_text_ = trusted_text;
    trusted_ = trusted_text ? parse_policy(location_.name, *trusted_text) : nullptr;
    last_good_ = nullptr;
  }
  disk_text_ = std::move(text);
  problem_ = read_problem_ = read_problem;
  if (disk_text_) {
    auto parsed =
        disk_text_ == trusted_text_ ? trusted_ : location_.parse(location_.name, *disk_text_);
    if (parsed) {
      last_good_ = std::move(*parsed);
    } else {
      problem_ = parsed.error().message;
    }
  }
  return true;
}

Result<std::optional<Layer>> PolicySource::layer() const {
  if (!trusted_) return fail("in the trusted copy: {}", trusted_.error().message);
  Layer layer{.kind = location_.kind,
              .anchor = location_.anchor,
              .trusted = last_good_,
              .yields = location_.role == PolicyLocation::Role::secrets};
  if (location_.needs_trust) {
    layer.trusted = *trusted_;
    if (last_good_ != *trusted_) layer.untrusted = last_good_;
  }
  if (location_.only_tightens) std::swap(layer.trusted, layer.untrusted);
  if (layer.trusted || layer.untrusted) return layer;
  if (problem_.empty() || location_.may_be_broken) return std::nullopt;
  return fail("{}", problem_);
}

std::string PolicySource::notice() const {
  const std::string& name = location_.name;
  if (location_.role == PolicyLocation::Role::carried)
    return problem_.empty() ? "" : problem_ + "\nThe gate cannot carry that file's rules over.";
  if (!problem_.empty()) {
    return format("{}\nThe last good version of {} stays in force until that is fixed.", problem_,
                  name);
  }
  if (!disk_text_ && trusted_text_) {
    return format(
        "{} is missing, so its trusted copy stays in force. Restore it, or run `toolgate trust` "
        "to drop it.",
        name);
  }
  if (!disk_text_ && last_good_) {
    return format("{} is missing. Its last version stays in force until the gate restarts.", name);
  }
  if (!awaits_trust() && last_good_ && last_good_->audit_bytes &&
      location_.kind == LayerKind::project) {
    return format(
        "audit.size in {} is ignored, since all projects share the trail. Move it to your own "
        "policy.",
        name);
  }
  if (!awaits_trust()) return "";
  if (trusted_text_) {
    return format(
        "{} has changed since it was trusted, so the changes can only tighten it. `toolgate trust "
        "--dry-run` shows them, and `toolgate trust` puts them in force.",
        name);
  }
  return format(
      "{} is untrusted, so it can only tighten: its servers, hooks and allow rules are ignored. "
      "Review it and run `toolgate trust`.",
      name);
}

}  // namespace toolgate::state
