#include "state/prompts/prompt_board.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/digest.h"
#include "base/os/files.h"
#include "gate/call/channel.h"

namespace toolgate {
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

PromptBoard::~PromptBoard() {
  for (Posting& posting : postings_) {
    if (!posting.id.starts_with(lasting_prompt_mark)) withdraw(posting);
  }
}

Result<PromptBoard::Posting*> PromptBoard::post(BoardRequest request) {
  if (const auto now = std::chrono::steady_clock::now(); now >= next_sweep_) {
    folder_.sweep();
    next_sweep_ = now + std::chrono::seconds(10);
  }
  const bool lasts = outlives_process_ && !request.key.empty();
  const std::string id_start =
      lasts ? lasting_prompt_mark + request.key.substr(0, 32) : session_prompt_mark + random_hex(4);
  Posting* posting = take_up(request, id_start);
  if (posting == nullptr) {
    std::string id = id_start + (lasts ? basis_mark(request) : "") + random_hex(4);
    auto lock = folder_.publish(id + ".prompt", encode_posted(request.describe()));
    TOOLGATE_CHECK(lock);
    posting = &postings_.emplace_back(Posting{.id = std::move(id), .lock = std::move(*lock)});
  } else if (!posting->answer && lseek(posting->lock.get(), 0, SEEK_END) > 0) {
    set_awaited(posting->lock, true);
    write_all(posting->lock.get(), " ");  // For an approver that missed the time between the calls.
  }
  request.describe = nullptr;
  posting->request = std::move(request);
  posting->is_awaited = true;

  if (!events_) events_.emplace(FolderEvents::Interest::names_and_contents);
  events_->watch(folder_.path());
  look();
  tasks_.cancel_all();
  tasks_.start(follow());
  return posting;
}

PromptBoard::Posting* PromptBoard::take_up(const BoardRequest& request,
                                           const std::string& id_start) {
  if (request.key.empty()) return nullptr;
  look();
  // In each case one with an answer is preferred.
  Posting* own = nullptr;
  for (Posting& posting : postings_) {
    if (posting.is_awaited || posting.is_gone || posting.request.key != request.key ||
        posting.expiry < std::chrono::system_clock::now())
      continue;
    if (posting.request.basis != request.basis && is_bound_to_basis(posting.answer)) {
      withdraw(posting);
    } else if (own == nullptr || posting.answer) {
      own = &posting;
    }
  }
  if (own != nullptr || !outlives_process_) return own;
  std::vector<BoardFile> files = folder_.list();
  std::ranges::sort(files, {}, &BoardFile::kind);
  for (const BoardFile& file : files) {
    if (!file.id.starts_with(id_start)) continue;
    Fd lock = folder_.take_over(file);
    if (!lock) continue;
    const auto answer = file.kind == "answer" ? std::optional(file) : std::nullopt;
    if (file.id.starts_with(id_start + basis_mark(request)) || !is_bound_to_basis(answer))
      return &postings_.emplace_back(Posting{.id = file.id, .lock = std::move(lock)});
    folder_.remove(file.name);
  }
  return nullptr;
}

void PromptBoard::leave(Posting& posting) {
  if (posting.request.key.empty()) withdraw(posting);
  posting.is_awaited = false;
  set_awaited(posting.lock, false);
  posting.expiry = std::chrono::system_clock::now() + open_prompt_lifetime;
  if (!posting.is_gone) futimens(posting.lock.get(), nullptr);
  tidy();
}

std::optional<BoardAnswer> PromptBoard::take_answer(Posting& posting) {
  if (!posting.answer || posting.is_gone) return std::nullopt;
  posting.is_gone = true;
  const std::string note_name = posting.answer->tag + ".note";
  BoardAnswer answer{posting.answer->choice,
                     text_or_empty(folder_.path_of(note_name), max_note_bytes)};
  folder_.remove(note_name);
  if (!folder_.remove(posting.answer->name)) return std::nullopt;
  return answer;
}

std::optional<BoardAnswer> PromptBoard::withdraw(Posting& posting) {
  if (posting.is_gone) return std::nullopt;
  if (!folder_.remove(posting.id + ".prompt")) look_for_answer(posting, folder_.list());
  std::optional<BoardAnswer> answer = take_answer(posting);
  posting.is_gone = true;
  return answer;
}

void PromptBoard::withdraw_needless() {
  for (Posting& posting : postings_) {
    if (!posting.is_awaited && !posting.is_gone && posting.request.is_needless()) withdraw(posting);
  }
}

void PromptBoard::look() {
  if (postings_.empty()) return;
  const std::vector<BoardFile> files = folder_.list();
  is_attended_ = folder_.is_attended(files, project_);
  for (Posting& posting : postings_) {
    if (posting.is_gone || posting.answer) continue;
    const auto file = std::ranges::find(files, posting.id, &BoardFile::id);
    // It is renamed only once, so a second listing cannot miss it too.
    if (file == files.end() || file->kind != "prompt") look_for_answer(posting, folder_.list());
  }
  changed_.notify();
}

void PromptBoard::look_for_answer(Posting& posting, const std::vector<BoardFile>& files) {
  const auto file = std::ranges::find(files, posting.id, &BoardFile::id);
  if (file == files.end()) {
    posting.is_gone = true;
  } else if (file->kind == "answer") {
    posting.answer = *file;
    posting.expiry = std::chrono::system_clock::now() + open_prompt_lifetime;
  }
}

void PromptBoard::tidy() {
  std::size_t count = 0;
  std::size_t bytes = 0;
  const auto now = std::chrono::system_clock::now();
  for (Posting& posting : postings_ | std::views::reverse) {
    if (posting.is_awaited || posting.is_gone) continue;
    bytes += posting.request.kept_bytes;
    if (++count > max_left_open || bytes > max_left_open_bytes || posting.expiry < now)
      withdraw(posting);
  }
  postings_.remove_if([](const Posting& each) { return each.is_gone && !each.is_awaited; });
}

// An approver that is killed leaves no reliable event behind, hence the clock.
Task<> PromptBoard::follow() {
  while (events_ && !postings_.empty()) {
    const bool has_waiter = std::ranges::any_of(postings_, &Posting::is_awaited);
    co_await within(std::chrono::seconds(has_waiter ? 1 : 60), events_->activity());
    events_->drain([](const FolderEvent&) {});
    look();
    tidy();
    for (Posting& posting : postings_) {
      const auto& takes_effect = posting.request.takes_effect;
      if (!posting.is_awaited && !posting.is_gone && posting.answer && takes_effect &&
          takes_effect(posting.answer->choice))
        take_answer(posting);
    }
  }
}

}  // namespace toolgate
