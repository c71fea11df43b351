// The tools `write` and `edit`, which change a file's text and keep its line endings.
#include <algorithm>
#include <cstring>
#include <vector>

#include "base/text.h"
#include "mcp/tool_result.h"
#include "rpc/reply.h"
#include "tools/files/bodies.h"
#include "tools/files/file_access.h"
#include "tools/files/file_text.h"
#include "tools/files/replace_file.h"

namespace toolgate::tools {
namespace {

constexpr std::size_t max_edited_bytes = 32'000'000;
constexpr std::size_t max_named_lines = 20;
constexpr std::size_t lines_around_edit = 3;
constexpr std::size_t max_edit_lines_shown = 30;

// Unlike find(), memmem takes linear time whatever the needle. Gives the size if there is none.
std::size_t find_text(std::string_view text, std::string_view needle, std::size_t from) {
  const void* found = memmem(text.data() + from, text.size() - from, needle.data(), needle.size());
  if (found == nullptr) return text.size();
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

struct Occurrences {
  std::size_t count = 0;  // Of those that do not overlap.
  std::size_t first = 0;
  std::vector<std::size_t> lines;  // Of the first few.

  std::string where() const {
    std::vector<std::string> numbers;
    numbers.reserve(lines.size());
    for (const std::size_t line : lines) numbers.push_back(std::to_string(line));
    numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
    return format("on line{} {}{}", numbers.size() == 1 ? "" : "s", join(numbers, ", "),
                  count > lines.size() ? " and further on" : "");
  }
};

Occurrences find_occurrences(std::string_view text, std::string_view needle) {
  Occurrences found{.first = find_text(text, needle, 0), .lines = {}};
  std::size_t line = 1;
  std::size_t counted = 0;
  for (std::size_t at = found.first; at < text.size();
       at = find_text(text, needle, at + needle.size())) {
    if (++found.count > max_named_lines) continue;
    line += count_line_feeds(text.substr(counted, at - counted));
    counted = at;
    found.lines.push_back(line);
  }
  return found;
}

std::string advice_on_no_match(std::string_view text, std::string_view needle) {
  if (needle.contains("\uFFFD")) {
    return "U+FFFD may stand for bytes that are not UTF-8: choose text beside it.";
  }
  needle.remove_prefix(std::min(needle.size(), needle.find_first_not_of(" \t\n")));
  needle = needle.substr(0, needle.find('\n'));
  needle = needle.substr(0, needle.find_last_not_of(" \t") + 1);
  const Occurrences near = needle.empty() ? Occurrences() : find_occurrences(text, needle);
  if (near.count == 0)
    return "Read the file again and copy the text exactly, without line numbers.";
  return format("Its first line is {}: read from there and compare spaces, tabs and what follows.",
                near.where());
}

// `plain` is `text` with LF for each CRLF, and `needle` is sought there.
std::string replace_keeping_endings(std::string_view text, std::string_view plain,
                                    std::string_view needle, std::string_view fresh) {
  const bool usually_crlf = mostly_crlf(text);
  std::size_t position = 0;
  const auto take = [&](std::size_t plain_bytes) {
    const std::size_t start = position;
    for (; plain_bytes > 0; --plain_bytes) {
      position += text.substr(position).starts_with("\r\n") ? 2U : 1U;
    }
    return text.substr(start, position - start);
  };
  std::string edited;
  std::size_t done = 0;
  std::size_t feed = text.find('\n');
  for (std::size_t at = 0; (at = find_text(plain, needle, done)) < plain.size();) {
    edited += take(at - done);
    if (feed < position) feed = text.find('\n', position);
    const bool crlf = feed < text.size() ? text.substr(0, feed).ends_with('\r') : usually_crlf;
    edited += with_endings_of(take(needle.size()), fresh, crlf);
    done = at + needle.size();
  }
  return edited.append(text.substr(position));
}

std::string lines_around(std::string_view text, std::size_t first, std::size_t last) {
  first -= std::min(first - 1, lines_around_edit);
  std::string shown;
  for (std::size_t number = 1; number <= last + lines_around_edit && !text.empty(); ++number) {
    if (number == first + max_edit_lines_shown) {
      return shown + format("[For the rest, call read with offset={}.]", number);
    }
    const std::string_view line = without_ending(take_whole_line(text));
    if (number >= first) shown += numbered_line(number, line, line.size());
  }
  return shown;
}

Result<std::string> text_to_edit(const FileCall& call) {
  const auto file = open_as_file(call);
  TOOLGATE_CHECK(file);
  const std::string path = shown_path(call, call.path);
  auto text = file->size() > max_edited_bytes ? "" : read_start(*file, max_edited_bytes + 1);
  if (!text) return file_failure(call, "read");
  if (std::max(file->size(), text->size()) > max_edited_bytes) {
    return fail("{} is past the limit of {} bytes for edit. Change it with a command such as sed.",
                path, max_edited_bytes);
  }
  if (const auto foreign = foreign_format(*text); !foreign.empty()) {
    return fail("{} is {}. Only text can be edited.", path, foreign);
  }
  return std::move(*text);
}

}  // namespace

Result<std::string> write_tool(const FileCall& call) {
  std::string content = call.arguments["content"].text();
  const std::size_t lines =
      count_line_feeds(content) + (content.empty() || content.ends_with('\n') ? 0 : 1);
  // A file that cannot be read may still be written; replace_file() finds any real obstacle.
  const auto file = open_as_file(call);
  const std::string old = file ? read_start(*file, max_edited_bytes).value_or("") : "";
  bool keeps_crlf = false;
  if (foreign_format(old).empty()) {
    if (old.starts_with(byte_order_mark) && !content.starts_with(byte_order_mark)) {
      content.insert(0, byte_order_mark);
    }
    // If nothing else differs, changing the endings is the point of the call.
    if (old.contains("\r\n") &&
        replace_all(old, "\r\n", "\n") != replace_all(content, "\r\n", "\n")) {
      const std::size_t given = content.size();
      content = with_endings_of(old, content, mostly_crlf(old));
      keeps_crlf = content.size() != given;
    }
  }
  const auto existed = replace_file(call, content);
  TOOLGATE_CHECK(existed);
  return mcp::tool_text(format(
      "{} {} ({}).{}", *existed ? "Replaced" : "Created", shown_path(call, call.path),
      count_of(lines, "line"),
      keeps_crlf
          ? " Its CRLF line endings were kept. To change them to LF, write the same content again."
          : ""));
}

Result<std::string> edit_tool(const FileCall& call) {
  const std::string old = call.arguments["old_string"].text();
  const std::string fresh = call.arguments["new_string"].text();
  if (old.empty()) {
    return fail(
        "Nothing changed: old_string is empty. To insert text, give a neighbouring line in both "
        "strings. To create a file, use write.");
  }
  if (old == fresh) return fail("Nothing changed: old_string and new_string are identical.");
  const auto text = text_to_edit(call);
  TOOLGATE_CHECK(text);

  const std::string path = shown_path(call, call.path);
  const std::string plain = replace_all(*text, "\r\n", "\n");
  const std::string needle = replace_all(old, "\r\n", "\n");
  const Occurrences found = find_occurrences(plain, needle);
  if (found.count == 0) {
    return fail("Nothing changed: old_string was not found in {}. {}", path,
                advice_on_no_match(plain, needle));
  }
  if (call.arguments["replace_all"].boolean() != true &&
      find_text(plain, needle, found.first + 1) < plain.size()) {
    return fail(
        "Nothing changed: old_string has {} matches in {}, {}. Add surrounding lines to make it "
        "unique, or set replace_all to true.",
        found.count == 1 ? "overlapping" : std::to_string(found.count), path, found.where());
  }
  if (plain.size() + found.count * fresh.size() > max_edited_bytes + found.count * needle.size()) {
    return fail("Nothing changed: {} would grow past the limit of {} bytes for edit.", path,
                max_edited_bytes);
  }
  std::string edited = replace_keeping_endings(*text, plain, needle, fresh);
  if (text->starts_with(byte_order_mark) && !edited.starts_with(byte_order_mark)) {
    edited.insert(0, byte_order_mark);
  }
  if (edited == *text) {
    return fail(
        "Nothing changed: the strings differ only in line endings, which edit keeps. Use write.");
  }
  TOOLGATE_CHECK(replace_file(call, edited));

  const std::size_t line = found.lines.front();
  return mcp::tool_text(format(
      "Replaced {} in {}, {}. {} now reads:\n{}", count_of(found.count, "occurrence"), path,
      found.where(), found.count == 1 ? "It" : "The first",
      noting_lost_bytes(lines_around(without_bom(edited), line, line + count_line_feeds(fresh)))));
}

}  // namespace toolgate::tools
