#include "ruleset/syntax/bracket_edit.h"

#include "base/format.h"
#include "base/text.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view white_space = " \t\r\n";

std::size_t end_of_last(std::string_view text, std::size_t before, std::string_view skipped) {
  return text.substr(0, before).find_last_not_of(skipped) + 1;
}

}  // namespace

std::string_view line_break_in(std::string_view text) {
  const std::size_t feed = text.find('\n');
  return feed != std::string_view::npos && text.substr(0, feed).ends_with('\r') ? "\r\n" : "\n";
}

std::string spliced(std::string_view text, ByteSpan span, std::string_view piece) {
  return format("{}{}{}", text.substr(0, span.begin), piece, text.substr(span.end));
}

std::string_view Brackets::indent_at(std::size_t offset) const {
  const std::string_view line = text.substr(text.substr(0, offset).rfind('\n') + 1);
  return line.substr(0, line.find_first_not_of(" \t"));
}

bool Brackets::starts_line(const ByteSpan& item) const {
  return text.substr(0, end_of_last(text, item.begin, " \t")).ends_with('\n');
}

std::optional<std::size_t> Brackets::comma_after(const ByteSpan& item) const {
  const std::size_t next = bare.find_first_not_of(white_space, item.end);
  return bare.at(next) == ',' ? std::optional(next) : std::nullopt;
}

std::string Brackets::with_items(std::size_t index, const std::vector<std::string>& added) const {
  if (items.empty()) return spliced(text, {open + 1, open + 1}, join(added, ", "));
  const ByteSpan& neighbour = items.at(std::min(index, items.size() - 1));
  const std::string gap = starts_line(neighbour)
                              ? format("{}{}", line_break_in(text), indent_at(neighbour.begin))
                              : " ";
  const std::string joined = join(added, "," + gap);
  if (index < items.size())
    return spliced(text, {neighbour.begin, neighbour.begin}, format("{},{}", joined, gap));
  if (!starts_line(neighbour)) return spliced(text, {neighbour.end, neighbour.end}, ", " + joined);
  // After any comment, which is about what came before.
  const std::size_t at = end_of_last(text, close, white_space);
  if (comma_after(neighbour)) return spliced(text, {at, at}, gap + joined + ",");
  return spliced(spliced(text, {at, at}, gap + joined), {neighbour.end, neighbour.end}, ",");
}

std::string Brackets::with_first_line(std::string_view indent, std::string_view item) const {
  const std::size_t at = end_of_last(text, close, white_space);
  const std::string_view line_break = line_break_in(text);
  const std::string before_close =
      at == close ? format("{}{}", line_break, indent_at(open)) : std::string();
  return spliced(text, {at, at}, format("{}{}{}{}", line_break, indent, item, before_close));
}

std::string Brackets::without_item(std::size_t index, Removal removal) const {
  ByteSpan gone = items.at(index);
  const bool keeps_lines = removal == Removal::keeping_other_lines && starts_line(gone);
  std::string changed(text);
  const auto comma = comma_after(gone);
  if (comma == gone.end) {
    ++gone.end;
  } else if (comma) {
    changed.erase(*comma, 1);
  }
  const std::size_t next = changed.find_first_not_of(" \t", gone.end);
  const std::size_t previous = end_of_last(text, gone.begin, " \t");
  if (!keeps_lines && items.size() == 1 && end_of_last(text, gone.begin, white_space) == open + 1 &&
      changed.find_first_not_of(white_space, gone.end) == close - (text.size() - changed.size())) {
    gone = {open + 1, changed.find_first_not_of(white_space, gone.end)};
  } else if (starts_line(gone) && white_space.contains(changed.at(next))) {
    gone = {previous - (text.substr(0, previous).ends_with("\r\n") ? 2 : 1), next};
  } else if (comma || starts_line(gone)) {
    gone.end = next;
  } else {
    gone.begin = previous;
  }
  changed.erase(gone.begin, gone.end - gone.begin);
  if (comma || index == 0 || keeps_lines) return changed;
  return changed.erase(comma_after(items[index - 1]).value_or(changed.size()), 1);
}

}  // namespace toolgate::inline ruleset
