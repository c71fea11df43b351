#include "sandbox/access/access_map.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/guards.h"
#include "ruleset/engine/path.h"

namespace toolgate::sandbox {
namespace {

enum class Need : std::uint8_t {
  none,
  unless_ruled_out,  // Readable despite a default, but not despite a rule.
  always,
};

// A path at which access may change.
struct Point {
  FileKind kind = FileKind::folder;
  Stance stance;
  Need need = Need::none;
  bool is_widened = false;
  bool takes_new_names = false;  // For one call. What is in it already gains nothing.
  bool runs_outside = false;     // No rule need name it, so only a fence holds it.
};

// What a point passes on to those below it.
struct Inherited {
  std::string path;
  Access access = Access::none;
  bool is_needed = false;
  bool is_widened = false;
  bool runs_outside = false;
};

bool is_closed_by_name(Opening opening) {
  return is_by_rule(opening) || opening == Opening::guarded;
}

bool any_holds(const auto& folders, const std::string& path) {
  return std::ranges::any_of(folders, [&](const auto& folder) { return is_within(path, folder); });
}

// They hold devices and the sockets of services, and no file that is saved by rename.
bool is_kernel_folder(const std::string& path) {
  return is_kernel_path(path) && !is_within(parent_path(path), "/dev/shm") &&
         !is_within(path, "/run/media") &&
         (!is_within(path, "/run") ||
          path_names(path).size() <= (is_within(path, "/run/user") ? 3 : 2));
}

// Each sandbox has these of its own.
bool is_own_device(const std::string& path) {
  return path == "/dev/shm" ||
         any_holds(std::array{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom",
                              "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/console", "/proc"},
                   path);
}

bool hides_by_wildcard(const ListedRule* rule) {
  return rule->has_wildcard && rule->kind == EffectKind::read;
}

class Mapper {
 public:
  Mapper(const AccessRequest& request, Survey& survey)
      : request_(request),
        rules_(request.rules),
        survey_(survey),
        files_(survey.files()),
        home_(request.rules.policy().places().home),
        has_floating_read_rule_(
            std::ranges::any_of(rules_.indexes(), &RuleIndex::has_floating_read_rule)) {}

  Result<AccessMap> map() {
    survey_.begin(rules_);
    if (!request_.only_essentials) add_policy_roots();
    add_essentials();
    for (const OpenedPath& opened : request_.opened) add_opened(opened);
    add_closures();
    TOOLGATE_CHECK(walk_roots());
    widen_around_files();
    TOOLGATE_CHECK(walk_roots());
    fence_in_widened_folders();
    guard_link_targets();
    for (const std::string& path : request_.read_only) keep_read_only(path);
    for (const OpenedPath& opened : request_.opened) apply_opened(opened);
    settle();
    return std::move(map_);
  }

 private:
  Point& point_at(const std::string& path) {
    const auto [place, is_new] = points_.try_emplace(path);
    Point& point = place->second;
    if (is_new) {
      point.kind = files_.kind_of(path);
      point.stance = rules_.stance(path, point.kind);
    }
    return point;
  }

  void keep_read_only(const std::string& path) {
    Point& point = point_at(path);
    point.stance.write = Opening::guarded;
    point.runs_outside = true;
  }

  std::string nearest_existing(std::string path) const {
    while (path != "/" && files_.kind_of(path) == FileKind::missing) path = parent_path(path);
    return path;
  }

  // Thousands of rules may lead to one folder.
  void depend_on(const std::string& folder) {
    if (depended_on_.insert(folder).second) survey_.depend_on(folder);
  }

  // The root of the filesystem stands for the folders in it.
  void add_root(const std::string& path, bool has_wildcard = false) {
    if (path == "/") {
      for (const auto& [name, kind] : files_.list("/").value_or(std::vector<FolderEntry>())) {
        if (!is_kernel_path("/" + name)) add_root("/" + name, has_wildcard);
      }
      return;
    }
    const Point& point = point_at(path);
    const bool may_write =
        point.is_widened || point.takes_new_names || point.stance.write == Opening::open;
    if (point.kind != FileKind::folder || (!may_write && !has_wildcard && !has_floating_read_rule_))
      return;
    // A floating pattern such as *.pem is not about the system's files.
    if (may_write || rules_.is_own(path) || !any_holds(request_.essentials.system, path))
      to_walk_.insert(path);
  }

  // The kernel opens writes by folder.
  void widen(const std::string& folder, const std::string& for_what) {
    const Opening write = rules_.stance(folder, FileKind::folder).write;
    if (write == Opening::open || is_closed_by_name(write)) return;
    if (is_within(home_, folder) || is_kernel_folder(folder)) {
      map_.windows.push_back(
          format("{} would open all of {}, so nothing can be created there", for_what, folder));
    } else if (map_.widened.insert(folder).second) {
      map_.windows.push_back(
          format("{} opens {} for writing, less what is closed in it", for_what, folder));
      point_at(folder).is_widened = true;
      add_root(folder);
    }
  }

  void add_policy_roots() {
    for (const std::string& folder : request_.widened) {
      if (files_.kind_of(folder) == FileKind::folder) widen(folder, "an earlier rule");
    }
    for (const std::string& path : rules_.own_paths()) add_root(path, true);
    for (const std::string& folder : request_.nearby) add_root(folder, true);
    for (const ListedRule& rule : rules_.opening_rules()) {
      const bool asks_per_call = rule.verdict == Verdict::ask && !rule.negated &&
                                 !rule.origin.is_built_in() && rules_.asks_per_call(rule.kind) &&
                                 rules_.is_own(rule.start);
      if (rule.is_default() && rule.loosens()) add_root("/");
      if (!rule.start.empty() && (rule.loosens() || asks_per_call)) add_grant(rule);
    }
  }

  void add_grant(const ListedRule& rule) {
    request_.essentials.follow(files_, rule.spelled_start);
    const std::string existing = nearest_existing(rule.start);
    const bool is_missing = existing != rule.start;
    if (is_missing) depend_on(existing);
    if (!is_missing) add_root(existing, rule.has_wildcard);
    if (rule.kind == EffectKind::write && !rule.negated && (is_missing || rule.has_wildcard) &&
        files_.kind_of(existing) == FileKind::folder) {
      widen(existing, format("\"{}\" at {}", rule.pattern, rule.origin.text()));
    }
  }

  void add_opened(const OpenedPath& opened) {
    const std::string& path = opened.path;
    if (is_kernel_path(path) || (opened.effect != EffectKind::read && is_within(home_, path)))
      return;
    const FileKind kind = files_.kind_of(path);
    const bool changes = opened.effect != EffectKind::read;
    if (kind != FileKind::missing && kind != FileKind::symlink) add_root(path, changes);
    if (changes && kind == FileKind::folder) to_walk_.insert(path);
    if (!opened.around.empty()) open_around(opened);
  }

  void open_around(const OpenedPath& opened) {
    const std::string& folder = opened.around;
    const Opening write = rules_.stance(folder, FileKind::folder).write;
    const bool is_lifted =
        opened.lifts_ask &&
        rules_.judge(EffectKind::write, folder, FileKind::folder).verdict == Verdict::ask;
    if (write == Opening::open || (is_closed_by_name(write) && !is_lifted) ||
        is_within(home_, folder) || point_at(folder).takes_new_names)
      return;
    const auto entries = files_.list(folder);
    if (!entries) return;
    point_at(folder).takes_new_names = true;
    add_root(folder);
    // A running command may have made the folders that lead to its path by now.
    std::set<std::string> ways;
    for (const OpenedPath& each : request_.opened) {
      if (each.around == folder)
        ways.insert(each.path.substr(0, each.path.find('/', folder.size() + 1)));
    }
    for (const auto& [name, kind] : *entries) {
      const std::string path = join_path(folder, name);
      if (path == opened.path || !ways.contains(path)) point_at(path);
    }
  }

  // What is closed below it for another reason than its own stays so.
  void apply_opened(const OpenedPath& opened) {
    const bool reads = opened.effect == EffectKind::read;
    if (is_kernel_path(opened.path) || (!reads && is_within(home_, opened.path))) return;
    const auto side = reads ? &Stance::read : &Stance::write;
    const Opening lifted = rules_.stance(opened.path, files_.kind_of(opened.path)).*side;
    if (is_closed_by_name(lifted) && !opened.lifts_ask) return;
    for (auto each = points_.lower_bound(opened.path);
         each != points_.end() && is_within(each->first, opened.path); ++each) {
      auto& [path, point] = *each;
      Opening& opening = point.stance.*side;
      if ((opening == lifted || opening == Opening::unspoken) &&
          rules_.judge(reads ? EffectKind::read : EffectKind::write, path, point.kind).verdict !=
              Verdict::deny) {
        opening = Opening::open;
      }
    }
  }

  void add_essentials() {
    const Essentials& essentials = request_.essentials;
    for (const std::string& path : essentials.system) point_at(path).need = Need::always;
    for (const std::string& path : essentials.system_secrets)
      point_at(path).stance.read = Opening::guarded;
    for (const std::string& path : essentials.toolchains) {
      Point& point = point_at(path);
      const auto names_it = [&](const ListedRule* rule) {
        return rule->kind == EffectKind::read && is_within(path, rule->start);
      };
      const bool is_up_to_rules =
          rules_.is_own(path) || std::ranges::any_of(closures_around(path), names_it);
      point.need = is_up_to_rules ? Need::unless_ruled_out : Need::always;
    }
    for (const std::string& path : essentials.devices) {
      for (Opening* side : {&point_at(path).stance.read, &point_at(path).stance.write}) {
        if (!is_closed_by_name(*side)) *side = Opening::open;
      }
    }
    if (!essentials.package.empty()) point_at(essentials.package);
    for (const std::string& path : essentials.own_files) {
      point_at(path).need = Need::unless_ruled_out;
      add_root(path);
    }
  }

  // Those that start at the path, or above it.
  std::vector<const ListedRule*> closures_around(std::string path) const {
    std::vector<const ListedRule*> found;
    for (;; path = parent_path(path)) {
      for (const RuleIndex* index : rules_.indexes()) {
        for (const auto& [start, rule] : index->closures_at(path)) found.push_back(rule);
      }
      if (path == "/") return found;
    }
  }

  // A pattern with a fixed start closes what it names also where nothing is walked.
  void add_closures() {
    std::vector<std::string> roots;
    roots.reserve(points_.size());
    for (const auto& [path, point] : points_) roots.push_back(path);
    for (const std::string& root : roots) {
      if (points_.at(root).need != Need::always &&
          std::ranges::any_of(closures_around(root), hides_by_wildcard))
        add_root(root, true);
      for (const RuleIndex* index : rules_.indexes()) close_from(root, *index);
    }
  }

  // It follows what exists, so that the rules on all else cost nothing.
  void close_from(const std::string& path, const RuleIndex& index) {
    const auto here = index.closures_at(path);
    const auto below = index.closures_below(path);
    if (here.empty() && below.empty()) return;
    if (files_.kind_of(path) == FileKind::missing) {
      depend_on(nearest_existing(path));
      return;
    }
    if (!here.empty()) {
      depend_on(parent_path(path));
      if (request_.essentials.follow(files_, parent_path(path)) == parent_path(path) &&
          point_at(path).kind == FileKind::folder &&
          std::ranges::any_of(here, hides_by_wildcard, &RuleIndex::Closure::second))
        to_walk_.insert(path);
    }
    for (const std::string& name : names_that_may_lead_to(below, path))
      close_from(join_path(path, name), index);
  }

  std::set<std::string> names_that_may_lead_to(std::span<const RuleIndex::Closure> closures,
                                               const std::string& folder) {
    constexpr std::size_t worth_a_listing = 256;
    std::set<std::string> names;
    if (const auto entries =
            closures.size() > worth_a_listing ? files_.list(folder) : std::nullopt) {
      depend_on(folder);
      for (const FolderEntry& entry : *entries) names.insert(entry.name);
      return names;
    }
    for (const auto& [start, rule] : closures) {
      const std::string_view rest = start.substr(folder == "/" ? 1 : folder.size() + 1);
      names.emplace(rest.substr(0, rest.find('/')));
    }
    names.erase("");
    return names;
  }

  Result<> walk_roots() {
    for (const std::string& root : std::exchange(to_walk_, {})) {
      if (any_holds(walked_, root) || points_.at(root).stance.read == Opening::guarded) continue;
      walked_.push_back(root);
      auto landmarks = survey_.walk(root, rules_);
      TOOLGATE_CHECK(landmarks);
      for (const auto& [path, kind, stance] : *landmarks) {
        Point& point = points_[path];
        point.kind = kind;
        point.stance = stance;
      }
    }
    return {};
  }

  // Editors and servers save a file by renaming another onto it, which takes its folder.
  void widen_around_files() {
    std::vector<std::string> files;
    for (const auto& [path, point] : points_) {
      if (point.kind == FileKind::file && point.stance.write == Opening::open &&
          !files_.is_special(path))
        files.push_back(path);
    }
    for (const std::string& file : files) {
      const std::string folder = parent_path(file);
      const bool is_open_already =
          rules_.stance(folder, FileKind::folder).write == Opening::unspoken &&
          any_holds(map_.widened, folder);
      if (!is_open_already) widen(folder, file);
    }
  }

  // Where a written default closes such a folder, all that is in it stays closed.
  void fence_in_widened_folders() {
    for (const std::string& folder : map_.widened) {
      if (points_.at(folder).stance.write != Opening::closed_by_default) continue;
      for (const auto& [name, kind] : files_.list(folder).value_or(std::vector<FolderEntry>()))
        point_at(join_path(folder, name));
    }
  }

  // A hook in .git/hooks is often a symlink to a script in the project.
  void guard_link_targets() {
    std::vector<std::string> links;
    for (const auto& [path, point] : points_) {
      if (point.stance.write != Opening::guarded || point.stance.read == Opening::guarded) continue;
      if (point.kind == FileKind::symlink) links.push_back(path);
      if (point.kind != FileKind::folder) continue;
      for (const auto& [name, kind] : files_.list(path).value_or(std::vector<FolderEntry>())) {
        if (kind == FileKind::symlink) links.push_back(join_path(path, name));
      }
    }
    for (const std::string& link : links) {
      const std::string target = Essentials().follow(files_, link);
      if (any_holds(walked_, target) && files_.kind_of(target) == FileKind::file)
        keep_read_only(target);
    }
  }

  void settle() {
    std::vector<Inherited> above{{.path = "/"}};
    for (const auto& [path, point] : points_) {
      while (!is_within(path, above.back().path)) above.pop_back();
      const Access around = above.back().access;
      const Inherited& own = above.emplace_back(inherit(path, point, above.back()));
      if (point.stance.write == Opening::guarded) map_.guarded.insert(path);
      const bool is_guarded =
          point.stance.write == Opening::guarded || point.stance.read == Opening::guarded;
      if (own.access == around || point.kind == FileKind::missing || is_own_device(path)) continue;
      const bool by_policy = own.access == Access::write || point.stance.read == Opening::open;
      map_.regions[path] = {point.kind, own.access, around, is_guarded, by_policy};
    }
  }

  // Many servers keep their data beside their code. A file alone would get a right of its own.
  bool may_server_ask_about(const std::string& path, const Point& point, Access around) const {
    return !is_within(home_, path) && !is_kernel_path(path) &&
           (point.kind == FileKind::folder || around == Access::write) &&
           (rules_.is_own(path) || is_within(path, request_.essentials.package));
  }

  bool is_left_to_supervisor(const std::string& path, const Point& point, Access around) const {
    const bool is_server = rules_.server() != nullptr;
    if (!request_.leaves_asks_open || (point.stance.write == Opening::unspoken && !is_server))
      return false;
    JudgedEffect write = rules_.judge(EffectKind::write, path, point.kind);
    ask_about_policy_text(write, rules_.policy().places());
    if (write.verdict != Verdict::ask) return false;
    // An ask opens nothing outside the project.
    const bool opens = is_server && write.is_by_default()
                           ? may_server_ask_about(path, point, around)
                           : !write.rule.is_built_in() && rules_.is_own(path);
    return opens || (around == Access::write && point.stance.read == Opening::open &&
                     point.stance.write != Opening::unspoken);
  }

  Inherited inherit(const std::string& path, const Point& point, const Inherited& parent) const {
    const auto [read, write] = point.stance;
    Inherited own{
        .path = path,
        .is_needed = parent.is_needed || point.need != Need::none,
        .is_widened = point.is_widened || (parent.is_widened && write <= Opening::unspoken),
        .runs_outside = point.runs_outside || parent.runs_outside};
    const bool can_write = write == Opening::open || point.takes_new_names ||
                           (own.is_widened && write != Opening::guarded) ||
                           (!own.runs_outside && is_left_to_supervisor(path, point, parent.access));
    // A folder that can be written but not read is of no use to any program.
    const bool can_read = read == Opening::open || (read == Opening::unspoken && can_write) ||
                          (own.is_needed && !is_closed_by_name(read)) ||
                          (point.need == Need::always && read != Opening::guarded);
    if (can_read) own.access = can_write ? Access::write : Access::read;
    return own;
  }

  const AccessRequest& request_;
  const PathRules& rules_;
  Survey& survey_;
  const Filesystem& files_;
  const std::string& home_;
  bool has_floating_read_rule_;
  std::set<std::string> depended_on_;
  std::map<std::string, Point, TreeOrder> points_;
  std::set<std::string, TreeOrder> to_walk_;
  std::vector<std::string> walked_;
  AccessMap map_;
};

}  // namespace

bool is_kernel_path(const std::string& path) {
  return any_holds(std::array{"/proc", "/sys", "/dev", "/run"}, path);
}

// A file that exists can be written in place, but only its folder lets it be made or replaced.
std::string folder_around(const OpenedPath& opened, const Filesystem& files) {
  if (opened.effect == EffectKind::read ||
      (opened.effect == EffectKind::write && files.kind_of(opened.path) == FileKind::folder))
    return "";
  std::string folder = parent_path(opened.path);
  while (folder != "/" && files.kind_of(folder) != FileKind::folder) folder = parent_path(folder);
  return folder;
}

bool TreeOrder::operator()(const std::string& a, const std::string& b) const {
  const auto rank = [](char letter) {
    return letter == '/' ? 0 : static_cast<unsigned char>(letter);
  };
  return std::ranges::lexicographical_compare(a, b, {}, rank, rank);
}

Access AccessMap::access_to(const std::string& path) const {
  for (std::string above = path; above != "/"; above = parent_path(above)) {
    if (const auto found = regions.find(above); found != regions.end()) return found->second.access;
  }
  return Access::none;
}

Result<AccessMap> map_access(const AccessRequest& request, Survey& survey) {
  return Mapper(request, survey).map();
}

}  // namespace toolgate::sandbox
