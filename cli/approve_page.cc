#include "cli/approve_page.h"

#include <algorithm>
#include <array>

#include "base/diff.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/output.h"

namespace toolgate::cli {
namespace {

constexpr std::array<std::string_view, 4> lettered_choices{"deny", "once", "session", "always"};

Colour colour_of_change(std::string_view line) {
  if (line.starts_with("+ ")) return Colour::green;
  return line.starts_with("- ") ? Colour::red : Colour::none;
}

}  // namespace

std::vector<std::string> wrapped_rows(std::string_view line, std::size_t columns) {
  const std::string text = replace_all(line, "\t", "    ");
  std::vector<std::string> rows(1);
  std::size_t used = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = std::max<std::size_t>(utf8_length(rest), 1);
    // Every wide character takes three bytes or more. A guess that is too wide hides nothing.
    const std::size_t width = length < 3 ? 1 : 2;
    if (used + width > columns) {
      rows.emplace_back("    ↪ ");
      used = 7;
    }
    rows.back() += rest.substr(0, length);
    rest.remove_prefix(length);
    used += width;
  }
  return rows;
}

std::vector<std::string> prompt_rows(const state::PostedPrompt& prompt, bool is_whole,
                                     std::size_t columns) {
  std::vector<std::string> rows;
  const auto add = [&](std::string_view line, Colour colour) {
    for (const std::string& row : wrapped_rows(line, columns))
      rows.push_back(coloured(row, colour));
  };
  const auto add_file_diff = [&](const state::PostedPrompt::Edit& edit) {
    add(format("  change to {}:", visible(relative_path(edit.path, prompt.project))), Colour::none);
    if (!edit.caveat.empty()) add("  " + visible(edit.caveat), Colour::red);
    const std::string diff = line_diff(edit.before, edit.after);
    for (const std::string_view line : split(diff, '\n')) {
      if (!line.empty()) add(format("    {}", line), colour_of_change(line));
    }
  };

  if (!prompt.person.empty()) {
    const std::string others = describe_approvers(prompt.approvers);
    add(visible(format("Called by {}{}", prompt.person,
                       others.empty() ? "" : ", and waits for " + others)),
        Colour::none);
  }
  const std::string text = visible_lines(is_whole ? prompt.whole_text : prompt.text);
  bool is_in_edit = false;
  for (const std::string_view line : split(text, '\n')) {
    is_in_edit = line == "  edit:" || (is_in_edit && line.starts_with("    "));
    if (prompt.edit && line == "It asks because of:") add_file_diff(*prompt.edit);
    if (prompt.edit && !line.empty() && line == prompt.edit->caveat) continue;
    // The file's diff says the same better.
    if (prompt.edit && !is_whole && (is_in_edit || line.starts_with("  content: "))) continue;
    add(line, colour_of_change(is_in_edit ? line.substr(4) : line));
  }
  return rows;
}

std::string choice_keys(const state::PostedPrompt& prompt) {
  std::string keys;
  char digit = '1';
  for (const auto& choice : prompt.choices)
    keys += std::ranges::count(lettered_choices, choice.word) > 0 ? choice.word.front() : digit++;
  return keys;
}

std::vector<std::string> hint_rows(const std::vector<std::string>& hints, std::size_t columns) {
  std::vector<std::string> rows;
  for (const std::string& hint : hints) {
    if (rows.empty() || rows.back().size() + 2 + hint.size() > columns) {
      rows.push_back(hint);
    } else {
      rows.back() += "  " + hint;
    }
  }
  return rows;
}

}  // namespace toolgate::cli
