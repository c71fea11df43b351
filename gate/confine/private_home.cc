#include "gate/confine/private_home.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <span>

#include "base/digest.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/os/stamps.h"
#include "base/secrets.h"
#include "base/text.h"
#include "ruleset/engine/path.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_settings_bytes = std::size_t{1} << 20U;

constexpr std::string_view copied_files[] = {".npmrc", ".cargo/config.toml", ".config/pip/pip.conf",
                                             ".pip/pip.conf", ".config/uv/uv.toml"};

// Credentials, files that are not inside, and signing, whose keys are not either.
constexpr std::string_view dropped_git_keys[] = {
    "credential.",       "include.",     "includeif.",     "http.",      "sendemail.",
    "core.excludesfile", "core.askpass", "commit.gpgsign", "tag.gpgsign"};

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

struct GitSettings {
  std::string text;
  std::string excludes_path;
  std::vector<std::string> origins;
};

// git itself reads them, since they may include other files, and on conditions.
GitSettings read_git_settings(const state::Workspace& workspace, const std::string& config_folder) {
  const std::string& home = workspace.folders.home;
  GitSettings found{
      .excludes_path = join_path(config_folder, "git/ignore"),
      .origins = {join_path(config_folder, "git/config"), join_path(home, ".gitconfig")}};
  std::string listed;
  for (const std::string& file : found.origins) {
    if (!path_exists(file)) continue;
    listed += output_of({{"git", "config", "--file", file, "--includes", "--show-origin", "--null",
                          "--list"},
                         environment_avoiding(workspace.project.root),
                         workspace.project.working_folder})
                  .value_or("");
  }
  const auto fields = split(listed, '\0');
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    const std::string origin(fields[i].substr(fields[i].find(':') + 1));
    if (std::ranges::count(found.origins, origin) == 0) found.origins.push_back(origin);
    const std::string_view key = fields[i + 1].substr(0, fields[i + 1].find('\n'));
    const std::string_view value =
        key == fields[i + 1] ? "true" : fields[i + 1].substr(key.size() + 1);
    if (key == "core.excludesfile") found.excludes_path = absolute_path(value, home, home);
    if (std::ranges::any_of(dropped_git_keys, [&](auto start) { return key.starts_with(start); }))
      continue;
    const std::size_t first = key.find('.');
    const std::size_t last = key.rfind('.');
    const std::string subsection =
        first == last ? "" : " " + git_quoted(key.substr(first + 1, last - first - 1));
    found.text += format("[{}{}]\n\t{} = {}\n", key.substr(0, first), subsection,
                         key.substr(last + 1), git_quoted(value));
  }
  return found;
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
  return format("/proc/self/fd/{}/{}", folder_.get(), name_);
}

std::string HomeEntry::text() const {
  const Fd file(openat(folder_.get(), name_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  return settings_in(format("/proc/self/fd/{}", file.get()));
}

// `remove_tree` could be led astray by a sandbox that runs meanwhile, so a full folder stays.
void HomeEntry::remove() const {
  if (unlinkat(folder_.get(), name_.c_str(), 0) != 0)
    unlinkat(folder_.get(), name_.c_str(), AT_REMOVEDIR);
}

std::string private_home_of(const state::Workspace& workspace, const std::string& server) {
  const std::string id = sha256({workspace.project.key, "\n", server}).substr(0, 16);
  return join_path(workspace.folders.state, "homes/" + id);
}

Result<std::string> furnish_home(const std::string& private_home,
                                 const state::Workspace& workspace) {
  // Beside the home, out of a sandbox's reach: a stamp, then the files copied, the excludes first.
  const std::string record_path = private_home + ".copied";
  const std::string record = settings_in(record_path);
  const auto lines = split(record, '\n');
  if (lines.size() > 1 && lines[0] == stamp_of_all(std::span(lines).subspan(1)) &&
      is_folder(private_home)) {
    return settings_in(std::string(lines[1]));
  }

  TOOLGATE_CHECK(make_private_folders(private_home));
  mkdir(join_path(private_home, ".tmp").c_str(), 0700);
  const std::string config_folder = parent_path(workspace.folders.config);
  const GitSettings git = read_git_settings(workspace, config_folder);
  std::string excludes = settings_in(git.excludes_path);
  std::vector<std::string> sources = git.origins;
  sources.insert(sources.begin(), git.excludes_path);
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
