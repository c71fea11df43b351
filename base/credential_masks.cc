#include "base/credential_masks.h"

#include <algorithm>
#include <cctype>

#include "base/secrets.h"
#include "base/text.h"

namespace toolgate::inline base {
namespace {

constexpr std::string_view token_starts[] = {
    "ghp_",     "gho_",     "ghu_",  "ghs_",  "ghr_",  "github_pat_", "glpat-", "npm_",
    "pypi-",    "sk-",      "xoxb-", "xoxp-", "xapp-", "AKIA",        "ASIA",   "sk_live_",
    "sk_test_", "rk_live_", "AIza",  "ya29.", "hf_",   "eyJ"};
constexpr std::size_t shortest_token = 20;
constexpr std::string_view schemes[] = {"bearer", "basic", "token", "digest"};
constexpr std::string_view query_names[] = {"key", "sig", "signature", "auth"};

// Options that only mean a password after this word.
constexpr std::pair<std::string_view, std::string_view> password_options[] = {
    {"curl", "-u"},
    {"curl", "--user"},
    {"curl", "-U"},
    {"curl", "--proxy-user"},
    {"curl", "-b"},
    {"curl", "--oauth2-bearer"},
    {"http", "-a"},
    {"http", "--auth"},
    {"login", "-p"},
    {"sshpass", "-p"},
    {"mysql", "-p"},
    {"mysqldump", "-p"},
    {"mysqladmin", "-p"},
    {"mariadb", "-p"},
    {"mongo", "-p"},
    {"mongosh", "-p"},
    {"mongodump", "-p"},
    {"mongorestore", "-p"},
    {"redis-cli", "-a"},
    {"sqlcmd", "-P"},
    {"ldapsearch", "-w"},
    {"ldapmodify", "-w"},
    {"zip", "-P"},
    {"unzip", "-P"},
    {"7z", "-p"},
    {"openssl", "-k"},
    {"secret", "--body"},
    {"secret", "-b"},
    {"secret", "--from-literal"}};

bool is_name_character(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '_' || byte == '-' || byte == '.';
}

bool is_quote(char byte) {
  return byte == '"' || byte == '\'';
}

bool is_token(std::string_view name) {
  const auto is_digit_or_capital = [](unsigned char c) {
    return std::isdigit(c) || std::isupper(c);
  };
  return name.size() >= shortest_token && std::ranges::any_of(name, is_digit_or_capital) &&
         std::ranges::any_of(token_starts, [&](auto start) { return name.starts_with(start); });
}

// Goes from one name to the next, and masks what follows a telling one.
class CredentialScanner {
 public:
  explicit CredentialScanner(std::string_view text) : text_(text) {}

  std::string scan() {
    while (next_ < text_.size()) {
      if (const char sign = text_[next_]; sign == '\n' || sign == ';' || sign == '|')
        programs_.clear();
      const std::size_t start = next_;
      while (is_name_character(at(next_))) ++next_;
      if (next_ == start) {
        ++next_;
      } else {
        look_at(start, text_.substr(start, next_ - start));
      }
    }
    return shown_.append(text_.substr(copied_));
  }

 private:
  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }

  std::size_t find(std::string_view any_of, std::size_t from) const {
    return std::min(text_.find_first_of(any_of, from), text_.size());
  }

  std::size_t after_spaces(std::size_t from) const {
    return std::min(text_.find_first_not_of(' ', from), text_.size());
  }

  void mask(std::size_t start, std::size_t end) {
    if (start >= end) return;
    shown_.append(text_.substr(copied_, start - copied_)).append(mask_mark);
    copied_ = next_ = end;
  }

  void look_at(std::size_t start, std::string_view name) {
    if (is_token(name)) {
      mask(start, next_);
    } else if (name == "-----BEGIN") {
      mask_private_key(start);
    } else if (text_.substr(next_).starts_with("://")) {
      mask_login();
    } else if (name == "Bearer" && at(next_) == ' ') {
      mask_value(next_ + 1, '\0');
    } else if (const std::size_t length = password_option_in(name); length > 0) {
      const std::size_t end = start + length;
      mask_value(at(end) == ' ' || at(end) == '=' ? end + 1 : end, quote_around(start));
    } else if (const std::size_t value = value_after(name); value != 0 && is_secret(start, name)) {
      mask_value(value, at(next_) == '=' || at(next_) == ':' ? quote_around(start) : '\0');
    }
  }

  // The length of the option that the name starts with, or 0.
  std::size_t password_option_in(std::string_view name) {
    if (!has_options_) return 0;
    for (const auto& [program, option] : password_options) {
      if (name == program && std::ranges::count(programs_, name) == 0) programs_.push_back(name);
      if (std::ranges::count(programs_, program) == 0) continue;
      if (option.size() == 2 ? name.starts_with(option) : name == option) return option.size();
      // As the last of a group, such as `-su`.
      if (option.size() == 2 && name.starts_with('-') && !name.starts_with("--") &&
          name.ends_with(option.back()))
        return name.size();
    }
    return 0;
  }

  bool is_secret(std::size_t start, std::string_view name) const {
    const bool is_in_query = at(start - 1) == '?' || at(start - 1) == '&';
    return is_secret_name(name) ||
           (is_in_query && std::ranges::count(query_names, ascii_lower(name)) > 0);
  }

  char quote_around(std::size_t name) const {
    return name > 0 && is_quote(text_[name - 1]) ? text_[name - 1] : '\0';
  }

  // As in `NAME=`, `"name": `, `--name ` and `set some_name `. 0 if no value follows.
  std::size_t value_after(std::string_view name) const {
    std::size_t end = next_;
    if (at(end) == '\\' && is_quote(at(end + 1))) ++end;
    if (is_quote(at(end))) ++end;
    const std::size_t sign = after_spaces(end);
    if (at(sign) == '=' || at(sign) == ':') {
      if (at(sign + 1) == at(sign)) return 0;
      return at(sign) == '=' && sign == end ? sign + 1 : after_spaces(sign + 1);
    }
    const bool is_setting = name.contains('_') && text_.substr(0, next_).contains(" set ");
    return sign > end && (name.starts_with('-') || is_setting) ? sign : 0;
  }

  // `quote` is the one that holds both the name and the value, if any.
  void mask_value(std::size_t start, char quote) {
    if (at(start) == '\\' && is_quote(at(start + 1))) ++start;
    if (quote == '\0' && is_quote(at(start))) quote = text_[start++];
    const std::size_t space = find(" \n'\"", start);
    if (at(space) == ' ' && space - start < shortest_token &&
        std::ranges::count(schemes, ascii_lower(text_.substr(start, space - start))) > 0)
      start = space + 1;
    // A variable, a substitution or the next option is no value.
    if (at(start) == '-' || (at(start) == '$' && quote != '\'')) return;
    std::size_t end = start;
    const std::string ends = quote == '\0' ? " \t\n&;|)'\"" : std::string{quote, '\n'};
    while (end < text_.size() && !ends.contains(text_[end])) {
      const bool is_escape = text_[end] == '\\' && end + 1 < text_.size();
      if (is_escape && text_[end + 1] == quote && text_[start - 2] == '\\') break;
      end += is_escape ? 2U : 1U;
    }
    mask(start, end);
  }

  void mask_login() {
    const std::size_t start = next_ + 3;
    const std::string_view url = text_.substr(start, find(" \t\n'\"", start) - start);
    const std::string_view authority = url.substr(0, url.find_first_of("/?#"));
    // What is no port after a colon is a password, which may hold any of those signs.
    const std::size_t colon = authority.starts_with('[') ? authority.size() : authority.find(':');
    const bool is_cut_short = colon < authority.size() && !authority.contains('@') &&
                              authority.find_first_not_of("0123456789", colon + 1) < url.size();
    const std::size_t end = (is_cut_short ? url : authority).rfind('@');
    if (end != std::string_view::npos) mask(start, start + end);
  }

  void mask_private_key(std::size_t start) {
    const std::size_t heading_end = find("-\n", next_);
    if (!text_.substr(start, heading_end - start).contains("PRIVATE KEY")) return;
    mask(std::min(heading_end + 5, text_.size()),
         std::min(text_.find("-----END", heading_end), text_.size()));
  }

  std::string_view text_;
  bool has_options_ = text_.contains('-');
  std::size_t next_ = 0;
  std::size_t copied_ = 0;
  std::string shown_;
  std::vector<std::string_view> programs_;  // In this command so far.
};

}  // namespace

std::string mask_credentials(std::string_view text) {
  return CredentialScanner(text).scan();
}

bool pipes_a_secret(std::string_view line) {
  static constexpr std::string_view signs[] = {"--password-stdin", "--with-token", "sudo -S",
                                               "chpasswd", "--passphrase-fd"};
  return std::ranges::any_of(signs, [&](std::string_view sign) { return line.contains(sign); });
}

}  // namespace toolgate::inline base
