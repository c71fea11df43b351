// Where one session posts its prompts for approvers, and unanswered ones stay open for a retry.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/async/future.h"
#include "base/result.h"
#include "state/prompts/approver.h"

namespace toolgate::state {

struct BoardOwner {
  std::string project;
  bool retries_in_new_process = false;
  Condition& news;  // Notified for each answer, and every second while a call waits.
  std::function<void(const PostedPrompt&)> on_posted;  // May be null. Not for a retry.
};

struct BoardAnswer {
  std::string choice;
  std::string note;
  std::string by;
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

// A call waits for the prompt while this exists.
class Posting {
 public:
  virtual ~Posting() = default;

  virtual bool is_open() const = 0;
  // Each answer is given out once.
  virtual std::optional<BoardAnswer> take_answer() = 0;
  // Gives the answer of an approver that was quicker.
  virtual std::optional<BoardAnswer> withdraw() = 0;
};

class PromptBoard {
 public:
  virtual ~PromptBoard() = default;

  // Takes up an earlier prompt with this key if no call waits for it.
  virtual Result<std::unique_ptr<Posting>> post(BoardRequest request) = 0;
  virtual bool is_attended() const = 0;
  virtual void withdraw_needless() = 0;
};

}  // namespace toolgate::state
