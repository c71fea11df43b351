#include "team/prompt_feed.h"

#include <ctime>

#include "base/diff.h"
#include "base/os/files.h"
#include "base/text.h"
#include "mcp/http_streams.h"

namespace toolgate::team {
namespace {

std::string page_json(const state::PostedPrompt& prompt) {
  JsonObject object;
  object.string("id", prompt.id).string("user", prompt.person);
  object.string("identity", visible(prompt.identity)).string("text", prompt.whole_text);
  object.string("approvers", visible(describe_approvers(prompt.approvers)));
  object.boolean("waiting", prompt.is_awaited);
  object.raw("choices",
             json_string_array(mapped(prompt.choices, &state::PostedPrompt::Choice::word)));
  if (const auto& edit = prompt.edit) {
    object.string("path", visible(relative_path(edit->path, prompt.project)));
    object.string("diff", line_diff(edit->before, edit->after));
  }
  return object.take();
}

}  // namespace

Task<Result<>> PromptFeed::open() {
  if (approver_) co_return Result<>();
  const auto on_posted = std::bind_front(&PromptFeed::show, this);
  auto opened = gate_.stores().open_approver(
      {on_posted, std::bind_front(&PromptFeed::drop, this), on_posted});
  if (!opened) co_return std::unexpected(opened.error());
  approver_ = std::move(*opened);
  co_await next_event();  // By then it has looked.
  co_return Result<>();
}

// On one machine, the board also has the prompts of gates that are no gateway.
void PromptFeed::show(const state::PostedPrompt& prompt) {
  if (prompt.person.empty()) return;
  auto shown = std::ranges::find(shown_, prompt.id, &Shown::id);
  if (shown == shown_.end()) shown = shown_.emplace(shown_.end());
  *shown = {prompt.id, prompt.person, prompt.approvers, page_json(prompt), ++version_};
  changed_.notify();
}

void PromptFeed::drop(const std::string& id) {
  shown_.remove_if([&](const Shown& one) { return one.id == id; });
  ++version_;
  changed_.notify();
}

Result<state::Approver::AnswerGoes> PromptFeed::answer(const Person& person, const std::string& id,
                                                       std::string_view decision,
                                                       std::string_view note) {
  const auto shown = std::ranges::find(shown_, id, &Shown::id);
  if (shown == shown_.end()) return state::prompt_is_gone(id);
  if (!may_answer(person, shown->person, shown->approvers)) {
    if (shown->person != person.name) return state::prompt_is_gone(id);
    return fail("its caller cannot answer it; it waits for {}",
                describe_approvers(shown->approvers));
  }
  auto goes = approver_->answer(id, decision, note, person.name);
  if (goes) drop(id);
  return goes;
}

// A caller also sees what waits for others.
std::string PromptFeed::events_for(const Person& person,
                                   std::map<std::string, std::uint64_t>& sent) const {
  std::string events;
  std::map<std::string, std::uint64_t> before = std::exchange(sent, {});
  for (const Shown& one : shown_) {
    const bool may = may_answer(person, one.person, one.approvers);
    if (!may && one.person != person.name) continue;
    sent[one.id] = one.version;
    if (const auto known = before.extract(one.id); known && known.mapped() == one.version) continue;
    events += format("event: prompt\ndata: {}\n\n",
                     Json::trusted(one.json).with("answerable", may ? "true" : "false"));
  }
  for (const auto& [id, version] : before)
    events += format("event: gone\ndata: {}\n\n", json_quote(id));
  return events;
}

Task<bool> PromptFeed::stream(mcp::HttpVisit& visit, SignedIn viewer) {
  co_await unless(send_events(visit, std::move(viewer)), mcp::until_client_leaves(visit.client));
  co_return false;
}

Task<> PromptFeed::send_events(mcp::HttpVisit& visit, SignedIn viewer) {
  visit.answer.set("Content-Type", "text/event-stream");
  visit.answer.set("X-Accel-Buffering", "no");
  visit.answer.set("Connection", "close");
  std::map<std::string, std::uint64_t> sent;
  std::uint64_t seen = version_;
  std::string bytes = visit.answer.text() + events_for(viewer.person, sent);
  bytes += "event: listed\ndata: {}\n\n";
  while (std::time(nullptr) < viewer.expires) {
    const bool is_written = co_await visit.client.write(bytes);
    if (!is_written) co_return;
    if (seen == version_) co_await within(std::chrono::seconds(15), wait_for(changed_.changed()));
    const bool has_news = std::exchange(seen, version_) != version_;
    bytes = has_news ? events_for(viewer.person, sent) : ":\n\n";
  }
}

}  // namespace toolgate::team
