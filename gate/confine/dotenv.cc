#include "gate/confine/dotenv.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/secrets.h"
#include "base/text.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_dotenv_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_values = 2000;

bool is_dotenv(std::string_view name) {
  return name.starts_with(".env.") || name.ends_with(".env");
}

// Words and small numbers, as in `us-east-1`, `0.0.0.0` or `http://localhost:3000/api`.
bool is_plain_setting(std::string_view value) {
  for (std::size_t start = 0; start < value.size();) {
    const std::size_t end = std::min(value.find_first_of(" -_./:,", start), value.size());
    const std::string_view piece = value.substr(start, end - start);
    const bool is_number = piece.find_first_not_of("0123456789") == std::string_view::npos;
    if (piece.size() > (is_number ? 5 : 3) && !is_ordinary_word(piece) && piece != "https")
      return false;
    start = end + 1;
  }
  return true;
}

// A quoted value may go on over several lines.
std::string_view take_value(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  const bool is_quoted = !text.empty() && std::string_view("\"'`").contains(text.front());
  std::size_t end = is_quoted ? text.find(text.front(), 1) : std::string_view::npos;
  while (end < text.size() && text[end - 1] == '\\') end = text.find(text.front(), end + 1);
  std::string_view value;
  if (end < text.size()) {
    value = text.substr(1, end - 1);
  } else {
    end = 0;
    value = text.substr(0, std::min(text.find('\n'), text.find(" #")));
  }
  text.remove_prefix(std::min(text.find('\n', end), text.size()));
  return value;
}

void add_parts(std::string_view value, bool has_secret_name, std::vector<std::string>& found) {
  for (const std::string_view line : split(value, '\n')) {
    const std::string_view part = without_spaces_around(line);
    const bool is_plain = has_secret_name ? is_ordinary_word(part) : is_plain_setting(part);
    if (part.size() >= shortest_secret && !is_plain && !part.starts_with("-----") &&
        !part.starts_with("${"))
      found.emplace_back(part);
  }
  // A URL's password is often printed alone.
  const std::size_t scheme = value.find("://");
  const std::size_t colon = scheme < value.size() ? value.find(':', scheme + 1) : scheme;
  if (const std::size_t at = value.rfind('@'); at < value.size() && colon < at)
    add_parts(value.substr(colon + 1, at - colon - 1), true, found);
}

}  // namespace

std::vector<std::string> secrets_in_dotenv(std::string_view text) {
  std::vector<std::string> found;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("=\n"), text.size());
    const std::string_view name = without_spaces_around(text.substr(0, end));
    const bool has_value = text.substr(end).starts_with('=');
    text.remove_prefix(std::min(end + 1, text.size()));
    // A value that is commented out is no less secret.
    if (has_value) add_parts(take_value(text), is_secret_name(name), found);
  }
  return found;
}

std::vector<std::string> dotenv_secrets(const sandbox::Plan& plan) {
  std::vector<std::string> found;
  for (const sandbox::Mount& mount : plan.mounts) {
    if (mount.kind != sandbox::Mount::Kind::mask || mount.is_folder ||
        !is_dotenv(base_name(mount.path)))
      continue;
    const std::string example = join_path(parent_path(mount.path), ".env.example");
    const bool is_public = plan.access_to(example) != sandbox::Access::none;
    const std::vector<std::string> known =
        secrets_in_dotenv(is_public ? text_or_empty(example, max_dotenv_bytes) : "");
    for (std::string& value : secrets_in_dotenv(text_or_empty(mount.path, max_dotenv_bytes))) {
      if (found.size() < most_values && std::ranges::count(known, value) == 0)
        found.push_back(std::move(value));
    }
  }
  return found;
}

}  // namespace toolgate::gate
