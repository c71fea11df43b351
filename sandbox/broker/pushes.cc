#include "sandbox/broker/pushes.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace toolgate::sandbox {
namespace {

constexpr std::size_t length_digits = 4;
constexpr std::size_t max_push_list_bytes = std::size_t{16} << 20U;

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string unless_zeros(std::string_view id) {
  return std::string(id.find_first_not_of('0') == std::string_view::npos ? "" : id);
}

bool is_plain_reference(std::string_view name) {
  return name.starts_with("refs/") && !name.ends_with('/') && !name.contains("//") &&
         !name.contains("/.") && !name.contains("..") &&
         std::ranges::none_of(name, [](unsigned char byte) { return byte <= ' ' || byte == '\\'; });
}

}  // namespace

Result<> PushReader::feed(std::string_view bytes) {
  unread_ += bytes;
  std::string_view rest = unread_;
  while (!is_done_ && rest.size() >= length_digits) {
    std::size_t length = 0;
    const std::string_view digits = rest.substr(0, length_digits);
    if (std::from_chars(digits.begin(), digits.end(), length, 16).ptr != digits.end() ||
        (length > 0 && length <= length_digits))
      return fail("it is not git's protocol");
    is_done_ = length == 0;
    if (is_done_ || rest.size() < length) break;
    TOOLGATE_CHECK(take_line(rest.substr(length_digits, length - length_digits)));
    rest.remove_prefix(length);
    total_ += length;
    if (total_ > max_push_list_bytes)
      return fail("its list of references is past the limit of {} MiB", max_push_list_bytes >> 20U);
  }
  unread_ = is_done_ ? "" : std::string(rest);
  return {};
}

// git's capabilities follow a NUL.
Result<> PushReader::take_line(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  const std::vector<std::string_view> words = split(line.substr(0, line.find('\0')), ' ');
  if (words.size() == 2 && words[0] == "shallow" && is_object_id(words[1])) return {};
  if (words.front() == "push-cert") return fail("it is a signed push");
  if (words.size() != 3 || !is_object_id(words[0]) || !is_object_id(words[1]) ||
      !is_plain_reference(words[2]))
    return fail("it names something other than a reference");
  updates_.push_back({unless_zeros(words[0]), unless_zeros(words[1]), std::string(words[2])});
  return {};
}

}  // namespace toolgate::sandbox
