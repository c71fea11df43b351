#include "base/os/git.h"

#include <algorithm>

#include "base/os/process.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

std::optional<std::vector<GitSetting>> parsed_settings(const std::optional<std::string>& listed) {
  if (!listed) return std::nullopt;
  std::vector<GitSetting> settings;
  for (const std::string_view entry : split(*listed, '\0')) {
    const std::size_t end = entry.find('\n');
    if (entry.empty()) continue;
    settings.push_back(
        {std::string(entry.substr(0, end)),
         end == std::string_view::npos ? "true" : std::string(entry.substr(end + 1))});
  }
  return settings;
}

}  // namespace

std::optional<std::vector<GitSetting>> git_settings_in(std::string_view text,
                                                       const std::string& project) {
  return parsed_settings(
      output_of({{"git", "config", "--file", "-", "--no-includes", "--list", "-z"},
                 environment_avoiding(project),
                 "/"},
                text));
}

std::optional<std::vector<GitSetting>> git_settings_at(const std::string& file,
                                                       const std::string& project) {
  return parsed_settings(output_of({{"git", "config", "--file", file, "--includes", "--list", "-z"},
                                    environment_avoiding(project),
                                    project}));
}

// Any other scheme, and `name::address`, has git start the program `git-remote-name`.
bool is_on_another_host(std::string_view url) {
  const std::size_t colon = url.find(':');
  if (colon == 0 || colon >= url.find('/') || url.starts_with('-')) return false;
  const std::string_view rest = url.substr(colon + 1);
  if (!rest.starts_with("//")) return !rest.starts_with(':');
  constexpr std::string_view schemes[] = {"https", "http", "ssh", "git"};
  return std::ranges::count(schemes, url.substr(0, colon)) > 0;
}

}  // namespace toolgate::inline base
