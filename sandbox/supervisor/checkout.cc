#include "sandbox/supervisor/checkout.h"

#include <netinet/in.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/engine/guards.h"
#include "sandbox/supervisor/file_text.h"

namespace toolgate::sandbox {
namespace {

constexpr std::size_t most_drafts = 1000;

// The start of an entry in git's index.
std::string index_stamp(const struct stat& status) {
  std::string stamp;
  for (const auto field : {status.st_ctim.tv_sec, status.st_ctim.tv_nsec, status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec, static_cast<long>(status.st_dev),
                           static_cast<long>(status.st_ino)}) {
    const auto bytes = std::bit_cast<std::array<char, 4>>(htonl(static_cast<std::uint32_t>(field)));
    stamp.append(bytes.begin(), bytes.end());
  }
  return stamp;
}

std::string version_key(const std::string& path, const std::optional<std::string>& text) {
  return sha256({path, text ? "\n" : "", text.value_or("")});
}

}  // namespace

Checkout::Checkout(pid_t holder, PlaceFinder& places, ChangeJudge& judge, CheckoutMemory& memory)
    : holder_(holder), places_(places), judge_(judge), memory_(memory) {
  if (std::exchange(memory.stamped_by, holder) != holder) memory.stamps.clear();
}

bool Checkout::is_full() const {
  return drafts_.size() >= most_drafts;
}

bool Checkout::has_below(const std::string& folder) const {
  const auto next = drafts_.lower_bound(folder + '/');
  return next != drafts_.end() && is_within(next->first, folder);
}

bool Checkout::has_removed(const std::string& path) const {
  const auto found = drafts_.find(path);
  return found != drafts_.end() && !found->second.file;
}

Tried<Fd> Checkout::draft(const std::string& path, mode_t mode) {
  Fd file(memfd_create("draft", MFD_CLOEXEC));
  if (!file) return std::unexpected(errno);
  drafts_[path] = {.file = Fd::duplicate(file.get()), .mode = mode};
  return file;
}

Objections Checkout::close() {
  is_closed_ = true;
  Objections all;
  for (auto& [path, draft] : drafts_) {
    if (draft.file) {
      lseek(draft.file.get(), 0, SEEK_SET);
      draft.text = read_to_end(draft.file.get());
    }
    for (Objection& objection : objections_to(path, draft)) {
      draft.keys.push_back(objection.key());
      all.push_back(std::move(objection));
    }
  }
  return all;
}

Objections Checkout::objections_to(const std::string& path, const Draft& draft) {
  const Tried<Place> place = places_.find(path);
  const bool exists = place && place->exists();
  const std::optional<std::string> before = exists ? text_at(*place) : std::nullopt;
  if (before || !exists) memory_.accepted.insert(version_key(path, before));
  Objections found;
  if (draft.text) {
    judge_.writing({.path = path, .is_new = !exists}, found);
  } else if (exists) {
    judge_.removing({.path = path, .kind = place->kind()}, found);
  }
  for (Objection& objection : found) {
    ask_about_policy_text(objection.effect, judge_.rules().policy().places());
    if (!judge_.may_show(path)) continue;
    objection.before = before.value_or("");
    objection.after = draft.text.value_or("");
  }
  if (memory_.accepted.contains(version_key(path, draft.text)) ||
      (!exists && is_copy_of_policy(path, draft)))
    std::erase_if(found, [](const Objection& each) { return each.effect.verdict == Verdict::ask; });
  return found;
}

// As a new worktree or clone of the project gets it.
bool Checkout::is_copy_of_policy(const std::string& path, const Draft& draft) {
  if (base_name(path) != policy_file_name || !draft.text) return false;
  const Tried<Place> link = places_.find(join_path(parent_path(path), ".git"));
  const Tried<Place> own =
      places_.find(join_path(judge_.rules().policy().places().project, policy_file_name));
  return link && link->exists() && own && text_at(*own) == draft.text;
}

Checkout::Settled Checkout::settle(const Cleared& cleared,
                                   const std::function<void(const std::string&, Fate)>& keep) {
  Settled settled;
  const auto is_cleared = [&](const std::string& key) { return cleared.contains(key); };
  const auto is_applied = [&](const Draft& draft) {
    return std::ranges::all_of(draft.keys, is_cleared);
  };
  const auto apply_all = [&](bool with_text) {
    for (const auto& [path, draft] : drafts_) {
      if (!is_applied(draft)) {
        settled.is_whole = false;
      } else if (draft.text.has_value() == with_text) {
        keep(path, Fate::written);
        settled.error = std::max(settled.error, apply(path, draft));
      }
    }
  };
  apply_all(false);
  // git has not made again a folder that it still saw.
  for (const std::string& folder : folders_) {
    const auto is_kept = [&](const auto& draft) {
      return is_applied(draft.second) && draft.second.text &&
             is_within(parent_path(draft.first), folder);
    };
    const Tried<Place> place = places_.find(folder);
    if (!place || std::ranges::any_of(drafts_, is_kept)) continue;
    keep(folder, Fate::removed);
    unlinkat(place->folder.get(), place->name.c_str(), AT_REMOVEDIR);
  }
  apply_all(true);
  drafts_.clear();
  folders_.clear();
  is_closed_ = false;
  return settled;
}

int Checkout::apply(const std::string& path, const Draft& draft) {
  Tried<Place> place = places_.find(path);
  memory_.accepted.insert(version_key(path, draft.text));
  if (!draft.text) {
    if (!place || !place->exists()) return 0;
    return unlinkat(place->folder.get(), place->name.c_str(), 0) == 0 ? 0 : errno;
  }
  if (!place) return place.error();
  if (const int error = replace_with(*place, *draft.text, draft.mode); error != 0) return error;
  struct stat noted{};
  struct stat made{};
  if (fstat(draft.file.get(), &noted) == 0 && lstat(place->way().c_str(), &made) == 0)
    memory_.stamps[index_stamp(noted)] = index_stamp(made);
  return 0;
}

void Checkout::correct_index(Place& lock) const {
  if (memory_.stamps.empty()) return;
  const Fd file = open_plainly(lock.folder.get(), lock.name, O_RDWR | O_NONBLOCK);
  const std::string index = read_to_end(file.get(), std::size_t{1} << 30U);
  // It ends in a checksum, by the repository's hash. One of zeros stands for none.
  for (const auto digest : {raw_sha1, raw_sha256}) {
    const std::size_t size = digest("").size();
    if (index.size() < size) return;
    const std::string_view body = std::string_view(index).substr(0, index.size() - size);
    const bool has_none = index.ends_with(std::string(size, '\0'));
    if (!has_none && !index.ends_with(digest(body))) continue;
    std::string corrected(body);
    for (const auto& [noted, made] : memory_.stamps) {
      if (const std::size_t at = corrected.find(noted); at != std::string::npos)
        corrected.replace(at, noted.size(), made);
    }
    if (corrected != body && lseek(file.get(), 0, SEEK_SET) == 0)
      write_all(file.get(), corrected + (has_none ? "" : digest(corrected)));
    return;
  }
}

}  // namespace toolgate::sandbox
