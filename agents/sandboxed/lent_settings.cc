#include "agents/sandboxed/lent_settings.h"

#include <unistd.h>

#include <algorithm>

#include "agents/adapter.h"
#include "base/os/disk.h"
#include "base/text.h"
#include "gate/confine/private_home.h"
#include "ruleset/engine/path.h"
#include "sandbox/linux/graft.h"

namespace toolgate::agents {
namespace {

using EntryUse = PresetEntry::Use;

std::string rule_closing(const sandbox::PathRules& rules, const std::string& path, FileKind kind) {
  const sandbox::Opening read = rules.stance(path, kind).read;
  if (!sandbox::is_by_rule(read) && read != sandbox::Opening::guarded) return "";
  return rules.judge(EffectKind::read, path, kind).rule.text();
}

}  // namespace

// A built-in rule is the one that is named, but the cause has every pattern that matched.
std::string written_rule_against(const sandbox::PathRules& rules, const std::string& path) {
  const JudgedEffect read = rules.judge(EffectKind::read, path, FileKind::file);
  for (const ListedRule& rule : rules.rules()) {
    if (rule.kind == EffectKind::read && rule.verdict == read.verdict &&
        !rule.origin.is_built_in() && !rule.negated && !rule.is_default() &&
        read.is_caused_by(rule.pattern))
      return rule.origin.text();
  }
  return "";
}

Result<LentSettings> LentSettings::read(Agent agent, const sandbox::PathRules& rules,
                                        const state::Workspace& workspace) {
  LentSettings settings;
  settings.agent_ = agent;
  settings.folder_ = client_of(agent).folder(workspace);
  for (const PresetEntry& entry : adapter_of(agent).preset.entries) {
    for (const std::string_view name : split(entry.names, ' ')) {
      TOOLGATE_CHECK(settings.lend(entry, name, rules, workspace));
      if (entry.adapt) settings.added_ += entry.adapt(settings.lent_.back().text, workspace);
    }
  }
  return settings;
}

Result<> LentSettings::lend(const PresetEntry& entry, std::string_view name,
                            const sandbox::PathRules& rules, const state::Workspace& workspace) {
  Lent& lent = lent_.emplace_back(&entry);
  lent.inside =
      name.starts_with("~/") ? name.substr(2) : join_path(adapter_of(agent_).preset.folder, name);
  lent.spelled =
      entry.locate ? entry.locate(workspace) : absolute_path(name, folder_, workspace.folders.home);
  const ResolvedPath found = resolve_path(disk(), lent.spelled);
  lent.resolved = found.path;
  if (entry.use == EntryUse::settings && name.contains(".json")) lent.text = "{}";
  if (!found.certain || found.missing_names > 0) return {};
  if (is_within(workspace.folders.home, found.path))
    return fail("{} leads to all of {}", visible(lent.spelled), visible(found.path));
  lent.closed_by = rule_closing(rules, lent.resolved, found.kind);
  if (lent.closed_by.empty()) lent.closed_by = rule_closing(rules, lent.spelled, found.kind);
  if (!lent.closed_by.empty()) return {};
  lent.kind = found.kind;
  if (found.kind == FileKind::folder) return {};
  auto text = read_file(lent.resolved, max_agent_settings_bytes);
  TOOLGATE_CHECK(text);
  lent.text = std::move(*text).value_or("");
  return {};
}

Result<std::vector<SettingsFile>> LentSettings::parsed() const {
  std::vector<SettingsFile> files;
  for (const Lent& lent : lent_) {
    const bool has_keys = lent.spelled.ends_with(".json") || lent.spelled.ends_with(".jsonc") ||
                          is_toml_file(lent.spelled);
    if (lent.entry->use != EntryUse::settings || !has_keys) continue;
    auto file = SettingsFile::parse(lent.spelled, lent.text);
    TOOLGATE_CHECK(file);
    files.push_back(std::move(*file));
  }
  return files;
}

std::vector<std::string> LentSettings::remarks() const {
  std::vector<std::string> found;
  for (const Lent& lent : lent_) {
    if (!lent.closed_by.empty()) {
      found.push_back(format("not {}, which {} closes", lent.spelled, lent.closed_by));
    } else if (lent.kind != FileKind::missing && !is_within(lent.resolved, folder_)) {
      found.push_back(lent.resolved);
    }
  }
  if (!added_.empty()) found.push_back(added_);
  return found;
}

std::vector<std::string> LentSettings::gates_named() const {
  constexpr std::string_view ending = "/toolgate";
  constexpr std::size_t longest = 4096;
  std::set<std::string> paths;
  for (const Lent& lent : lent_) {
    if (lent.entry->use != EntryUse::settings) continue;
    const std::string_view text = lent.text;
    for (std::size_t at = 0; (at = text.find(ending, at)) != std::string_view::npos;) {
      at += ending.size();
      const std::string_view before =
          text.substr(at - std::min(at, longest), std::min(at, longest));
      const std::string_view path = before.substr(before.find_last_of("'\"\n") + 1);
      if (path.starts_with('/')) paths.emplace(path);
    }
  }
  return {paths.begin(), paths.end()};
}

// A project may be the user's dotfiles, to which the settings lead.
void LentSettings::add_to(sandbox::PlanRequest& request) const {
  for (const Lent& lent : lent_) {
    if (lent.kind == FileKind::folder) request.opened.push_back({.path = lent.resolved});
    if (path_exists(lent.resolved)) request.run_outside.push_back(lent.resolved);
  }
  if (const auto folder = real_path(folder_)) request.run_outside.push_back(*folder);
}

Result<> LentSettings::add_to(sandbox::Plan& plan, const std::string& private_home) {
  const std::string home = plan.command.environment["HOME"];
  const std::string inside = join_path(home, adapter_of(agent_).preset.folder);
  for (Lent& lent : lent_) {
    if (plan.tier() != sandbox::Tier::seccomp &&
        plan.access_to(lent.resolved) == sandbox::Access::write) {
      return fail("the sandbox could write {}, which {} reads outside it; deny writing there",
                  visible(lent.resolved), agent_names[agent_]);
    }
    if (lent.entry->rehome) lent.entry->rehome(lent.text, folder_, inside);
  }
  if (plan.tier() == sandbox::Tier::full)
    return sandbox::graft_onto(plan, grafts(home, private_home), disk());
  plan.windows.emplace_back(
      "with no mounts, the agent can change its copy of its settings until the next run");
  return {};
}

// Each folder on the way is a mount too, so that none can be renamed.
std::vector<sandbox::Mount> LentSettings::grafts(const std::string& home,
                                                 const std::string& private_home) const {
  const AgentPreset& preset = adapter_of(agent_).preset;
  std::vector<sandbox::Mount> mounts;
  std::set<std::string> own{parent_path(preset.login)};
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = preset.folder.find('/', end + 1);
    own.emplace(preset.folder.substr(0, end));
  }
  mounts.reserve(own.size() + lent_.size());
  for (const std::string& name : own)
    mounts.push_back(
        {sandbox::Mount::Kind::home, join_path(home, name), join_path(private_home, name)});
  for (const Lent& lent : lent_) {
    const EntryUse use = lent.entry->use;
    const std::string path = join_path(home, lent.inside);
    if (use == EntryUse::mixed || (use == EntryUse::optional && lent.kind == FileKind::missing))
      continue;
    if (lent.kind == FileKind::folder) {
      mounts.push_back({sandbox::Mount::Kind::read_only, path, lent.resolved});
    } else if (use == EntryUse::folder) {
      mounts.push_back({sandbox::Mount::Kind::empty, path});
    } else {
      mounts.push_back({sandbox::Mount::Kind::generated, path, lent.text, false});
    }
  }
  return mounts;
}

Result<> LentSettings::furnish(const sandbox::Plan& plan, const std::string& private_home) const {
  for (const Lent& lent : lent_) {
    const auto place = gate::HomeEntry::reach(private_home, lent.inside);
    TOOLGATE_CHECK(place);
    const EntryUse use = lent.entry->use;
    // Removing a mount's place would take it from a run that is going on.
    if (plan.tier() == sandbox::Tier::full && use != EntryUse::mixed) continue;
    if (lent.kind == FileKind::file || use == EntryUse::settings) {
      if (write_file(place->path(), lent.text)) continue;
    } else if (lent.kind == FileKind::folder) {
      place->remove();
      if (symlink(lent.resolved.c_str(), place->path().c_str()) == 0) continue;
    } else {
      if (use != EntryUse::optional) place->remove();
      continue;
    }
    return fail("an earlier run left something in the place of {}; remove it",
                visible(join_path(private_home, lent.inside)));
  }
  return {};
}

}  // namespace toolgate::agents
