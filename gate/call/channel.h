// A way to put a question to the person.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/async/task.h"
#include "identity/person.h"
#include "rpc/caller.h"
#include "state/prompts/approver.h"

namespace toolgate::gate {

// Nobody can be asked to accept what they are not shown, and a command prints it all.
inline constexpr std::size_t max_question_bytes = std::size_t{32} << 10U;

struct Question {
  std::string text;                  // Safe to show as it is.
  std::vector<std::string> choices;  // `deny_choice` comes first, since front ends preselect it.
  rpc::Caller* caller = nullptr;     // Of the call that it is about.
  Approvers approvers;               // With any, the caller is not asked.
};

class Channel {
 public:
  // One of the choices, or nothing if this channel cannot get an answer. Destroying the task
  // withdraws the question.
  virtual Task<std::optional<std::string>> ask(const Question& question) = 0;

 protected:
  ~Channel() = default;
};

}  // namespace toolgate::gate
