#include "gate/outside/users_git.h"

#include <algorithm>
#include <ranges>

#include "base/digest.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t most_commits_shown = 10;

bool names_program(std::string_view key) {
  return key.starts_with("credential.") || key == "core.sshcommand" || key == "core.askpass" ||
         (key.starts_with("gpg.") && key.ends_with(".program"));
}

}  // namespace

std::string GitSettings::value_of(std::string_view key) const {
  const auto found = std::ranges::find(all | std::views::reverse, key, &GitSetting::key);
  return found == all.rend() ? "" : found->value;
}

Task<Result<std::string>> UsersGit::run(std::vector<std::string> words, std::string input) const {
  words.insert(words.begin(), "git");
  Command command = outside_command(std::move(words), project_);
  command.environment.erase("GIT_DIR");
  if (const std::string folder = join_path(project_, ".git");
      !project_.empty() && path_exists(folder))
    command.environment["GIT_DIR"] = folder;
  // A sandbox writes the objects. It must not have git fetch one, nor take one for another.
  command.environment["GIT_ALLOW_PROTOCOL"] = "none";
  command.environment["GIT_NO_REPLACE_OBJECTS"] = "1";
  return output_outside(std::move(command), std::move(input));
}

Task<Result<GitSettings>> UsersGit::settings() const {
  std::vector<std::string> words = git_listing_options;
  words.insert(words.begin(), "config");
  const Result<std::string> listed = co_await run(std::move(words));
  if (!listed) co_return std::unexpected(listed.error());
  GitSettings found{parse_git_settings(*listed)};
  const std::string home = environment_variable("HOME");
  for (const auto& [key, value, file] : found.all) {
    const std::string spelled = replace_all(replace_all(value, "$HOME/", "~/"), "~/", home + '/');
    if (!project_.empty() && names_program(key) && spelled.contains(project_ + '/'))
      co_return fail("git's {} names a file in the project, which a sandbox can write",
                     visible(key));
  }
  co_return found;
}

Task<Result<std::pair<std::string, std::string>>> UsersGit::authorization_for(
    WebUrl repository) const {
  if (const auto checked = co_await settings(); !checked)
    co_return std::unexpected(checked.error());
  const std::string path = repository.path();
  const std::string question =
      format("protocol={}\nhost={}\npath={}\n", repository.is_secure ? "https" : "http",
             repository.authority(), path.size() > 2 ? path.substr(1, path.size() - 2) : "");
  std::vector<std::string> words{"credential", "fill"};
  const Result<std::string> answer = co_await run(std::move(words), question);
  if (!answer) co_return fail("your git has no login for it");
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view line : split(*answer, '\n'))
    fields[line.substr(0, line.find('='))] = line.substr(line.find('=') + 1);
  co_return std::pair("Basic " + base64(format("{}:{}", fields["username"], fields["password"])),
                      std::string(fields["password"]));
}

Task<std::string> UsersGit::authorities_for(std::string origin) const {
  if (std::string named = environment_variable("GIT_SSL_CAINFO"); !named.empty()) co_return named;
  std::vector<std::string> words{"config", "--type=path", "--get-urlmatch", "http.sslCAInfo",
                                 origin};
  const Result<std::string> named = co_await run(std::move(words));
  const std::string path(without_spaces_around(named.value_or("")));
  co_return path.starts_with('/') && !is_within(path, project_) ? path : "";
}

Task<PushedCommits> UsersGit::commits_of(sandbox::RefUpdate update) const {
  PushedCommits found{.may_discard = !update.before.empty()};
  if (update.after.empty()) co_return found;
  if (found.may_discard) {
    std::vector<std::string> words{"merge-base", "--is-ancestor", update.before, update.after};
    const Result<std::string> is_ancestor = co_await run(std::move(words));
    found.may_discard = !is_ancestor;
  }
  std::vector<std::string> words{"rev-list", "--format=%h %<(80,trunc)%s", "--no-commit-header",
                                 format("--max-count={}", most_commits_shown + 1), update.after};
  std::vector<std::string> of_new = words;
  of_new.insert(of_new.end(), {"--not", update.before.empty() ? "--remotes" : update.before});
  Result<std::string> listed = co_await run(std::move(of_new));
  // Another remote has them all, or this one has later ones.
  if (!listed || listed->empty()) listed = co_await run(std::move(words));
  const std::string text = listed.value_or(update.after + " (not in the project's repository)");
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) found.lines.emplace_back(without_spaces_around(line));
  }
  if (found.lines.size() > most_commits_shown) found.lines.back() = "and more";
  co_return found;
}

}  // namespace toolgate::gate
