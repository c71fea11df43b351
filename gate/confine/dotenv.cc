#include "gate/confine/dotenv.h"

#include <algorithm>
#include <map>

#include <re2/re2.h>

#include "base/os/files.h"
#include "base/secrets.h"
#include "base/text.h"

namespace toolgate::gate {
namespace {

constexpr std::size_t max_dotenv_bytes = std::size_t{1} << 20U;
constexpr std::size_t most_values = 2000;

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

using Variables = std::vector<std::pair<std::string_view, std::string_view>>;

// With those that are commented out, whose names then start with `#`.
Variables variables_in_dotenv(std::string_view text) {
  Variables found;
  if (constexpr std::string_view mark = "\uFEFF"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("=\n"), text.size());
    const std::string_view name = without_spaces_around(text.substr(0, end));
    const bool has_value = text.substr(end).starts_with('=');
    text.remove_prefix(std::min(end + 1, text.size()));
    if (has_value) found.emplace_back(name, take_value(text));
  }
  return found;
}

// A short password looks like a word, so a word is shown only under a name that says what it is.
bool is_evident_setting(std::string_view name, std::string_view value) {
  static const RE2 secret_name(
      "(?i)secret|pass|pwd|token|key|salt|seed|(^|_)(pin|otp|code|cvv)(_|$)");
  static const RE2 setting(
      R"((?i)|\d{1,5}|true|false|yes|no|on|off|null|dev|development|test|staging|prod|production|)"
      R"(local|debug|info|warn|error|utc|(file:|sqlite:/*)[\w./-]+\.(db|sqlite3?)|)"
      R"((\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?(/[a-z_]{0,16}\d{0,2}){0,4})");
  static const RE2 setting_name(
      "(?i)(^|_)(region|level|env|environment|mode|driver|dialect|locale|lang|language|tz|timezone|"
      "format|version|timeout|interval|ttl|ms|seconds|limit|size|bytes|count)$");
  static const RE2 plain(R"([\w./-]{1,24})");
  if (value.empty()) return true;
  return !RE2::PartialMatch(name, secret_name) &&
         (RE2::FullMatch(value, setting) ||
          (RE2::PartialMatch(name, setting_name) && RE2::FullMatch(value, plain)));
}

// A program may well take a URL apart as it starts.
std::string placeholder_for(std::string_view value) {
  static const RE2 url(
      R"(([a-z][a-z0-9+]{1,15})://(?:(?:.*@)?((?:localhost|127\.0\.0\.1)(?::\d{1,5})?)/)?.*)");
  std::string scheme;
  std::string host;
  if (!RE2::FullMatch(value, url, &scheme, &host)) return std::string(sandbox::placeholder_mark);
  return format("{}://{}{}/{}", scheme,
                value.contains('@') ? format("{0}:{0}@", sandbox::placeholder_mark) : "",
                host.empty() ? "placeholder.invalid" : host, sandbox::placeholder_mark);
}

}  // namespace

Result<Environment> read_dotenv(const std::string& path) {
  const auto text = read_file(path, max_dotenv_bytes);
  TOOLGATE_CHECK(text);
  if (!*text) return fail("there is no file {} (--env-file)", visible(path));
  if ((*text)->contains('\0')) return fail("{} is not UTF-8 text", visible(path));
  Environment variables;
  for (auto [name, value] : variables_in_dotenv(**text)) {
    if (name.starts_with("export ")) name = without_spaces_around(name.substr(name.find(' ')));
    if (name.empty() || name.starts_with('#')) continue;
    const auto offset = static_cast<std::size_t>(value.data() - (*text)->data());
    const char opening = value.empty() ? ' ' : (*text)->at(offset - 1);
    const bool is_quoted = std::string_view("\"'`").contains(opening);
    variables[std::string(name)] =
        opening == '"' ? replace_all(replace_all(value, "\r\n", "\n"), "\\n", "\n")
                       : std::string(is_quoted ? value : without_spaces_around(value));
  }
  return variables;
}

bool is_dotenv(std::string_view name) {
  return name.starts_with(".env.") || name.ends_with(".env");
}

std::vector<std::string> secrets_in_dotenv(std::string_view text) {
  std::vector<std::string> found;
  // A value that is commented out is no less secret.
  for (const auto& [name, value] : variables_in_dotenv(text))
    add_parts(value, is_secret_name(name), found);
  return found;
}

std::string dotenv_with_placeholders(std::string_view text) {
  static const RE2 variable(R"((?:export\s+)?([A-Za-z_][\w.]{0,63}))");
  static const RE2 of_one_case("[^a-z]+|[^A-Z]+");
  std::string shown;
  for (const auto& [written, raw] : variables_in_dotenv(text)) {
    const std::string_view value = without_spaces_around(raw);
    std::string name;
    // A line of Base64 ends in `=` too, and has letters of both cases.
    if (!RE2::FullMatch(written, variable, &name) || value.starts_with('=') ||
        (value.empty() && !RE2::FullMatch(name, of_one_case)))
      continue;
    shown += format("{}={}\n", written,
                    is_evident_setting(name, value) ? std::string(value) : placeholder_for(value));
  }
  // By the mark, a copy that lacks the comments is kept from replacing the real file.
  if (!shown.empty() && text.contains('#') && !shown.contains(sandbox::placeholder_mark))
    shown += format("# {}\n", sandbox::placeholder_mark);
  return shown;
}

std::string stand_in_for(const sandbox::Mount& mask) {
  return dotenv_with_placeholders(text_or_empty(mask.path, max_dotenv_bytes));
}

bool gets_real_dotenv(const Policy& policy, std::string_view line) {
  return std::ranges::count(policy.settings().sandbox.real_dotenv, without_spaces_around(line)) > 0;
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
