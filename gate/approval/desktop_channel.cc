#include "gate/approval/desktop_channel.h"

#include <algorithm>
#include <csignal>

#include "base/async/line_reader.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "state/prompts/board_files.h"

namespace toolgate::gate {
namespace {

// A desktop cuts a longer text, and nobody can be asked to accept what they are not shown.
constexpr std::size_t longest_notification = 1500;

// Some desktops show no more than three.
constexpr std::pair<std::string_view, std::string_view> buttons[] = {
    {"deny", "Deny"}, {"once", "Allow once"}, {"session", "Allow for the session"}};

bool has_desktop() {
  return !environment_variable("DBUS_SESSION_BUS_ADDRESS").empty() &&
         !(environment_variable("DISPLAY") + environment_variable("WAYLAND_DISPLAY")).empty();
}

// notify-send reads backslash escapes in the body, and the desktop reads markup.
std::string as_body(std::string_view text) {
  std::string body(text);
  for (const auto& [sign, escaped] :
       {std::pair{"\\", "\\\\"}, {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}})
    body = replace_all(body, sign, escaped);
  return body;
}

// Interrupted, it takes its notification down.
Task<> take_down(std::unique_ptr<sandbox::Process> notifier) {
  notifier->signal_group(SIGINT);
  co_await within(std::chrono::seconds(1), notifier->wait());
}

}  // namespace

bool has_approver(const state::Workspace& workspace) {
  const state::BoardFolder board(workspace.folders.state);
  return board.is_attended(board.list(), workspace.project.root);
}

Task<std::optional<std::string>> DesktopChannel::ask(const Question& question) {
  // The buttons say what an answer covers.
  const std::string text = question.text.substr(0, question.text.rfind("\nAn answer covers:"));
  if (!has_desktop() || text.size() > longest_notification || has_approver(workspace_))
    co_return std::nullopt;
  Command command{.words = {"notify-send", "--app-name=toolgate", "--urgency=critical"},
                  .environment = environment_avoiding(workspace_.project.root),
                  .cwd = "/"};
  for (const auto& [choice, label] : buttons) {
    if (std::ranges::count(question.choices, choice) > 0)
      command.words.push_back(format("--action={}={}", choice, label));
  }
  const std::string title = format("toolgate: {} in {}", workspace_.options.agent,
                                   visible(base_name(workspace_.project.root)));
  command.words.insert(command.words.end(),
                       {"--", title, as_body(text.substr(text.find('\n') + 1))});
  auto child = sandbox::spawn({.command = std::move(command)});
  if (!child) co_return std::nullopt;
  const ScopeExit leave([&] { closing_.start(take_down(std::move(child->process))); });
  const Result<std::string> printed = co_await read_all(std::move(child->output), 4096);
  const auto chosen =
      std::ranges::find(question.choices, without_spaces_around(printed.value_or("")));
  co_return chosen == question.choices.end() ? std::nullopt : std::optional(*chosen);
}

}  // namespace toolgate::gate
