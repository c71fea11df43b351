// Tells a chat that a prompt waits. The message has a link, and nothing of the call's arguments.
#pragma once

#include <deque>

#include "base/async/task.h"
#include "base/net/web_url.h"
#include "state/prompts/approver.h"

namespace toolgate::team {

class Webhook {
 public:
  Webhook(WebUrl url, std::string page_url)
      : url_(std::move(url)), page_url_(std::move(page_url)) {}

  void tell(const state::PostedPrompt& prompt);

 private:
  Task<> send_all();

  WebUrl url_;
  std::string page_url_;
  std::deque<std::string> unsent_;
  TaskSet sending_;
};

}  // namespace toolgate::team
