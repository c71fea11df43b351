#include "tools/files/file_text.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace toolgate::tools {
namespace {

// Takes the last line off `text`, and returns it with its ending.
std::string_view take_last_line(std::string_view& text) {
  const std::size_t start = text.substr(0, text.size() - 1).rfind('\n') + 1;
  const std::string_view line = text.substr(start);
  text.remove_suffix(line.size());
  return line;
}

bool is_same_line(std::string_view old, std::string_view fresh) {
  return old == fresh || (old.ends_with("\r\n") && fresh.ends_with('\n') &&
                          without_ending(old) == without_ending(fresh));
}

// Takes the lines that the two share at one end off both, and returns their size in `old`.
std::size_t take_shared_lines(std::string_view& old, std::string_view& fresh,
                              std::string_view (*take)(std::string_view&)) {
  const std::size_t size = old.size();
  while (!old.empty() && !fresh.empty()) {
    std::string_view old_rest = old;
    std::string_view fresh_rest = fresh;
    if (!is_same_line(take(old_rest), take(fresh_rest))) break;
    old = old_rest;
    fresh = fresh_rest;
  }
  return size - old.size();
}

// For each text of a line, whether its occurrences end in CRLF, the first one last.
using EndingsByLine = std::unordered_map<std::string_view, std::vector<bool>>;

EndingsByLine endings_by_line(std::string_view text) {
  EndingsByLine endings;
  while (!text.empty()) {
    const std::string_view line = take_last_line(text);
    if (line.ends_with('\n')) endings[without_ending(line)].push_back(line.ends_with("\r\n"));
  }
  return endings;
}

std::size_t count_crlf(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find("\r\n", at)) != std::string_view::npos; ++at) ++count;
  return count;
}

}  // namespace

std::string noting_lost_bytes(std::string text) {
  if (is_utf8(text)) return text;
  if (!text.ends_with('\n')) text += '\n';
  return text +
         "[U+FFFD stands for bytes that are not UTF-8 here, so this differs from the real text. "
         "Do not write that character to a file.]";
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::size_t count_line_feeds(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++at) ++count;
  return count;
}

std::string_view take_whole_line(std::string_view& text) {
  const std::size_t feed = text.find('\n');
  const std::string_view line = feed == std::string_view::npos ? text : text.substr(0, feed + 1);
  text.remove_prefix(line.size());
  return line;
}

std::string_view without_ending(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
  return line;
}

std::string_view foreign_format(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    return "UTF-16 text, which counts as binary until it is converted (iconv -f UTF-16 -t UTF-8)";
  }
  return start.substr(0, 8192).contains('\0') ? "a binary file" : "";
}

std::string numbered_line(std::size_t number, std::string_view start, std::size_t length) {
  if (length <= gate::shown_line_bytes) return format("{:6}\t{}\n", number, start);
  std::size_t kept = gate::shown_line_bytes;
  while (kept > gate::shown_line_bytes - 3 && (start[kept] & 0xC0) == 0x80) --kept;
  return format("{:6}\t{}{}{} more bytes]\n", number, start.substr(0, kept), gate::line_cut_mark,
                length - kept);
}

bool mostly_crlf(std::string_view text) {
  return 2 * count_crlf(text) > count_line_feeds(text);
}

std::string with_endings_of(std::string_view old, std::string_view fresh, bool crlf) {
  const std::string_view all = old;
  std::string text(all.substr(0, take_shared_lines(old, fresh, take_whole_line)));
  const std::size_t tail = take_shared_lines(old, fresh, take_last_line);
  const bool uniform = count_crlf(old) == (crlf ? count_line_feeds(old) : 0);
  EndingsByLine endings = uniform ? EndingsByLine() : endings_by_line(old);
  while (!fresh.empty()) {
    const std::string_view line = take_whole_line(fresh);
    const std::string_view body = without_ending(line);
    bool wants_crlf = crlf;
    if (const auto known = endings.find(body); known != endings.end() && !known->second.empty()) {
      wants_crlf = known->second.back();
      known->second.pop_back();
    }
    text.append(body).append(wants_crlf && line.ends_with('\n') ? "\r\n"
                                                                : line.substr(body.size()));
  }
  return text.append(all.substr(all.size() - tail));
}

}  // namespace toolgate::tools
