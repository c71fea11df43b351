#include "agents/rules/text_rules.h"

#include "agents/rules/wildcards.h"
#include "base/json.h"
#include "base/text.h"
#include "ruleset/engine/agent_facts.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view word_start = R"re((^|[\s;&|(`'"]))re";
constexpr std::string_view word_end = R"re(($|[\s;&|)`'"]))re";

}  // namespace

std::vector<std::string> shell_tool_patterns() {
  std::vector<std::string> patterns{"builtin::bash", "host:*:Bash"};
  for (const AgentFacts& agent : all_agent_facts()) {
    for (const AgentToolRow& row : agent.tools) {
      if (row.holds == Holds::line && row.argument == "command" && row.tool != "Bash")
        patterns.push_back(format("host:{}:{}", agent.name, row.tool));
    }
  }
  return patterns;
}

std::string escape_regex(std::string_view text) {
  std::string regex;
  for (const char byte : text) {
    if (byte >= '\0' && byte < ' ') {
      regex += format("\\x{:02x}", static_cast<int>(byte));
      continue;
    }
    if (std::string_view(R"(\.+*?()|[]{}^$)").contains(byte)) regex += '\\';
    regex += byte;
  }
  return regex;
}

std::string regex_of_command_text(std::string_view wildcard) {
  const bool has_start = !wildcard.starts_with('*');
  const bool has_end = !wildcard.ends_with('*') || wildcard.ends_with(" *");
  while (wildcard.starts_with('*')) wildcard.remove_prefix(1);
  while (wildcard.ends_with('*')) wildcard.remove_suffix(1);
  while (has_end && wildcard.ends_with(' ')) wildcard.remove_suffix(1);
  std::string regex(has_start ? word_start : "");
  char last = '\0';
  for (const char given : wildcard) {
    const char byte = std::string_view("\t\r\n").contains(given) ? ' ' : given;
    if (byte == ' ' || byte == '*') {
      if (byte != last) regex += byte == ' ' ? R"(\s+)" : ".*";
    } else {
      regex += byte == '?' ? "." : escape_regex({&byte, 1});
    }
    last = byte;
  }
  return regex.append(has_end ? word_end : "");
}

std::vector<std::string> command_texts_of(std::string_view condition) {
  constexpr std::string_view start = "command = regex ";
  if (!condition.starts_with(start)) return {};
  const auto regex = Json::parse(condition.substr(start.size())).value_or(Json()).string();
  if (!regex) return {};
  std::string_view inner = *regex;
  if (inner.starts_with(word_start)) inner.remove_prefix(word_start.size());
  if (inner.ends_with(word_end)) inner.remove_suffix(word_end.size());
  std::vector<std::string> texts;
  for (const RegexChoice& choice : choices_of_regex(inner)) {
    // Agents give a meaning of their own to these.
    std::string text = replace_all(choice.wildcard, "\\", "*");
    text = replace_all(replace_all(text, "{env:", "*env:"), "{file:", "*file:");
    texts.push_back(format("*{}*", text));
  }
  return texts;
}

}  // namespace toolgate::agents
