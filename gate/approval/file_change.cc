#include "gate/approval/file_change.h"

#include <algorithm>
#include <cstdint>
#include <span>

#include "base/text.h"
#include "ruleset/engine/agent_tools.h"

namespace toolgate {
namespace {

enum class ChangeForm : std::uint8_t { content, swap, swaps, patch };

struct ChangingTool {
  Source source = Source::host;
  std::string_view agent;
  std::string_view tool;
  ChangeForm form = ChangeForm::content;
  std::string_view text = "content";  // Or the old text, for a swap.
  std::string_view new_text;
  std::string_view everywhere;
};

// clang-format off
constexpr ChangingTool changing_tools[] = {
    {Source::builtin, "", "write"},
    {Source::builtin, "", "edit", ChangeForm::swap, "old_string", "new_string", "replace_all"},
    {Source::mcp, "", "write_file"},
    {Source::mcp, "", "edit_file", ChangeForm::swaps, "oldText", "newText"},
    {Source::host, "claude", "Write"},
    {Source::host, "claude", "Edit", ChangeForm::swap, "old_string", "new_string", "replace_all"},
    {Source::host, "claude", "MultiEdit", ChangeForm::swaps, "old_string", "new_string", "replace_all"},
    {Source::host, "codex", "apply_patch", ChangeForm::patch, "command"},
    {Source::host, "gemini", "write_file"},
    {Source::host, "gemini", "replace", ChangeForm::swap, "old_string", "new_string", "allow_multiple"},
    {Source::host, "opencode", "write"},
    {Source::host, "opencode", "edit", ChangeForm::swap, "oldString", "newString", "replaceAll"},
    {Source::host, "opencode", "multiedit", ChangeForm::swaps, "oldString", "newString", "replaceAll"},
    {Source::host, "opencode", "apply_patch", ChangeForm::patch, "patchText"},
};
// clang-format on

TextSwap swap_in(Json edit, const ChangingTool& tool) {
  const auto text = [&](std::string_view key) {
    return with_line_feeds(edit[key].string().value_or(""));
  };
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

std::optional<FileChange> change_as_spelled(const ChangingTool& tool, Json arguments) {
  FileChange change;
  const auto text = arguments[tool.text].string();
  switch (tool.form) {
    case ChangeForm::content:
      if (!text) return std::nullopt;
      change.keeps_line_endings = tool.source == Source::builtin;
      change.content = change.keeps_line_endings ? with_line_feeds(*text) : *text;
      return change;
    case ChangeForm::patch:
      if (!text) return std::nullopt;
      return change_in_patch(with_line_feeds(*text));
    case ChangeForm::swap:
      change.swaps = {swap_in(arguments, tool)};
      // With no old text, an agent's edit writes the whole file.
      if (tool.source == Source::host && change.swaps.front().from.empty())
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
  const auto* tool = std::ranges::find_if(changing_tools, [&](const ChangingTool& each) {
    return each.source == identity.source() && each.tool == identity.name() &&
           (each.source == Source::mcp || each.agent == identity.origin());
  });
  if (tool == std::end(changing_tools)) return std::nullopt;
  std::optional<FileChange> change = change_as_spelled(*tool, arguments);
  if (change && tool->source == Source::host && !names_one_written_file(identity, arguments))
    change->fits_one_file = false;
  return change;
}

std::string with_line_feeds(std::string_view text) {
  return replace_all(text, "\r\n", "\n");
}

}  // namespace toolgate
