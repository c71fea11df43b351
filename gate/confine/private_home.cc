#include "gate/confine/private_home.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <span>

#include "base/digest.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/os/git.h"
#include "base/os/process.h"
#include "base/os/stamps.h"
#include "base/secrets.h"
#include "base/text.h"
#include "gate/confine/git_helpers.h"
#include "gate/confine/planner.h"
#include "ruleset/engine/path.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_settings_bytes = std::size_t{1} << 20U;

constexpr std::string_view copied_files[] = {".npmrc", ".cargo/config.toml", ".config/pip/pip.conf",
                                             ".pip/pip.conf", ".config/uv/uv.toml"};

// Credentials, and files and programs that are not inside.
constexpr std::string_view dropped_git_keys[] = {"credential.", "include.",   "includeif.",
                                                 "http.",       "sendemail.", "core.excludesfile",
                                                 "core.askpass"};

std::string settings_in(const std::string& path) {
  return text_or_empty(path, max_settings_bytes);
}

void put(const std::string& private_home, std::string_view name, const std::string& text) {
  if (const auto entry = HomeEntry::reach(private_home, name))
    std::ignore = write_file(entry->path(), text);
}

std::string git_quoted(std::string_view text) {
  return format("\"{}\"", replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""),
                                      "\n", "\\n"));
}

struct CopiedGitSettings {
  std::string text;
  std::string excludes_path;
  std::vector<std::string> origins;
};

// Only commands have a door through which to sign.
bool is_copied(std::string_view key, HomeUser user) {
  return std::ranges::none_of(dropped_git_keys,
                              [&](auto start) { return key.starts_with(start); }) &&
         (user == HomeUser::commands || !key.ends_with(".gpgsign"));
}

// git itself reads them, since they may include other files, and on conditions.
CopiedGitSettings read_git_settings(const state::Workspace& workspace,
                                    const std::string& config_folder, HomeUser user) {
  const std::string& home = workspace.folders.home;
  CopiedGitSettings found{
      .excludes_path = join_path(config_folder, "git/ignore"),
      .origins = {join_path(config_folder, "git/config"), join_path(home, ".gitconfig")}};
  std::vector<GitSetting> settings;
  for (const std::string& file : found.origins) {
    if (!path_exists(file)) continue;
    std::ranges::move(
        git_settings_at(file, workspace.project.root).value_or(std::vector<GitSetting>()),
        std::back_inserter(settings));
  }
  if (user == HomeUser::commands) {
    for (const char* key : {"gpg.program", "gpg.ssh.program", "gpg.x509.program"})
      settings.push_back({key, std::string(signing_helper), found.origins.back()});
  }
  for (const auto& [key, value, origin] : settings) {
    if (std::ranges::count(found.origins, origin) == 0) found.origins.push_back(origin);
    if (key == "core.excludesfile") found.excludes_path = absolute_path(value, home, home);
    if (!is_copied(key, user)) continue;
    const std::size_t first = key.find('.');
    const std::size_t last = key.rfind('.');
    const std::string subsection =
        first == last ? "" : " " + git_quoted(key.substr(first + 1, last - first - 1));
    found.text += format("[{}{}]\n\t{} = {}\n", key.substr(0, first), subsection,
                         key.substr(last + 1), git_quoted(value));
  }
  return found;
}

// gh then sends all to the gate's socket, and believes that it is logged in wherever it is outside.
void lead_gh_to_gate(const std::string& private_home, const std::string& users_hosts) {
  std::set<std::string_view> hosts{"github.com"};
  const std::string text = settings_in(users_hosts);
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view host = line.substr(0, line.rfind(':'));
    if (!host.starts_with(' ') && parse_endpoint(host)) hosts.insert(host);
  }
  std::string logins;
  for (const std::string_view host : hosts)
    logins += format("{}:\n    user: toolgate\n    oauth_token: toolgate-placeholder\n", host);
  put(private_home, ".config/gh/hosts.yml", logins);
  put(private_home, ".config/gh/config.yml",
      format("version: \"1\"\nhttp_unix_socket: {}/gate/{}\n", sandbox::own_folder,
             gh_socket_name));
}

std::string stamp_of_all(const auto& paths) {
  std::string stamps;
  for (const auto& path : paths)
    stamps += file_stamp(real_path(std::string(path)).value_or("")) + ' ';
  return sha256({stamps});
}

std::string without_user(std::string line) {
  for (std::size_t start = 0; (start = line.find("://", start)) != std::string::npos;) {
    const bool is_ssh = std::string_view(line).substr(0, start).ends_with("ssh");
    start += 3;
    const std::size_t at = line.rfind('@', line.find_first_of("/ \"'", start));
    if (!is_ssh && at != std::string::npos && at >= start) line.erase(start, at + 1 - start);
  }
  return line;
}

}  // namespace

Result<HomeEntry> HomeEntry::reach(const std::string& private_home, std::string_view name) {
  Fd folder(open(private_home.c_str(), O_PATH | O_CLOEXEC));
  const auto names = split(name, '/');
  for (std::size_t i = 0; folder && i + 1 < names.size(); ++i) {
    const std::string next(names[i]);
    unlinkat(folder.get(), next.c_str(), 0);  // It fails on a folder.
    mkdirat(folder.get(), next.c_str(), 0700);
    folder = Fd(openat(folder.get(), next.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  }
  if (!folder) return fail_errno("cannot reach " + join_path(private_home, name));
  return HomeEntry(std::move(folder), std::string(names.back()));
}

std::string HomeEntry::path() const {
  return format("{}/{}", folder_.way(), name_);
}

std::string HomeEntry::text() const {
  const Fd file(openat(folder_.get(), name_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return settings_in(file.way());
}

// `remove_tree` could be led astray by a sandbox that runs meanwhile, so a full folder stays.
void HomeEntry::remove() const {
  if (unlinkat(folder_.get(), name_.c_str(), 0) != 0)
    unlinkat(folder_.get(), name_.c_str(), AT_REMOVEDIR);
}

std::string private_home_of(const state::Workspace& workspace, const std::string& server) {
  const std::string& person = workspace.options.person.name;
  const std::string id =
      sha256({workspace.project.key, "\n", server, person.empty() ? "" : "\n", person})
          .substr(0, 16);
  return join_path(workspace.folders.state, "homes/" + id);
}

Result<std::string> furnish_home(const std::string& private_home, const state::Workspace& workspace,
                                 HomeUser user) {
  // Beside the home, out of a sandbox's reach: a stamp, then the files copied, the excludes first.
  const std::string record_path = private_home + ".copied";
  const std::string record = settings_in(record_path);
  const auto lines = split(record, '\n');
  if (lines.size() > 1 && lines[0] == stamp_of_all(std::span(lines).subspan(1)) &&
      std::ranges::count(lines, own_program()) > 0 && is_folder(private_home)) {
    return settings_in(std::string(lines[1]));
  }

  TOOLGATE_CHECK(make_private_folders(private_home));
  mkdir(join_path(private_home, ".tmp").c_str(), 0700);
  const std::string config_folder = parent_path(workspace.folders.config);
  const CopiedGitSettings git = read_git_settings(workspace, config_folder, user);
  std::string excludes = settings_in(git.excludes_path);
  std::vector<std::string> sources = git.origins;
  sources.insert(sources.begin(), git.excludes_path);
  sources.push_back(own_program());  // Another version may furnish it otherwise.
  if (user == HomeUser::commands) {
    const std::string moved = environment_variable("GH_CONFIG_DIR");
    sources.push_back(
        join_path(moved.empty() ? join_path(config_folder, "gh") : moved, "hosts.yml"));
    lead_gh_to_gate(private_home, sources.back());
  }
  if (!git.text.empty()) put(private_home, ".gitconfig", without_credentials(git.text));
  if (!excludes.empty()) put(private_home, ".config/git/ignore", excludes);
  for (const std::string_view name : copied_files) {
    constexpr std::string_view config = ".config/";
    sources.push_back(name.starts_with(config)
                          ? join_path(config_folder, name.substr(config.size()))
                          : join_path(workspace.folders.home, name));
    if (const std::string text = settings_in(sources.back()); !text.empty())
      put(private_home, name, without_credentials(text));
  }
  TOOLGATE_CHECK(
      write_file(record_path, format("{}\n{}", stamp_of_all(sources), join(sources, "\n"))));
  return excludes;
}

std::string without_credentials(const std::string& settings) {
  std::vector<std::string> kept;
  for (const std::string_view line : split(settings, '\n')) {
    const std::size_t start = line.find_first_not_of(" \t");
    if (start != std::string_view::npos && (line[start] == '#' || line[start] == ';')) continue;
    // Any key of the line counts, since it may hold an inline table.
    const auto pieces = split(line, '=');
    const bool is_secret =
        std::any_of(pieces.begin(), pieces.end() - 1, [](std::string_view piece) {
          const std::string_view name = piece.substr(0, piece.find_last_not_of(" \t\"'") + 1);
          return is_secret_name(name) || name.ends_with("_auth") || name == "key";
        });
    if (!is_secret) kept.push_back(without_user(std::string(line)));
  }
  return join(kept, "\n");
}

}  // namespace toolgate::gate
