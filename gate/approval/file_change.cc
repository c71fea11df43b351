#include "gate/approval/file_change.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "ruleset/engine/agent_facts.h"
#include "ruleset/engine/agent_tools.h"

namespace toolgate::gate {
namespace {

constexpr ChangingTool changing_builtins[] = {
    {"write"}, {"edit", ChangeForm::swap, "old_string", "new_string", "replace_all"}};
constexpr ChangingTool changing_server_tools[] = {
    {"write_file"}, {"edit_file", ChangeForm::swaps, "oldText", "newText"}};

std::span<const ChangingTool> changing_tools_beside(const Identity& identity) {
  if (identity.source() == Source::builtin) return changing_builtins;
  if (identity.source() == Source::mcp) return changing_server_tools;
  if (identity.source() == Source::host) return facts_of(identity.origin()).changing_tools;
  return {};
}

TextSwap swap_in(Json edit, const ChangingTool& tool) {
  const auto text = [&](std::string_view key) { return with_line_feeds(edit[key].text()); };
  return {text(tool.text), text(tool.new_text),
          !tool.everywhere.empty() && edit[tool.everywhere].boolean() == true};
}

// Each line that is not understood stands on both sides, so that nothing is left out.
TextSwap sides_of(const std::vector<std::string_view>& lines) {
  TextSwap sides{"\n", "\n"};
  for (const std::string_view line : lines) {
    const std::string_view text = line.substr(line.find_first_of(" +-") == 0 ? 1 : 0);
    if (!line.starts_with('+')) sides.from.append(text).append("\n");
    if (!line.starts_with('-')) sides.to.append(text).append("\n");
  }
  return sides;
}

FileChange change_in_patch(std::string_view patch) {
  std::vector<std::string_view> lines = split(patch, '\n');
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  std::erase_if(lines, [](std::string_view line) {
    return line == "*** Begin Patch" || line == "*** End Patch" || line == "*** End of File";
  });
  FileChange whole{.swaps = {sides_of(lines)}, .swaps_lines = true, .fits_one_file = false};
  if (lines.size() < 2) return whole;

  std::vector<std::vector<std::string_view>> hunks(1);
  for (const std::string_view line : std::span(lines).subspan(1)) {
    if (line.starts_with("@@")) {
      if (!hunks.back().empty()) hunks.emplace_back();
    } else if (line.empty() || line.find_first_of(" +-") == 0) {
      hunks.back().push_back(line);
    } else {
      return whole;
    }
  }
  FileChange change{.swaps_lines = true};
  for (const auto& hunk : hunks) change.swaps.push_back(sides_of(hunk));
  if (lines.front().starts_with("*** Update File:")) return change;
  if (!lines.front().starts_with("*** Add File:") || hunks.size() > 1 ||
      change.swaps.front().from != "\n")
    return whole;
  return {.content = change.swaps.front().to.substr(1), .keeps_line_endings = false};
}

std::optional<FileChange> change_as_spelled(const ChangingTool& tool, Source source,
                                            Json arguments) {
  FileChange change;
  const auto text = arguments[tool.text].string();
  switch (tool.form) {
    case ChangeForm::content:
      if (!text) return std::nullopt;
      change.keeps_line_endings = source == Source::builtin;
      change.content = change.keeps_line_endings ? with_line_feeds(*text) : *text;
      return change;
    case ChangeForm::patch:
      if (!text) return std::nullopt;
      return change_in_patch(with_line_feeds(*text));
    case ChangeForm::swap:
      if (!text && arguments[tool.new_text].is_missing()) return std::nullopt;
      change.swaps = {swap_in(arguments, tool)};
      // With no old text, an agent's edit writes the whole file.
      if (source == Source::host && change.swaps.front().from.empty())
        return FileChange{.content = change.swaps.front().to};
      return change;
    case ChangeForm::swaps:
      for (const Json edit : arguments["edits"].elements())
        change.swaps.push_back(swap_in(edit, tool));
  }
  if (change.swaps.empty()) return std::nullopt;
  return change;
}

// An agent may tidy a path in more than one way, and a patch may name several.
bool names_one_written_file(const Identity& identity, Json arguments) {
  const auto effects = agent_tool_effects(identity, arguments);
  return effects && std::ranges::count(*effects, EffectKind::write, &NamedEffect::kind) == 1 &&
         std::ranges::count(*effects, EffectKind::remove, &NamedEffect::kind) == 0;
}

}  // namespace

std::optional<FileChange> change_asked_by(const Identity& identity, Json arguments) {
  const auto tools = changing_tools_beside(identity);
  const auto tool = std::ranges::find(tools, identity.name(), &ChangingTool::tool);
  if (tool == tools.end()) return std::nullopt;
  std::optional<FileChange> change = change_as_spelled(*tool, identity.source(), arguments);
  if (change && identity.source() == Source::host && !names_one_written_file(identity, arguments))
    change->fits_one_file = false;
  return change;
}

std::string with_line_feeds(std::string_view text) {
  return replace_all(text, "\r\n", "\n");
}

}  // namespace toolgate::gate
