// git's configuration, as git itself reads it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace toolgate::inline base {

struct GitSetting {
  std::string key;  // Its section and its last part are in lower case.
  std::string value;
  std::string file;

  bool operator==(const GitSetting&) const = default;
};

// From the output of `git config` with `git_listing_options`.
std::vector<GitSetting> parse_git_settings(std::string_view listed);
inline const std::vector<std::string> git_listing_options{"--list", "--show-origin", "-z"};

// Each runs a git that is not in `project`, and gives nothing if that fails. Only a file's
// includes are followed.
std::optional<std::vector<GitSetting>> git_settings_in(std::string_view text,
                                                       const std::string& project);
std::optional<std::vector<GitSetting>> git_settings_at(const std::string& file,
                                                       const std::string& project);

// Whether git reaches a remote with that URL by HTTP, ssh or its own protocol.
bool is_on_another_host(std::string_view url);

}  // namespace toolgate::inline base
