#include "team/webhook.h"

#include "base/async/event_loop.h"
#include "base/json.h"
#include "base/log.h"
#include "base/net/http_client.h"
#include "base/text.h"

namespace toolgate::team {
namespace {

constexpr std::size_t max_unsent_messages = 256;

// In a chat's markup, nothing in it can make a link or a mention.
std::string as_code(std::string_view text) {
  std::string shown = visible(cut(text, 200));
  for (const std::string_view sign : {"`", "<", ">", "&"})
    shown = replace_all(shown, sign, percent_encode(sign));
  return format("`{}`", shown);
}

// As Slack, Mattermost, Google Chat and Teams take it.
std::string chat_message(const state::PostedPrompt& prompt, std::string_view page_url) {
  const std::string text = format(
      "toolgate: a call of {} by {} waits for {}: {}#{}", as_code(prompt.identity),
      as_code(prompt.person),
      prompt.approvers.empty() ? "their answer" : as_code(describe_approvers(prompt.approvers)),
      page_url, prompt.id);
  return JsonObject().string("text", text).take();
}

}  // namespace

void Webhook::tell(const state::PostedPrompt& prompt) {
  if (unsent_.size() < max_unsent_messages) unsent_.push_back(chat_message(prompt, page_url_));
  if (sending_.empty()) sending_.start(send_all());
}

// The URL is a secret, so no error shows more than its host.
Task<> Webhook::send_all() {
  HttpClient client({.max_unread_bytes = max_http_head_bytes});
  HttpHead head{.method = "POST"};
  head.set("Content-Type", "application/json");
  for (; !unsent_.empty(); unsent_.pop_front()) {
    const auto answer =
        co_await within(std::chrono::seconds(10), client.send(url_, head, unsent_.front()));
    if (!answer || !*answer) {
      log_line(format("the webhook at {} cannot be reached", url_.origin()));
    } else if (const int status = (*answer)->head.status; status / 100 != 2) {
      log_line(format("the webhook at {} answered with the status {}", url_.origin(), status));
    }
  }
}

}  // namespace toolgate::team
