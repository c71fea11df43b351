// The prompt board as files in the state folder.
#pragma once

#include <list>

#include "base/os/folder_events.h"
#include "state/prompts/board_files.h"
#include "state/prompts/prompt_board.h"

namespace toolgate::state {

class FolderBoard final : public PromptBoard {
 public:
  FolderBoard(std::string_view state_folder, BoardOwner owner)
      : folder_(state_folder), owner_(std::move(owner)) {}
  ~FolderBoard() override;

  Result<std::unique_ptr<Posting>> post(BoardRequest request) override;
  bool is_attended() const override { return is_attended_; }
  void withdraw_needless() override;

 private:
  struct Entry {
    BoardRequest request;
    std::string id;
    Fd lock;
    std::optional<BoardFile> answer;
    bool is_awaited = true;
    bool is_gone = false;
    std::chrono::system_clock::time_point expiry;
  };
  class Awaited;

  Entry* take_up(const BoardRequest& request, const std::string& id_start);
  void leave(Entry& entry);
  std::optional<BoardAnswer> take_answer(Entry& entry);
  std::optional<BoardAnswer> withdraw(Entry& entry);
  void look();
  void look_for_answer(Entry& entry, const std::vector<BoardFile>& files);
  void tidy();
  Task<> follow();

  BoardFolder folder_;
  BoardOwner owner_;
  bool is_attended_ = false;
  std::chrono::steady_clock::time_point next_sweep_;
  std::list<Entry> entries_;  // Oldest first.
  std::optional<FolderEvents> events_;
  TaskSet tasks_;
};

}  // namespace toolgate::state
