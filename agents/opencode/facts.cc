// What the engine knows of opencode.
#include <cctype>

#include "ruleset/engine/agent_facts.h"
#include "ruleset/engine/agent_tools.h"

namespace toolgate::inline ruleset {
namespace {

bool is_word_byte(unsigned char byte) {
  return std::isalnum(byte) != 0 || byte == '_';
}

// A path ends at a comma, a backtick, and a dot that ends the word or comes before another.
std::set<std::string> opencode_mentions(std::string_view prompt) {
  std::set<std::string> paths;
  for (const std::string_view word : words_between_spaces(prompt)) {
    const auto is_in_name = [&](std::size_t at) {
      return at < word.size() && !std::string_view("`,.").contains(word[at]);
    };
    for (std::size_t at = word.find('@'); at < word.size(); at = word.find('@', at)) {
      const bool is_joined = at > 0 && (is_word_byte(word[at - 1]) || word[at - 1] == '`');
      const std::size_t start = ++at;
      if (is_joined) continue;
      if (word.substr(at).starts_with('.')) ++at;
      while (is_in_name(at) || (word.substr(at).starts_with('.') && is_in_name(at + 1))) ++at;
      if (at > start) paths.emplace(word.substr(start, at - start));
    }
  }
  return paths;
}

}  // namespace

AgentFacts opencode_facts() {
  using enum Holds;
  return {
      .name = "opencode",
      .tools = {{"bash", "command", line, needed, "workdir"},
                {"read", "filePath", read_path},
                {"write", "filePath", written_path},
                {"edit", "filePath", edited_path},
                {"multiedit", "filePath", edited_path},
                {"apply_patch", "patchText", patch},
                {"list", "path", read_path, or_here},
                {"glob", "path", read_path, or_here},
                {"glob", "pattern", glob, needed, "path"},
                {"grep", "path", read_path, or_here},
                {"grep", "include", filter, may_lack, "path"},
                {"lsp", "filePath", read_path},
                {"webfetch", "url", url},
                {"todowrite"}},
      .other_tools = {{"task", "prompt", prose_with_mentions, may_lack}},
      .changing_tools = {{"write"},
                         {"edit", ChangeForm::swap, "oldString", "newString", "replaceAll"},
                         {"multiedit", ChangeForm::swaps, "oldString", "newString", "replaceAll"},
                         {"apply_patch", ChangeForm::patch, "patchText"}},
      .secrets = {"~/.local/share/opencode/auth.json", "~/.local/share/opencode/mcp-auth.json"},
      .settings_names = {".opencode", "opencode.json", "opencode.jsonc"},
      .settings_files = {"~/.config/opencode"},
      .relocations = {{"OPENCODE_CONFIG_DIR", ".config/opencode"},
                      {"OPENCODE_CONFIG", ".config/opencode"}},
      .skills = {{".config/opencode", "skills"}, {".config/opencode", "skill"}},
      .notes = {"plans/*.md"},
      .keeps_notes_in_project = true,
      .mentions_start_at_top = true,
      .mentions = opencode_mentions};
}

}  // namespace toolgate::inline ruleset
