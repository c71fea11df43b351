// One session's side of the prompt board: posts its prompts, and keeps unanswered ones open.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "base/os/folder_events.h"
#include "state/prompts/board_files.h"

namespace toolgate {

struct BoardAnswer {
  std::string choice;
  std::string note;
};

struct BoardRequest {
  // The same for a retry. With none, the prompt is withdrawn as soon as nobody waits for it.
  std::string key;
  // A digest of the file text that it shows. A retry with another one supersedes the prompt.
  std::string basis;
  std::function<PostedPrompt()> describe;

  // For the time in which no call waits.
  std::function<bool()> is_needless;
  std::function<bool(const std::string& choice)> takes_effect;  // False leaves it for the retry.
  std::size_t kept_bytes = 0;                                   // By these two.
};

class PromptBoard {
 public:
  struct Posting {
    BoardRequest request;
    std::string id;
    Fd lock;
    std::optional<BoardFile> answer;
    bool is_awaited = true;
    bool is_gone = false;
    std::chrono::system_clock::time_point expiry;
  };

  PromptBoard(std::string_view state_folder, std::string project, Condition& changed)
      : folder_(state_folder), project_(std::move(project)), changed_(changed) {}
  PromptBoard(const PromptBoard&) = delete;
  PromptBoard& operator=(const PromptBoard&) = delete;
  ~PromptBoard();

  void outlive_process() { outlives_process_ = true; }

  // Takes up an earlier prompt with this key if no call waits for it. Valid until `leave`.
  Result<Posting*> post(BoardRequest request);
  void leave(Posting& posting);

  // Each answer is given out once.
  std::optional<BoardAnswer> take_answer(Posting& posting);
  // Gives the answer of an approver that was quicker.
  std::optional<BoardAnswer> withdraw(Posting& posting);

  bool is_attended() const { return is_attended_; }
  void withdraw_needless();

 private:
  Posting* take_up(const BoardRequest& request, const std::string& id_start);
  void look();
  void look_for_answer(Posting& posting, const std::vector<BoardFile>& files);
  void tidy();
  Task<> follow();

  BoardFolder folder_;
  std::string project_;
  Condition& changed_;  // Notified for each answer, and every second while a call waits.
  bool outlives_process_ = false;
  bool is_attended_ = false;
  std::chrono::steady_clock::time_point next_sweep_;
  std::list<Posting> postings_;  // Oldest first.
  std::optional<FolderEvents> events_;
  TaskSet tasks_;
};

}  // namespace toolgate
