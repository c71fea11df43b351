#include "state/prompts/folder_board.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/digest.h"
#include "base/os/files.h"

namespace toolgate::state {
namespace {

// Of one session's prompts that no call waits for.
constexpr std::size_t max_left_open = 64;
constexpr std::size_t max_left_open_bytes = std::size_t{32} << 20U;

// Follows the key in a lasting id, for the process that retries.
std::string basis_mark(const BoardRequest& request) {
  return request.basis.substr(0, 16);
}

// Any other answer holds whatever the file's text is.
bool is_bound_to_basis(const std::optional<BoardFile>& answer) {
  return !answer || answer->choice == once_choice;
}

}  // namespace

class FolderBoard::Awaited final : public Posting {
 public:
  Awaited(FolderBoard& board, Entry& entry) : board_(board), entry_(entry) {}
  ~Awaited() override { board_.leave(entry_); }

  bool is_open() const override { return !entry_.is_gone; }
  std::optional<BoardAnswer> take_answer() override { return board_.take_answer(entry_); }
  std::optional<BoardAnswer> withdraw() override { return board_.withdraw(entry_); }

 private:
  FolderBoard& board_;
  Entry& entry_;
};

FolderBoard::~FolderBoard() {
  for (Entry& entry : entries_) {
    if (!entry.id.starts_with(lasting_prompt_mark)) withdraw(entry);
  }
}

Result<std::unique_ptr<Posting>> FolderBoard::post(BoardRequest request) {
  if (const auto now = std::chrono::steady_clock::now(); now >= next_sweep_) {
    folder_.sweep();
    next_sweep_ = now + std::chrono::seconds(10);
  }
  const bool lasts = owner_.retries_in_new_process && !request.key.empty();
  const std::string id_start =
      lasts ? lasting_prompt_mark + request.key.substr(0, 32) : session_prompt_mark + random_hex(4);
  Entry* entry = take_up(request, id_start);
  if (entry == nullptr) {
    std::string id = id_start + (lasts ? basis_mark(request) : "") + random_hex(4);
    PostedPrompt posted = request.describe();
    auto lock = folder_.publish(id + ".prompt", encode_posted(posted));
    TOOLGATE_CHECK(lock);
    posted.id = id;
    if (owner_.on_posted) owner_.on_posted(posted);
    entry = &entries_.emplace_back(Entry{.id = std::move(id), .lock = std::move(*lock)});
  } else if (!entry->answer && lseek(entry->lock.get(), 0, SEEK_END) > 0) {
    set_awaited(entry->lock, true);
    write_all(entry->lock.get(), " ");  // For an approver that missed the time between the calls.
  }
  request.describe = nullptr;
  entry->request = std::move(request);
  entry->is_awaited = true;

  if (!events_) events_.emplace(FolderEvents::Interest::names_and_contents);
  events_->watch(folder_.path());
  look();
  tasks_.cancel_all();
  tasks_.start(follow());
  return std::make_unique<Awaited>(*this, *entry);
}

FolderBoard::Entry* FolderBoard::take_up(const BoardRequest& request, const std::string& id_start) {
  if (request.key.empty()) return nullptr;
  look();
  // In each case one with an answer is preferred.
  Entry* own = nullptr;
  for (Entry& entry : entries_) {
    if (entry.is_awaited || entry.is_gone || entry.request.key != request.key ||
        entry.expiry < std::chrono::system_clock::now())
      continue;
    if (entry.request.basis != request.basis && is_bound_to_basis(entry.answer)) {
      withdraw(entry);
    } else if (own == nullptr || entry.answer) {
      own = &entry;
    }
  }
  if (own != nullptr || !owner_.retries_in_new_process) return own;
  std::vector<BoardFile> files = folder_.list();
  std::ranges::sort(files, {}, &BoardFile::kind);
  for (const BoardFile& file : files) {
    if (!file.id.starts_with(id_start)) continue;
    Fd lock = folder_.take_over(file);
    if (!lock) continue;
    const auto answer = file.kind == "answer" ? std::optional(file) : std::nullopt;
    if (file.id.starts_with(id_start + basis_mark(request)) || !is_bound_to_basis(answer))
      return &entries_.emplace_back(Entry{.id = file.id, .lock = std::move(lock)});
    folder_.remove(file.name);
  }
  return nullptr;
}

void FolderBoard::leave(Entry& entry) {
  if (entry.request.key.empty()) withdraw(entry);
  entry.is_awaited = false;
  set_awaited(entry.lock, false);
  entry.expiry = std::chrono::system_clock::now() + open_prompt_lifetime;
  if (!entry.is_gone) futimens(entry.lock.get(), nullptr);
  tidy();
}

std::optional<BoardAnswer> FolderBoard::take_answer(Entry& entry) {
  if (!entry.answer || entry.is_gone) return std::nullopt;
  entry.is_gone = true;
  const auto take_text = [&](std::string_view kind) {
    const std::string name = format("{}.{}", entry.answer->tag, kind);
    std::string text = text_or_empty(folder_.path_of(name), max_note_bytes);
    folder_.remove(name);
    return text;
  };
  BoardAnswer answer{entry.answer->choice, take_text("note"), take_text("by")};
  if (!folder_.remove(entry.answer->name)) return std::nullopt;
  return answer;
}

std::optional<BoardAnswer> FolderBoard::withdraw(Entry& entry) {
  if (entry.is_gone) return std::nullopt;
  if (!folder_.remove(entry.id + ".prompt")) look_for_answer(entry, folder_.list());
  std::optional<BoardAnswer> answer = take_answer(entry);
  entry.is_gone = true;
  return answer;
}

void FolderBoard::withdraw_needless() {
  for (Entry& entry : entries_) {
    if (!entry.is_awaited && !entry.is_gone && entry.request.is_needless()) withdraw(entry);
  }
}

void FolderBoard::look() {
  if (entries_.empty()) return;
  const std::vector<BoardFile> files = folder_.list();
  is_attended_ = folder_.is_attended(files, owner_.project);
  for (Entry& entry : entries_) {
    if (entry.is_gone || entry.answer) continue;
    const auto file = std::ranges::find(files, entry.id, &BoardFile::id);
    // It is renamed only once, so a second listing cannot miss it too.
    if (file == files.end() || file->kind != "prompt") look_for_answer(entry, folder_.list());
  }
  owner_.news.notify();
}

void FolderBoard::look_for_answer(Entry& entry, const std::vector<BoardFile>& files) {
  const auto file = std::ranges::find(files, entry.id, &BoardFile::id);
  if (file == files.end()) {
    entry.is_gone = true;
  } else if (file->kind == "answer") {
    entry.answer = *file;
    entry.expiry = std::chrono::system_clock::now() + open_prompt_lifetime;
  }
}

void FolderBoard::tidy() {
  std::size_t count = 0;
  std::size_t bytes = 0;
  const auto now = std::chrono::system_clock::now();
  for (Entry& entry : entries_ | std::views::reverse) {
    if (entry.is_awaited || entry.is_gone) continue;
    bytes += entry.request.kept_bytes;
    if (++count > max_left_open || bytes > max_left_open_bytes || entry.expiry < now)
      withdraw(entry);
  }
  entries_.remove_if([](const Entry& each) { return each.is_gone && !each.is_awaited; });
}

// An approver that is killed leaves no reliable event behind, hence the clock.
Task<> FolderBoard::follow() {
  while (events_ && !entries_.empty()) {
    const bool has_waiter = std::ranges::any_of(entries_, &Entry::is_awaited);
    co_await within(std::chrono::seconds(has_waiter ? 1 : 60), events_->activity());
    events_->drain([](const FolderEvent&) {});
    look();
    tidy();
    for (Entry& entry : entries_) {
      const auto& takes_effect = entry.request.takes_effect;
      if (!entry.is_awaited && !entry.is_gone && entry.answer && takes_effect &&
          takes_effect(entry.answer->choice))
        take_answer(entry);
    }
  }
}

}  // namespace toolgate::state
