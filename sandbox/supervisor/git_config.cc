#include "sandbox/supervisor/git_config.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/os/git.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/git_commands.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::sandbox {
namespace {

// What git's own commands and gh keep, besides the preferences that a line may set too.
constexpr std::string_view bookkeeping_keys[] = {
    "branch.*.gh-merge-base", "branch.*.merge",
    "core.logallrefupdates",  "core.repositoryformatversion",
    "core.sparsecheckout",    "core.sparsecheckoutcone",
    "core.untrackedcache",    "extensions.worktreeconfig",
    "fetch.prunetags",        "http.postbuffer",
    "index.sparse",           "lfs.repositoryformatversion",
    "push.followtags",        "remote.*.fetch",
    "remote.*.gh-resolved",   "remote.*.partialclonefilter",
    "remote.*.promisor",      "remote.*.prune",
    "remote.*.tagopt",        "submodule.*.active",
    "submodule.*.branch",     "submodule.*.ignore",
    "submodule.active"};
// They name a file that git shows.
constexpr std::string_view file_keys[] = {"blame.ignorerevsfile", "commit.template"};
constexpr std::string_view url_keys[] = {"remote.*.url", "remote.*.pushurl", "submodule.*.url"};
constexpr std::string_view remote_name_keys[] = {"branch.*.remote", "branch.*.pushremote",
                                                 "remote.pushdefault"};
// What only `init` and `clone` write.
constexpr std::string_view founding_keys[] = {"core.bare", "core.symlinks",
                                              "extensions.objectformat", "extensions.refstorage",
                                              "remote.*.mirror"};

bool is_key_among(std::span<const std::string_view> globs, const std::string& key) {
  return std::ranges::any_of(globs, [&](std::string_view glob) { return glob_matches(glob, key); });
}

// A push to a folder runs that folder's hooks, and git takes an unknown remote's name for one.
class ConfigChange {
 public:
  ConfigChange(const std::string& path, bool is_founding, const Places& places)
      : path_(path), is_founding_(is_founding), places_(places) {}

  bool is_harmless(std::vector<GitSetting> was, std::vector<GitSetting> now) {
    const auto has_origin = [](const std::vector<GitSetting>& settings) {
      return std::ranges::count(settings, "remote.origin.url", &GitSetting::key) > 0;
    };
    if (has_origin(was) && !has_origin(now)) return false;
    for (const auto* settings : {&was, &now}) {
      for (const GitSetting& setting : *settings) keys_.insert(setting.key);
    }
    const auto runs_nothing = std::bind_front(&ConfigChange::runs_nothing, this);
    std::erase_if(was, runs_nothing);
    std::erase_if(now, runs_nothing);
    return was == now;
  }

 private:
  bool runs_nothing(const GitSetting& setting) const {
    const auto& [key, value, file] = setting;
    if (is_key_among(url_keys, key)) return is_founding_ || is_on_another_host(value);
    if (is_key_among(remote_name_keys, key))
      return value == "." || keys_.contains(format("remote.{}.url", value)) ||
             is_on_another_host(value);
    if (is_key_among(file_keys, key))
      return value.find_first_of("/~%") != 0 && !value.contains("..");
    if (glob_matches("submodule.*.update", key)) return !value.starts_with('!');
    if (key == "core.worktree") {
      return path_.contains("/.git/modules/") &&
             is_within(normal_path(join_path(parent_path(path_), value)), places_.project) &&
             is_founding_;
    }
    return is_key_among(bookkeeping_keys, key) ||
           (is_founding_ && is_key_among(founding_keys, key)) ||
           (!key.contains('=') && is_harmless_git_setting({format("{}={}", key, value)}));
  }

  const std::string& path_;
  bool is_founding_;
  const Places& places_;
  std::set<std::string> keys_;  // Of both texts, since git renames a remote in several steps.
};

}  // namespace

bool is_harmless_git_config(const std::string& path, const std::optional<std::string>& before,
                            const std::string& text, const Places& places) {
  if (before == text) return true;
  auto was = before ? git_settings_in(*before, places.project) : std::vector<GitSetting>();
  auto now = git_settings_in(text, places.project);
  return was && now &&
         ConfigChange(path, !before, places).is_harmless(std::move(*was), std::move(*now));
}

}  // namespace toolgate::sandbox
