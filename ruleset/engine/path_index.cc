#include "ruleset/engine/path_index.h"

#include <algorithm>
#include <span>

#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

bool is_path_rule(const Rule& rule) {
  return is_path(rule.list->written->kinds.front());
}

bool reaches(const Rule& rule, bool whole, FileKind kind) {
  if (rule.pattern->reach == PathReach::entry) return whole;
  if (rule.pattern->reach == PathReach::tree || !whole) return true;
  // What does not exist yet may become a folder.
  return rule.loosens() ? kind == FileKind::folder : kind != FileKind::file;
}

std::size_t depth_of(std::string_view folder) {
  return folder == "/" ? 0 : static_cast<std::size_t>(std::ranges::count(folder, '/'));
}

// As in .gitignore: the root has nothing by its first name, so it can only be meant for the
// project.
bool starts_at_project(const Rule& rule, const Filesystem& files) {
  const std::vector<Step>& steps = rule.pattern->steps;
  if (rule.pattern->start != PathStart::root || rule.grants() || rule.list->anchor.empty() ||
      rule.list->trust == Trust::built_in || steps.empty() || rule.pattern->text.starts_with("//"))
    return false;
  const auto& [kind, text] = steps.front();
  if (kind == Step::Kind::name) return files.kind_of("/" + text) == FileKind::missing;
  return kind == Step::Kind::glob &&
         std::ranges::none_of(files.list("/").value_or(std::vector<FolderEntry>()),
                              [&](const FolderEntry& entry) {
                                return glob_matches(steps.front().text, entry.name);
                              });
}

}  // namespace

PathIndex::PathIndex(const RulePool& pool, const Places& places, const Filesystem& files)
    : pool_(pool), places_(places), starts_(pool.rules().size()) {
  const std::span<const Rule> rules = pool.rules();
  for (RuleId first = 0; first < rules.size();) {
    const auto end = static_cast<RuleId>(first + rules[first].list->written->patterns.size());
    Detours detours;
    for (const bool negated : {false, true}) {
      for (RuleId id = first; id < end && is_path_rule(rules[id]); ++id) {
        const Rule& rule = rules[id];
        if (rule.pattern->negated != negated) continue;
        if (starts_at_project(rule, files)) {
          place(id, rule.list->anchor, files, detours);
          project_starts_[id] = std::exchange(starts_[id], {});
        }
        place(id, start_folder(rule), files, detours);
      }
    }
    first = end;
  }
}

const PathIndex::Start* PathIndex::project_start_of(RuleId id) const {
  const auto found = project_starts_.find(id);
  return found == project_starts_.end() ? nullptr : &found->second;
}

std::string_view PathIndex::start_folder(const Rule& rule) const {
  if (rule.pattern->start == PathStart::root) return "/";
  if (rule.pattern->start == PathStart::home) return places_.home;
  if (!rule.list->anchor.empty() || rule.grants()) return rule.list->anchor;
  return places_.working_folder;  // Outside any project a deny still has to start somewhere.
}

void PathIndex::place(RuleId id, std::string_view start, const Filesystem& files,
                      Detours& detours) {
  const Rule& rule = pool_[id];
  std::span<const Step> steps = rule.pattern->steps;
  if (rule.pattern->start == PathStart::floating) {
    const std::string anchor(start);
    starts_[id] = {anchor, anchor, true};
    PatternIndex& index = floating_[rule.list->anchor];
    index.attach(index.extend(PatternIndex::root, steps), id);
    return;
  }
  if (start.empty()) return;

  std::string fixed;
  for (; !steps.empty() && steps.front().kind == Step::Kind::name; steps = steps.subspan(1)) {
    fixed.append(steps.front().text).push_back('/');
  }
  const auto place_at = [&](std::string_view folder) {
    PatternIndex::NodeId node = PatternIndex::root;
    for (const auto name : path_names(folder)) node = fixed_.extend(node, Step::Kind::name, name);
    fixed_.attach(fixed_.extend(node, steps), id);
  };

  const std::string spelled = normal_path(join_path(start, fixed));
  if (rule.grants()) {
    const ResolvedPath resolved = resolve_path(files, fixed, start);
    const std::string_view bound = is_within(start, places_.project) ? places_.project : start;
    const bool escapes =
        rule.pattern->start == PathStart::anchor && !is_within(resolved.path, bound);
    if (!resolved.certain || escapes) return;
    place_at(resolved.path);
    starts_[id] = {spelled, resolved.path, !steps.empty()};
    return;
  }

  place_at(spelled);
  starts_[id] = {spelled, spelled, !steps.empty()};
  if (!rule.loosens()) {
    const ResolvedPath resolved = resolve_path(files, fixed, start);
    if (resolved.path == spelled) return;
    place_at(resolved.path);
    starts_[id].resolved = resolved.path;
    detours.emplace(spelled, resolved.path);
    return;
  }
  // An exception follows only the symlinks that its list's own patterns follow. Otherwise a link
  // at the excepted path would lift the deny from wherever it points.
  for (std::string_view above = spelled; !above.empty();
       above = above.substr(0, above.rfind('/'))) {
    if (const auto detour = detours.find(above); detour != detours.end()) {
      place_at(detour->second + spelled.substr(above.size()));
    }
  }
}

std::vector<RuleId> PathIndex::match(std::string_view path, FileKind kind) const {
  const std::vector<std::string_view> names = path_names(path);
  std::vector<RuleId> matches;
  std::vector<PatternIndex::Hit> hits;
  const auto search = [&](const PatternIndex& index, std::size_t skipped, bool may_grant) {
    hits.clear();
    index.match(std::span(names).subspan(skipped), hits);
    for (const auto [id, whole] : hits) {
      const Rule& rule = pool_[id];
      if (reaches(rule, whole, kind) && (may_grant || !rule.grants())) matches.push_back(id);
    }
  };

  search(fixed_, 0, true);
  for (const auto& [anchor, index] : floating_) {
    // The names that lead to the anchor, or else to the project, are not there to be matched.
    if (is_within(path, anchor)) {
      search(index, depth_of(anchor), true);
    } else {
      search(index, is_within(path, places_.project) ? depth_of(places_.project) : 0, false);
    }
  }
  return matches;
}

}  // namespace toolgate::inline ruleset
