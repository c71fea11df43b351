#include "agents/wiring/wiring_journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/digest.h"
#include "base/os/files.h"
#include "tools/files/replace_file.h"

namespace toolgate::agents {
namespace {

std::string wiring_record_path(const state::Workspace& workspace) {
  return join_path(workspace.folders.state, "init.json");
}

// Where a write lands, so that a link stays one.
Result<std::string> behind_links(const std::string& path) {
  if (auto real = real_path(path)) return *real;
  if (path_exists(path)) return fail("{} is a link that leads to no file; mend or remove it", path);
  auto folder = behind_links(parent_path(path));
  TOOLGATE_CHECK(folder);
  return join_path(*folder, base_name(path));
}

// A new file in the user's folders may come to hold secrets.
Result<> put_settings(const std::string& path, std::string_view text, bool is_private) {
  const auto real = behind_links(path);
  TOOLGATE_CHECK(real);
  if (is_private && !path_exists(*real)) {
    TOOLGATE_CHECK(make_private_folders(parent_path(*real)));
    TOOLGATE_CHECK(write_file(*real, text));
  } else {
    TOOLGATE_CHECK(tools::replace_file({.path = *real}, text));
  }
  if (text.starts_with("#!/bin/sh\n") && chmod(real->c_str(), 0700) != 0)
    return fail_errno(format("cannot make {} a program", path));
  return {};
}

// An element that is erased is one that init put there, so an undo has only the new one to take
// out.
void forget_erasures(WiringChange& change) {
  for (std::size_t at = change.edits.size(); at-- > 0;) {
    if (change.edits[at].kind != SettingsEdit::Kind::erase) continue;
    change.edits.at(at + 1).index = SettingsEdit::at_end;
    change.edits.erase(change.edits.begin() + static_cast<std::ptrdiff_t>(at));
    change.replaced.erase(change.replaced.begin() + static_cast<std::ptrdiff_t>(at));
  }
}

void notice_other_writers(WiredFile& file, std::string_view text) {
  if (file.digest == sha256({text})) return;
  file.digest.clear();
  file.original.clear();
}

}  // namespace

bool UndoScope::covers(const std::string& project, const std::string& client) const {
  return std::ranges::none_of(staying, [&](const auto& use) {
    return (project.empty() || use.first == project) &&
           (client.empty() || use.second.contains(client));
  });
}

Result<WiringRecord> WiringJournal::look(const state::Workspace& workspace) {
  return WiringRecord::load(wiring_record_path(workspace));
}

Result<WiringJournal> WiringJournal::open(const state::Workspace& workspace) {
  const std::string& state = workspace.folders.state;
  TOOLGATE_CHECK(make_private_folders(state));
  const std::string path = join_path(state, "init.lock");
  Fd lock(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock || flock(lock.get(), LOCK_EX) != 0) return fail_errno(format("cannot lock {}", path));
  auto record = look(workspace);
  TOOLGATE_CHECK(record);
  return WiringJournal(workspace, std::move(lock), std::move(*record));
}

const std::string& WiringJournal::folder_of(const state::Workspace& workspace) {
  const state::Project& project = workspace.project;
  return project.root.empty() ? project.working_folder : project.root;
}

Result<> WiringJournal::save() const {
  return record_.save(wiring_record_path(*workspace_));
}

Result<> WiringJournal::note_clients(const std::set<std::string>& clients) {
  const std::string& folder = folder_of(*workspace_);
  const bool is_known = record_.clients.contains(folder);
  std::set<std::string>& known = record_.clients[folder];
  if (is_known && std::ranges::includes(known, clients)) return {};
  known.insert(clients.begin(), clients.end());
  return save();
}

Result<> WiringJournal::make(std::vector<WiringChange> changes) {
  const std::string path = changes.at(0).file;
  const auto before = read_file(path, max_agent_settings_bytes);
  TOOLGATE_CHECK(before);
  std::string text = before->value_or("");
  WiringRecord next = record_;
  const auto [place, is_new] = next.files.try_emplace(path);
  WiredFile& file = place->second;
  if (is_new || !*before)
    file = {.was_missing = !*before, .original = text, .digest = sha256({text})};
  notice_other_writers(file, text);
  for (WiringChange& change : changes) {
    auto changed = with_change(std::move(text), change, file.made_tables);
    TOOLGATE_CHECK(changed);
    text = std::move(*changed);
    forget_erasures(change);
    file.changes.push_back(std::move(change));
  }
  if (!file.digest.empty()) file.digest = sha256({text});
  for (std::string folder = parent_path(path); !path_exists(folder); folder = parent_path(folder))
    next.made_folders.insert(folder);
  TOOLGATE_CHECK(next.save(wiring_record_path(*workspace_)));
  auto written = put_settings(path, text, !is_within(path, workspace_->project.root));
  if (written) {
    record_ = std::move(next);
    return {};
  }
  TOOLGATE_CHECK(save());
  return written;
}

Result<> WiringJournal::trust(const std::string& name, const std::string& text,
                              const std::optional<std::string>& earlier) {
  const state::Project& project = workspace_->project;
  record_.trust.push_back({project.key, project.root, name, text, earlier});
  TOOLGATE_CHECK(save());
  return workspace_->store.trust(project.key, project.root, name, text);
}

Result<std::vector<WiringChange>> WiringJournal::take_back(const std::string& path,
                                                           const UndoScope& scope) {
  std::vector<WiringChange> edited;
  if (!record_.files.contains(path)) return edited;
  WiredFile file = record_.files[path];
  const auto goes = [&](const WiringChange& one) { return scope.covers(one.project, one.client); };
  const bool is_last = std::ranges::all_of(file.changes, goes);
  const auto before = read_file(path, max_agent_settings_bytes);
  TOOLGATE_CHECK(before);
  std::string text = before->value_or("");
  notice_other_writers(file, text);
  if (is_last && !file.digest.empty()) {
    text = file.original;
  } else if (*before) {
    for (const WiringChange& change : std::views::reverse(file.changes)) {
      if (!goes(change)) continue;
      auto taken = without_change(std::move(text), change);
      TOOLGATE_CHECK(taken);
      text = std::move(taken->text);
      if (!taken->is_complete) edited.push_back(change);
    }
    auto pruned = without_empty_tables(path, std::move(text), file.made_tables);
    TOOLGATE_CHECK(pruned);
    text = std::move(*pruned);
  }
  const bool is_blank = text.find_first_not_of("{} \t\r\n") == std::string::npos;
  if (*before && is_last && file.was_missing && is_blank) {
    if (unlink(path.c_str()) != 0) return fail_errno(format("cannot remove {}", path));
  } else if (*before && text != *before) {
    TOOLGATE_CHECK(put_settings(path, text, true));
  }
  if (!file.digest.empty()) file.digest = sha256({text});
  std::erase_if(file.changes, goes);
  record_.files[path] = std::move(file);
  if (is_last) record_.files.erase(path);
  TOOLGATE_CHECK(save());
  return edited;
}

Result<> WiringJournal::finish_undo(const UndoScope& scope) {
  const state::Store& store = workspace_->store;
  const auto goes = [&](const GivenTrust& given) { return scope.covers(given.root, ""); };
  for (const GivenTrust& given : std::views::reverse(record_.trust)) {
    if (!goes(given)) continue;
    auto copies = store.trusted_copies(given.project, given.root);
    TOOLGATE_CHECK(copies);
    const std::vector<std::string>& texts = (*copies)[given.name];
    // What the user has trusted since is theirs.
    if (!texts.empty() && texts.front() == given.text)
      TOOLGATE_CHECK(store.trust(given.project, given.root, given.name, given.earlier));
  }
  std::erase_if(record_.trust, goes);
  for (const std::string& folder : std::views::reverse(record_.made_folders)) rmdir(folder.c_str());
  std::erase_if(record_.made_folders, [](const std::string& one) { return !path_exists(one); });
  record_.clients = scope.staying;
  return save();
}

}  // namespace toolgate::agents
