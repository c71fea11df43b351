#include "sandbox/access/essentials.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/launchers.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::sandbox {
namespace {

constexpr std::string_view system_folders[] = {"/usr",
                                               "/bin",
                                               "/sbin",
                                               "/lib",
                                               "/lib32",
                                               "/lib64",
                                               "/libx32",
                                               "/etc",
                                               "/opt",
                                               "/nix/store",
                                               "/sys/devices/system/cpu"};

// Those that only draw and compute. A card's own node would also give the screen's contents.
constexpr std::pair<const char*, std::string_view> gpu_devices[] = {
    {"/dev/dri", "renderD*"}, {"/dev", "nvidia*"}, {"/dev", "kfd"}, {"/dev", "dxg"}};
// Where their drivers look them up.
constexpr std::string_view gpu_folders[] = {"/sys/bus/pci",  "/sys/class/drm", "/sys/class/kfd",
                                            "/sys/dev/char", "/sys/devices",   "/sys/module"};

constexpr std::string_view system_secret_paths[] = {
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"};

// Version managers, whose shims and links lead all over their folder.
constexpr std::string_view manager_folders[] = {"/.nvm/",
                                                "/.pyenv/",
                                                "/.rbenv/",
                                                "/.asdf/",
                                                "/.volta/",
                                                "/.sdkman/",
                                                "/.linuxbrew/",
                                                "/.local/share/mise/",
                                                "/.local/share/fnm/",
                                                "/.local/share/uv/python/",
                                                "/node_modules/"};

// What the programs of a `bin` folder need from beside it.
constexpr std::string_view prefix_parts[] = {"lib",     "lib64", "libexec",
                                             "include", "share", "pyvenv.cfg"};
constexpr std::pair<std::string_view, std::string_view> companions[] = {
    {"/.cargo/bin", "../../.rustup"}, {"/.local/bin", "../lib"},  {"/.local/bin", "../share/uv"},
    {"/.local/bin", "../share/pipx"}, {"/.local/bin", "../pipx"},
};

constexpr std::string_view package_markers[] = {"package.json", "pyproject.toml", "setup.py"};

constexpr std::string_view certificate_variables[] = {"SSL_CERT_FILE",       "SSL_CERT_DIR",
                                                      "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
                                                      "CURL_CA_BUNDLE",      "GIT_SSL_CAINFO"};

constexpr std::string_view harmless_variables[] = {"PATH",
                                                   "USER",
                                                   "LOGNAME",
                                                   "SHELL",
                                                   "LANG",
                                                   "LANGUAGE",
                                                   "LC_*",
                                                   "TZ",
                                                   "TERM",
                                                   "COLORTERM",
                                                   "NO_COLOR",
                                                   "FORCE_COLOR",
                                                   "CI",
                                                   "EDITOR",
                                                   "VISUAL",
                                                   "PAGER",
                                                   "CC",
                                                   "CXX",
                                                   "GIT_AUTHOR_*",
                                                   "GIT_COMMITTER_*",
                                                   "GOROOT",
                                                   "JAVA_HOME",
                                                   "NVM_DIR",
                                                   "PYENV_ROOT",
                                                   "PYENV_VERSION",
                                                   "RUSTUP_HOME",
                                                   "VIRTUAL_ENV",
                                                   "npm_config_registry",
                                                   "NPM_CONFIG_REGISTRY",
                                                   "PIP_INDEX_URL",
                                                   "UV_DEFAULT_INDEX",
                                                   "UV_INDEX_URL"};

std::vector<std::string> search_path(const Command& command) {
  const auto path = command.environment.find("PATH");
  const std::string_view text =
      path == command.environment.end() ? default_search_path : path->second;
  std::vector<std::string> folders;
  for (const std::string_view folder : split(text, ':'))
    folders.push_back(join_path(command.cwd, folder));
  return folders;
}

class Finder {
 public:
  Finder(const PathRules& rules, const Filesystem& files)
      : rules_(rules), home_(rules.policy().places().home), files_(files) {}

  Essentials find(const Command& command, const std::set<std::string>& programs) {
    if (rules_.policy().settings().sandbox.gpu == true) add_gpu();
    for (const std::string_view folder : system_folders) add(found_.system, std::string(folder));
    for (const std::string_view path : system_secret_paths) {
      if (files_.kind_of(std::string(path)) != FileKind::missing)
        found_.system_secrets.emplace_back(path);
    }
    for (const std::string& folder : search_path(command)) add_toolchain(folder);
    for (const std::string_view name : certificate_variables) {
      const auto value = command.environment.find(name);
      if (value != command.environment.end() && value->second.starts_with('/'))
        add(found_.toolchains, value->second);
    }
    const std::vector<std::string> run = files_run_by(command, files_);
    for (const std::string& path : run) add_program(path);
    if (!run.empty() && rules_.server() != nullptr) found_.package = package_of(follow(run.back()));
    Command other{.environment = command.environment, .cwd = command.cwd};
    for (const std::string& name : programs) {
      if (name.contains('/')) continue;
      other.words = {name};
      for (const std::string& path : files_run_by(other, files_)) add_program(path);
    }
    return std::move(found_);
  }

 private:
  bool is_covered(const std::string& path) const {
    const auto covers = [&](const std::string& folder) { return is_within(path, folder); };
    return std::ranges::any_of(found_.system, covers) ||
           std::ranges::any_of(found_.toolchains, covers);
  }

  std::string follow(const std::string& path) {
    Essentials way;
    std::string resolved = way.follow(files_, path);
    const bool may_be_planted = std::ranges::any_of(way.links, [&](const auto& link) {
      return rules_.is_own(link.first) ||
             rules_.stance(link.first, FileKind::symlink).write == Opening::open;
    });
    const bool is_managed = std::ranges::any_of(
        manager_folders, [&](auto name) { return (resolved + '/').contains(name); });
    if (may_be_planted && !is_managed && !is_covered(resolved) && !rules_.is_own(resolved))
      return "";
    found_.links.merge(way.links);
    return resolved;
  }

  // Never home, nor what is above it.
  void add(std::vector<std::string>& list, const std::string& path) {
    const std::string resolved = follow(path);
    if (!resolved.empty() && !is_within(home_, resolved) && !is_covered(resolved))
      list.push_back(resolved);
  }

  bool add_manager_of(const std::string& path) {
    const std::string inside = path + '/';
    for (const std::string_view name : manager_folders) {
      const std::size_t at = inside.find(name);
      if (at == std::string::npos) continue;
      add(found_.toolchains, inside.substr(0, at + name.size() - 1));
      return true;
    }
    return false;
  }

  void add_toolchain(const std::string& spelled) {
    if (is_covered(spelled)) return;
    const std::string folder = follow(spelled);
    if (folder.empty() || is_covered(folder) || add_manager_of(folder)) return;
    add(found_.toolchains, folder);
    for (const auto& [ending, companion] : companions) {
      if (folder.ends_with(ending))
        add(found_.toolchains, normal_path(join_path(folder, companion)));
    }
    const std::string prefix = parent_path(folder);
    if (base_name(folder) != "bin" || base_name(prefix) == ".local" || prefix == home_) return;
    for (const std::string_view part : prefix_parts)
      add(found_.toolchains, join_path(prefix, part));
  }

  void add_gpu() {
    for (const std::string_view folder : gpu_folders) add(found_.system, std::string(folder));
    for (const auto& [folder, glob] : gpu_devices) {
      for (const FolderEntry& entry : files_.list(folder).value_or(std::vector<FolderEntry>())) {
        const std::string path = join_path(folder, entry.name);
        if (glob_matches(glob, entry.name) && files_.is_special(path))
          found_.devices.push_back(path);
      }
    }
  }

  // Empty if it is in none.
  std::string package_of(const std::string& path) const {
    if (path.empty()) return "";
    for (std::string folder = parent_path(path); !is_within(home_, folder);
         folder = parent_path(folder)) {
      const auto has = [&](std::string_view name) {
        return files_.kind_of(join_path(folder, name)) != FileKind::missing;
      };
      if (std::ranges::any_of(package_markers, has)) return folder;
    }
    return "";
  }

  void add_program(const std::string& spelled) {
    // A virtual environment's python is a link, and still needs the folder that it was found in.
    if (base_name(parent_path(spelled)) == "bin") add_toolchain(parent_path(spelled));
    add_manager_of(spelled);
    const std::string path = follow(spelled);
    if (path.empty() || is_covered(path) || add_manager_of(path)) return;
    if (base_name(parent_path(path)) == "bin") add_toolchain(parent_path(path));
    const std::string package = package_of(path);
    for (std::string folder = package; !folder.empty() && !is_within(home_, folder);
         folder = parent_path(folder))
      add(found_.toolchains, join_path(folder, "node_modules"));
    add(found_.own_files, package.empty() ? path : package);
  }

  const PathRules& rules_;
  const std::string& home_;
  const Filesystem& files_;
  Essentials found_;
};

// Notes each symlink that resolving looks at.
class LinkRecorder final : public Filesystem {
 public:
  LinkRecorder(const Filesystem& files, std::map<std::string, std::string>& links)
      : files_(files), links_(links) {}

  FileKind kind_of(const std::string& path) const override { return files_.kind_of(path); }
  std::optional<std::vector<FolderEntry>> list(const std::string& folder) const override {
    return files_.list(folder);
  }
  std::optional<std::string> link_target(const std::string& path) const override {
    auto target = files_.link_target(path);
    if (target) links_[path] = *target;
    return target;
  }

 private:
  const Filesystem& files_;
  std::map<std::string, std::string>& links_;
};

}  // namespace

std::string Essentials::follow(const Filesystem& files, const std::string& path) {
  ResolvedPath resolved = resolve_path(LinkRecorder(files, links), path);
  return resolved.certain && resolved.missing_names == 0 ? std::move(resolved.path) : "";
}

Essentials find_essentials(const Command& command, const std::set<std::string>& programs,
                           const PathRules& rules, const Filesystem& files) {
  return Finder(rules, files).find(command, programs);
}

std::vector<std::string> files_run_by(const Command& command, const Filesystem& files) {
  const auto is_file = [&](const std::string& path) {
    return resolve_path(files, path).kind == FileKind::file;
  };
  std::vector<std::string> paths;
  const std::size_t count = launching_words(command.words);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& word = command.words[i];
    // After -c or -e comes code, and a file that it names is not what runs.
    if (word == "-c" || word == "-e") break;
    if (word.starts_with('-') || word.contains('=')) continue;
    const std::string local = join_path(command.cwd, word);
    if (word.contains('/') ? i == 0 || !word.starts_with('@') : i > 0 && is_file(local)) {
      paths.push_back(local);
      continue;
    }
    for (const std::string& folder : search_path(command)) {
      if (!is_file(join_path(folder, word))) continue;
      paths.push_back(join_path(folder, word));
      break;
    }
  }
  return paths;
}

Environment allowed_environment(const Environment& outer, const std::vector<std::string>& extra) {
  Environment kept;
  for (const auto& [name, value] : outer) {
    const auto matches = [&](std::string_view glob) { return glob_matches(glob, name); };
    const bool has_password = value.contains("://") && value.contains('@');
    if ((!has_password && std::ranges::any_of(harmless_variables, matches)) ||
        std::ranges::any_of(certificate_variables, matches) ||
        std::ranges::any_of(
            extra, [&](const std::string& glob) { return check_glob(glob) && matches(glob); })) {
      kept.emplace(name, value);
    }
  }
  return kept;
}

}  // namespace toolgate::sandbox
