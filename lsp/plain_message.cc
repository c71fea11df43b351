#include "lsp/plain_message.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/json.h"
#include "base/text.h"

namespace toolgate::lsp {
namespace {

struct MessageAction {
  std::string word;
  std::string title;
};

using ActionTitle = std::pair<std::string_view, std::string_view>;
constexpr ActionTitle call_action_titles[] = {{"deny", "Deny"},
                                              {"once", "Allow once"},
                                              {"session", "Allow for session"},
                                              {"always", "Always allow"}};

// Wider scopes are left to front ends that have room to say what they cover.
std::vector<MessageAction> message_actions(const state::PostedPrompt& prompt) {
  std::vector<MessageAction> actions;
  for (const state::PostedPrompt::Choice& choice : prompt.choices) {
    const auto* known = std::ranges::find(call_action_titles, choice.word, &ActionTitle::first);
    if (known != std::end(call_action_titles)) {
      actions.push_back({choice.word, std::string(known->second)});
    } else if (prompt.identity.empty() && !choice.word.empty()) {
      char& first = actions.emplace_back(choice.word, choice.word).title.front();
      first = static_cast<char>(std::toupper(static_cast<unsigned char>(first)));
    }
  }
  return actions;
}

bool starts_markup(std::string_view line, std::size_t at, bool may_define_link) {
  const auto is_name = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const std::string_view rest = line.substr(at + 1);
  const bool follows_bracket = at > 0 && line[at - 1] == ']';
  switch (line[at]) {
    case '(':
      return follows_bracket;
    case ':':
      return follows_bracket && may_define_link;
    case '<':
      return !rest.empty() && (is_name(rest[0]) || std::string_view("/!?").contains(rest[0]));
    case '&': {
      const auto* end = std::ranges::find_if_not(rest, is_name);
      return rest.starts_with('#') || (end != rest.begin() && end != rest.end() && *end == ';');
    }
    default:
      return false;
  }
}

}  // namespace

std::string without_markup(std::string_view text) {
  std::string plain;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t first = line.find_first_not_of(" \t>+-*");
    const bool may_define_link = first != std::string_view::npos && line[first] == '[';
    for (std::size_t at = 0; at < line.size(); ++at) {
      if (starts_markup(line, at, may_define_link)) {
        plain += format("\\x{:02X}", static_cast<int>(line[at]));
      } else {
        plain += line[at];
      }
    }
    plain += '\n';
  }
  plain.pop_back();
  return plain;
}

std::string plain_message_params(const state::PostedPrompt& prompt, const std::string& heading) {
  std::vector<std::string> actions;
  const auto add = [&](std::string_view title) {
    actions.push_back(JsonObject().string("title", title).take());
  };
  for (const MessageAction& action : message_actions(prompt)) add(action.title);
  if (prompt.is_cut) add(show_all_action);
  return JsonObject()
      .integer("type", 2)  // A warning: editors let lesser messages fade.
      .string("message", without_markup(heading + prompt.text))
      .raw("actions", json_array(actions))
      .take();
}

std::optional<std::string> choice_of_action(const state::PostedPrompt& prompt,
                                            std::string_view title) {
  for (const MessageAction& action : message_actions(prompt)) {
    if (action.title == title) return action.word;
  }
  return std::nullopt;
}

}  // namespace toolgate::lsp
