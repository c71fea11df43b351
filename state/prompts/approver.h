// The approver's side of the prompt board: sees every gate's prompts, and answers them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "identity/person.h"

namespace toolgate::state {

inline constexpr std::string_view deny_choice = "deny";
inline constexpr std::string_view once_choice = "once";

struct PostedPrompt {
  struct Choice {
    std::string word;  // "deny", "once", "session", "always", or a wider scope.
    std::string description;
  };

  // A file's text, with secrets masked. Control characters are left in.
  struct Edit {
    std::string path;
    std::string before;
    std::string after;
    std::string caveat;  // What the diff of the two does not show, if anything. Safe to show.
  };

  std::string id;
  std::string project;
  std::string agent;
  std::string identity;         // Empty for a question about trust or pins.
  std::string arguments;        // JSON, whole, with secrets masked.
  std::string effects;          // JSON.
  std::string text;             // Safe to show. Long values are cut.
  std::string whole_text;       // Safe to show. Nothing is cut.
  std::vector<Choice> choices;  // Deny comes first.
  std::optional<Edit> edit;
  bool is_cut = false;     // `text` leaves out something that `whole_text` has.
  bool is_awaited = true;  // Or else its call has ended, and an answer is for a retry.
  std::string person;      // Whose call it is, at a gateway.
  Approvers approvers;
};

// What to show with a prompt that is not awaited.
inline constexpr std::string_view ended_call_remark =
    "This call has ended. An answer holds if it comes again within an hour.";

// While one exists, the gates of its workspaces wait for an answer.
class Approver {
 public:
  // Called from the event loop, never from inside `open` or `answer`. Older prompts come first.
  struct Listener {
    std::function<void(const PostedPrompt&)> on_posted;
    // Not called for a prompt that this approver answered.
    std::function<void(const std::string& id)> on_withdrawn;
    // The call of a prompt that was posted before has ended, or a retry waits for it.
    std::function<void(const PostedPrompt&)> on_changed;
  };

  // An editor is waited for after it ends, since it may only be reloading.
  enum class Kind : std::uint8_t { command, editor };

  enum class AnswerGoes : std::uint8_t { to_waiting_call, to_retry };

  // Takes the prompts of projects that hold, or lie in, one of `workspaces`; with none, of all.
  // Fails inside a sandbox.
  static Result<std::unique_ptr<Approver>> open(const std::string& state_folder,
                                                std::vector<std::string> workspaces,
                                                Listener listener, Kind kind = Kind::command);
  virtual ~Approver() = default;

  // Fails if the prompt is gone, was answered elsewhere, or has no such choice. A note goes only
  // with a deny. `by` is the person who answers, if they are known.
  virtual Result<AnswerGoes> answer(std::string_view id, std::string_view decision,
                                    std::string_view note = {}, std::string_view by = {}) = 0;
  // Its call is refused as unanswered, and nothing is left for a retry. Only on this machine.
  virtual void withdraw(std::string_view /*id*/) {}
};

std::unexpected<Error> prompt_is_gone(std::string_view id);
Result<> check_answer(const PostedPrompt& prompt, std::string_view decision, std::string_view note);

}  // namespace toolgate::state
