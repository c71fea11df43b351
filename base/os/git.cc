#include "base/os/git.h"

#include <algorithm>

#include "base/os/process.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

std::optional<std::vector<GitSetting>> listed_by(std::vector<std::string> words,
                                                 const std::string& project,
                                                 const std::string& folder,
                                                 std::string_view input) {
  std::ranges::copy(git_listing_options, std::back_inserter(words));
  const auto listed = output_of({std::move(words), environment_avoiding(project), folder}, input);
  return listed ? std::optional(parse_git_settings(*listed)) : std::nullopt;
}

}  // namespace

std::vector<GitSetting> parse_git_settings(std::string_view listed) {
  const std::vector<std::string_view> fields = split(listed, '\0');
  std::vector<GitSetting> settings;
  for (std::size_t at = 0; at + 1 < fields.size(); at += 2) {
    const std::string_view origin = fields[at];
    const std::string_view entry = fields[at + 1];
    const std::size_t end = entry.find('\n');
    settings.push_back({std::string(entry.substr(0, end)),
                        end == std::string_view::npos ? "true" : std::string(entry.substr(end + 1)),
                        std::string(origin.substr(origin.find(':') + 1))});
  }
  return settings;
}

std::optional<std::vector<GitSetting>> git_settings_in(std::string_view text,
                                                       const std::string& project) {
  return listed_by({"git", "config", "--file", "-", "--no-includes"}, project, "/", text);
}

std::optional<std::vector<GitSetting>> git_settings_at(const std::string& file,
                                                       const std::string& project) {
  return listed_by({"git", "config", "--file", file, "--includes"}, project,
                   project.empty() ? "/" : project, "");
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
