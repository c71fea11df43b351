#include "state/prompts/board_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <tuple>

#include "base/digest.h"
#include "base/json.h"
#include "base/os/files.h"
#include "base/text.h"

namespace toolgate::state {
namespace {

constexpr std::size_t max_unheld_prompts = 256;
constexpr off_t max_unheld_bytes = off_t{128} << 20U;

using PostedText = std::pair<std::string_view, std::string PostedPrompt::*>;
constexpr std::array<PostedText, 8> posted_texts{{{"project", &PostedPrompt::project},
                                                  {"person", &PostedPrompt::person},
                                                  {"agent", &PostedPrompt::agent},
                                                  {"identity", &PostedPrompt::identity},
                                                  {"arguments", &PostedPrompt::arguments},
                                                  {"effects", &PostedPrompt::effects},
                                                  {"text", &PostedPrompt::text},
                                                  {"whole_text", &PostedPrompt::whole_text}}};

// A lock of this kind can be tested without taking it, and sessions of one process exclude each
// other.
bool lock_board_file(const Fd& file) {
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return file && fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

constexpr off_t awaited_lock_start = 1;

bool is_locked_from(const std::string& path, off_t start) {
  const Fd opened(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = start};
  return opened && fcntl(opened.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool is_prompt_or_answer(const BoardFile& file) {
  return file.kind == "prompt" || file.kind == "answer";
}

}  // namespace

BoardFolder::BoardFolder(std::string_view state_folder)
    : path_(join_path(state_folder, "prompts")) {}

std::string BoardFolder::path_of(std::string_view name) const {
  return format("{}/{}", path_, name);
}

std::vector<BoardFile> BoardFolder::list() const {
  std::vector<BoardFile> files;
  DIR* folder = opendir(path_.c_str());
  if (folder == nullptr) return files;
  while (const dirent* entry = readdir(folder)) {
    const std::string_view name = &entry->d_name[0];
    if (name.starts_with('.')) continue;
    std::vector<std::string_view> parts = split(name, '.');
    parts.resize(4);
    files.push_back({std::string(name), std::string(parts[0]), std::string(parts[1]),
                     std::string(parts[2]), std::string(parts[3])});
  }
  closedir(folder);
  return files;
}

Result<Fd> BoardFolder::publish(std::string_view name, std::string_view text) const {
  TOOLGATE_CHECK(make_private_folders(path_));
  const std::string draft = path_of(random_hex(8) + ".draft");
  while (true) {
    Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (lock_board_file(file) && write_all(file.get(), text) &&
        rename(draft.c_str(), path_of(name).c_str()) == 0)
      return file;
    if (file && errno == ENOENT) continue;  // A sweep saw it before it was locked.
    auto error = fail_errno(format("cannot write in {}", path_));
    if (file) unlink(draft.c_str());
    return error;
  }
}

Fd BoardFolder::take_over(const BoardFile& file) const {
  if (is_stale(file)) return {};
  Fd opened(open(path_of(file.name).c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  return lock_board_file(opened) ? std::move(opened) : Fd();
}

bool BoardFolder::remove(std::string_view name) const {
  return unlink(path_of(name).c_str()) == 0;
}

bool BoardFolder::is_held(const BoardFile& file) const {
  return is_locked_from(path_of(file.name), 0);
}

bool BoardFolder::is_awaited(const BoardFile& prompt) const {
  return is_locked_from(path_of(prompt.name), awaited_lock_start);
}

bool BoardFolder::is_stale(const BoardFile& file) const {
  if (is_held(file)) return false;
  const bool is_approver = file.kind == "approver";
  if ((is_approver && file.choice != editor_mark) || file.kind == "draft") return true;
  if (is_prompt_or_answer(file) && !file.id.starts_with(lasting_prompt_mark)) return true;
  // An answer counts from its renaming, which only the time of change tells.
  struct stat status{};
  if (lstat(path_of(file.name).c_str(), &status) != 0) return true;
  const std::time_t since = file.kind == "answer" ? status.st_ctime : status.st_mtime;
  const std::chrono::seconds age(std::time(nullptr) - since);
  return is_approver ? std::chrono::abs(age) > editor_return_time : age > open_prompt_lifetime;
}

void BoardFolder::sweep() const {
  std::vector<std::tuple<std::time_t, long, off_t, std::string>> unheld;
  for (const BoardFile& file : list()) {
    struct stat status{};
    if (is_held(file)) continue;
    if (is_stale(file)) {
      remove(file.name);
    } else if (is_prompt_or_answer(file) && lstat(path_of(file.name).c_str(), &status) == 0) {
      unheld.emplace_back(status.st_ctim.tv_sec, status.st_ctim.tv_nsec, status.st_size, file.name);
    }
  }
  std::ranges::sort(unheld, std::greater());
  std::size_t count = 0;
  off_t bytes = 0;
  for (const auto& [seconds, nanoseconds, size, name] : unheld) {
    bytes += size;
    if (++count > max_unheld_prompts || bytes > max_unheld_bytes) remove(name);
  }
}

std::optional<PostedPrompt> BoardFolder::read(const BoardFile& prompt,
                                              const std::vector<std::string>& workspaces) const {
  constexpr std::size_t max_prompt_file_bytes = std::size_t{256} << 20U;
  auto posted = decode_posted(text_or_empty(path_of(prompt.name), max_prompt_file_bytes));
  if (!posted || !workspaces_cover(workspaces, posted->project)) return std::nullopt;
  posted->id = prompt.id;
  posted->is_awaited = is_awaited(prompt);
  return posted;
}

std::vector<BoardFile> BoardFolder::open_prompts() const {
  std::vector<BoardFile> files = list();
  std::erase_if(files,
                [&](const BoardFile& file) { return file.kind != "prompt" || is_stale(file); });
  return files;
}

bool BoardFolder::is_attended(const std::vector<BoardFile>& files, std::string_view project) const {
  return std::ranges::any_of(files, [&](const BoardFile& file) {
    if (file.kind != "approver" || is_stale(file)) return false;
    const std::string text = text_or_empty(path_of(file.name), std::size_t{1} << 20U);
    const auto listed = Json::parse(text);
    if (!listed) return false;
    return workspaces_cover(listed->texts(), project);
  });
}

void set_awaited(const Fd& prompt, bool is_awaited) {
  struct flock lock{.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = awaited_lock_start};
  if (is_awaited) lock.l_type = F_WRLCK;
  fcntl(prompt.get(), F_OFD_SETLK, &lock);
}

bool workspaces_cover(const std::vector<std::string>& workspaces, std::string_view project) {
  return workspaces.empty() || std::ranges::any_of(workspaces, [&](const std::string& workspace) {
           return is_within(project, workspace) || is_within(workspace, project);
         });
}

std::string encode_posted(const PostedPrompt& prompt) {
  JsonObject object;
  for (const auto& [key, member] : posted_texts) object.string(key, prompt.*member);
  JsonObject choices;
  for (const auto& [word, description] : prompt.choices) choices.string(word, description);
  object.raw("choices", choices.take());
  if (const auto& edit = prompt.edit)
    object.raw("edit", json_string_array({edit->path, edit->before, edit->after, edit->caveat}));
  object.raw("approvers", json_array(mapped(prompt.approvers, json_string_array)));
  if (prompt.is_cut) object.raw("is_cut", "true");
  return object.take();
}

std::optional<PostedPrompt> decode_posted(std::string_view text) {
  const auto object = Json::parse(text);
  if (!object) return std::nullopt;
  PostedPrompt prompt;
  for (const auto& [key, value] : object->members()) {
    const auto* known = std::ranges::find(posted_texts, key, &PostedText::first);
    if (known != posted_texts.end()) prompt.*known->second = value.text();
    if (key == "choices") {
      for (const auto& [word, description] : value.members())
        prompt.choices.push_back({word, description.text()});
    }
    if (const auto parts = value.elements(); key == "edit" && parts.size() == 4)
      prompt.edit = {parts[0].text(), parts[1].text(), parts[2].text(), parts[3].text()};
    if (key == "is_cut") prompt.is_cut = true;
  }
  for (const Json people : (*object)["approvers"].elements())
    prompt.approvers.push_back(people.texts());
  if (prompt.choices.empty() || !Json::parse(prompt.arguments) || !Json::parse(prompt.effects))
    return std::nullopt;
  return prompt;
}

}  // namespace toolgate::state
