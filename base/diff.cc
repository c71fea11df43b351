#include "base/diff.h"

#include <algorithm>
#include <vector>

#include <dtl/dtl.hpp>

#include "base/format.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

using Lines = std::vector<std::string_view>;

struct Change {
  char mark;
  std::string_view line;
};

bool ends_mid_line(std::string_view text) {
  return !text.empty() && !text.ends_with('\n');
}

Lines lines_of(std::string_view text, bool with_breaks) {
  Lines lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines.push_back(text.substr(0, with_breaks ? end + 1 : end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

void append(std::vector<Change>& changes, char mark, auto first, auto last) {
  for (; first != last; ++first) changes.push_back({mark, *first});
}

// The shortest script takes quadratic time, so a larger change is shown as a replacement.
void append_script(std::vector<Change>& changes, const Lines& before, const Lines& after) {
  constexpr std::size_t max_compared_lines = 2000;
  if (before.size() + after.size() > max_compared_lines) {
    append(changes, '-', before.begin(), before.end());
    append(changes, '+', after.begin(), after.end());
    return;
  }
  dtl::Diff<std::string_view> diff(before, after);
  diff.compose();
  std::vector<std::string_view> added;  // Held back, since people expect the old lines first.
  for (const auto& [line, edit] : diff.getSes().getSequence()) {
    if (edit.type == dtl::SES_ADD) {
      added.push_back(line);
    } else if (edit.type == dtl::SES_DELETE) {
      changes.push_back({'-', line});
    } else {
      append(changes, '+', added.begin(), added.end());
      added.clear();
      changes.push_back({' ', line});
    }
  }
  append(changes, '+', added.begin(), added.end());
}

std::vector<Change> changes_between(const Lines& before, const Lines& after) {
  const auto [old_start, new_start] = std::ranges::mismatch(before, after);
  const auto [old_end, new_end] = std::mismatch(before.rbegin(), std::reverse_iterator(old_start),
                                                after.rbegin(), std::reverse_iterator(new_start));
  std::vector<Change> changes;
  append(changes, ' ', before.begin(), old_start);
  append_script(changes, {old_start, old_end.base()}, {new_start, new_end.base()});
  append(changes, ' ', old_end.base(), before.end());
  return changes;
}

}  // namespace

std::string line_diff(std::string_view before, std::string_view after) {
  constexpr std::ptrdiff_t context = 2;
  const bool ends_differ = ends_mid_line(before) != ends_mid_line(after);
  const std::vector<Change> changes =
      changes_between(lines_of(before, ends_differ), lines_of(after, ends_differ));
  std::string text;
  bool skipping = false;
  for (auto at = changes.begin(); at != changes.end(); ++at) {
    const bool near_change = std::any_of(at - std::min(context, at - changes.begin()),
                                         at + std::min(context + 1, changes.end() - at),
                                         [](const Change& change) { return change.mark != ' '; });
    if (near_change) {
      text.append({at->mark, ' '}).append(visible_lines(at->line));
      if (!at->line.ends_with('\n')) text += ends_differ ? "\n\\ No line break at the end\n" : "\n";
    }
    if (!near_change && !skipping) text += "  …\n";
    skipping = !near_change;
  }
  return text;
}

std::string fragment_diff(std::string_view before, std::string_view after) {
  if (!ends_mid_line(before) && !ends_mid_line(after)) return line_diff(before, after);
  return line_diff(format("{}\n", before), format("{}\n", after));
}

}  // namespace toolgate::inline base
