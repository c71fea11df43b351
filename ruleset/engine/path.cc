#include "ruleset/engine/path.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace toolgate::inline ruleset {
namespace {

constexpr int max_symlinks = 40;  // The kernel's own limit.

// Empty after the last name.
std::string_view take_name(std::string_view& path) {
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), name.size() + 1));
    if (!name.empty() && name != ".") return name;
  }
  return {};
}

void push_name(std::string& path, std::string_view name) {
  if (!path.ends_with('/')) path += '/';
  path += name;
}

void pop_name(std::string& path) {
  path.resize(std::max<std::size_t>(path.rfind('/'), 1));
}

class Resolver {
 public:
  Resolver(const Filesystem& files, std::string_view start)
      : files_(files), at_{.path = std::string(start)} {}

  void walk(std::string_view path) {
    for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
      if (name == "..") {
        climb();
      } else {
        enter(name);
      }
    }
  }

  ResolvedPath take() { return std::move(at_); }

 private:
  void climb() {
    pop_name(at_.path);
    at_.link.clear();
    if (at_.missing_names > 0) --at_.missing_names;
    at_.kind = at_.missing_names > 0 ? FileKind::missing : FileKind::folder;
  }

  void enter(std::string_view name) {
    push_name(at_.path, name);
    at_.link.clear();
    at_.kind = at_.kind == FileKind::folder ? files_.kind_of(at_.path) : FileKind::missing;
    if (at_.kind == FileKind::symlink) {
      follow();
    } else if (at_.kind == FileKind::missing || at_.kind == FileKind::unknown) {
      at_.certain = at_.certain && at_.kind == FileKind::missing;
      ++at_.missing_names;
    }
  }

  void follow() {
    const auto target = ++followed_ > max_symlinks ? std::nullopt : files_.link_target(at_.path);
    // A link such as /proc/self leads elsewhere for the process that will open it.
    if (!target || is_within(at_.path, "/proc")) at_.certain = false;
    if (!target) return;
    std::string link = at_.path;
    climb();
    if (target->starts_with('/')) at_.path = "/";
    walk(*target);
    at_.link = std::move(link);
  }

  const Filesystem& files_;
  ResolvedPath at_;
  int followed_ = 0;
};

// K, ; and ` are the only ASCII characters that another character normalises to.
bool has_other_forms(std::string_view name) {
  return !is_ascii(name) || name.find_first_of("K;`") != std::string_view::npos;
}

// Decomposing a name keeps its leading and its trailing ASCII, so two forms of one name can first
// differ, from either end, only at a byte that is not ASCII.
bool may_be_equivalent(std::string_view a, std::string_view b) {
  const auto compatible = [](auto from_a, const auto& end_a, auto from_b, const auto& end_b) {
    for (; from_a != end_a && from_b != end_b; ++from_a, ++from_b) {
      if (!is_ascii_byte(*from_a) || !is_ascii_byte(*from_b)) return true;
      if (*from_a != *from_b) return false;
    }
    return false;
  };
  return has_other_forms(b) && compatible(a.begin(), a.end(), b.begin(), b.end()) &&
         compatible(a.rbegin(), a.rend(), b.rbegin(), b.rend());
}

}  // namespace

std::vector<std::string_view> path_names(std::string_view path) {
  std::vector<std::string_view> names;
  names.reserve(8);
  for (auto name = take_name(path); !name.empty(); name = take_name(path)) names.push_back(name);
  return names;
}

bool climbs(std::string_view path) {
  for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
    if (name == "..") return true;
  }
  return false;
}

std::string absolute_path(std::string_view path, std::string_view folder, std::string_view home) {
  if (path.starts_with('/')) return std::string(path);
  if (path == "~" || path.starts_with("~/")) return std::string(home).append(path.substr(1));
  return join_path(folder, path);
}

std::string normal_path(std::string_view path) {
  std::string normal = "/";
  normal.reserve(path.size());
  for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
    if (name == "..") {
      pop_name(normal);
    } else {
      push_name(normal, name);
    }
  }
  return normal;
}

ResolvedPath resolve_path(const Filesystem& files, std::string_view path, std::string_view start) {
  Resolver resolver(files, start);
  resolver.walk(path);
  return resolver.take();
}

std::vector<std::string> look_alike_paths(const Filesystem& files, const ResolvedPath& missing) {
  std::string folder = missing.path;
  for (std::size_t left = missing.missing_names; left > 0; --left) pop_name(folder);
  std::string_view rest = std::string_view(missing.path).substr(folder.size());
  const std::string_view name = take_name(rest);

  std::vector<std::string> paths;
  const auto entries = has_other_forms(name) ? files.list(folder) : std::nullopt;
  if (!entries) return paths;
  for (const FolderEntry& entry : *entries) {
    if (may_be_equivalent(name, entry.name)) {
      paths.push_back(join_path(join_path(folder, entry.name), rest));
    }
  }
  return paths;
}

}  // namespace toolgate::inline ruleset
