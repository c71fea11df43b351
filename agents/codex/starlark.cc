#include "agents/codex/starlark.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace toolgate::agents {
namespace {

constexpr int max_starlark_depth = 64;

bool is_name_byte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_';
}

class StarlarkLexer {
 public:
  StarlarkLexer(std::string_view text, const Draft& draft) : rest_(text), draft_(draft) {}

  Result<std::vector<std::vector<StarlarkToken>>> statements() {
    std::vector<std::vector<StarlarkToken>> all;
    for (skip_space(); !rest_.empty(); skip_space()) {
      if (starts_line_ || all.empty()) all.emplace_back();
      starts_line_ = false;
      auto token = read_token(0);
      TOOLGATE_CHECK(token);
      all.back().push_back(std::move(*token));
      starts_line_ = false;
    }
    return all;
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<std::uint32_t>(std::ranges::count(taken, '\n'));
    return taken;
  }

  void skip_space() {
    while (!rest_.empty()) {
      if (rest_.starts_with('#')) {
        take(rest_.find('\n'));
      } else if (rest_.starts_with("\\\n")) {
        take(2);
      } else if (std::string_view(" \t\n").contains(rest_.front())) {
        starts_line_ = take(1) == "\n";
      } else {
        return;
      }
    }
  }

  Result<StarlarkToken> read_token(int depth) {
    using enum StarlarkToken::Kind;
    const std::uint32_t line = line_;
    const auto length =
        static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_name_byte) - rest_.begin());
    const std::string word(take(length));
    const bool is_quoted = rest_.starts_with('"') || rest_.starts_with('\'');
    if (is_quoted && (word.empty() || word == "r" || word == "f" || word == "fr" || word == "b"))
      return read_string(word);
    if (!word.empty()) return StarlarkToken{name, word, line};
    const char sign = take(1).front();
    const std::size_t bracket = std::string_view("([{").find(sign);
    if (bracket == std::string_view::npos) {
      if (!std::string_view(",:=.+-*/%<>!&|^~;").contains(sign))
        return draft_.refuse(line, format("not valid Starlark: a stray \"{}\"", sign));
      return StarlarkToken{other, {sign}, line};
    }
    if (depth >= max_starlark_depth) return draft_.refuse(line, "brackets are nested too deeply");
    StarlarkToken token{group, {sign}, line};
    for (skip_space(); !rest_.starts_with(std::string_view(")]}")[bracket]); skip_space()) {
      if (rest_.empty()) return draft_.refuse(line, format("a \"{}\" is never closed", sign));
      auto inner = read_token(depth + 1);
      TOOLGATE_CHECK(inner);
      token.inner.push_back(std::move(*inner));
    }
    take(1);
    return token;
  }

  Result<StarlarkToken> read_string(std::string_view prefix) {
    StarlarkToken token{.line = line_};
    const bool is_long = rest_.starts_with(R"(""")") || rest_.starts_with("'''");
    const std::string_view quote = take(is_long ? 3 : 1);
    bool is_known = prefix.empty() || prefix == "r";
    while (!rest_.starts_with(quote)) {
      if (rest_.empty() || (!is_long && rest_.starts_with('\n')))
        return draft_.refuse(token.line, "a string is never closed");
      if (!rest_.starts_with('\\')) {
        token.text += take(1);
        continue;
      }
      const std::string_view escape = take(2);
      const std::size_t which = std::string_view("\\\"'nt").find(escape.back());
      if (prefix == "r" || which == std::string_view::npos) {
        is_known = false;
      } else {
        token.text += std::string_view("\\\"'\n\t")[which];
      }
    }
    take(quote.size());
    if (!is_known) return StarlarkToken{.text = "\"", .line = token.line};
    token.kind = StarlarkToken::Kind::string;
    return token;
  }

  std::string_view rest_;
  const Draft& draft_;
  std::uint32_t line_ = 1;
  bool starts_line_ = true;
};

}  // namespace

Result<std::vector<std::vector<StarlarkToken>>> starlark_statements(std::string_view text,
                                                                    const Draft& draft) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.substr(0, 2).contains('\0'))
    return draft.refuse(1, "the file is in UTF-16; save it as UTF-8");
  if (text.starts_with(byte_order_mark)) text.remove_prefix(3);
  const std::string plain = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  return StarlarkLexer(plain, draft).statements();
}

std::vector<StarlarkTokens> starlark_items(const StarlarkToken& group) {
  std::vector<StarlarkTokens> items;
  for (StarlarkTokens rest = group.inner; !rest.empty();) {
    const auto comma = std::ranges::find_if(
        rest, [](const StarlarkToken& token) { return token.is(StarlarkToken::Kind::other, ","); });
    items.emplace_back(rest.begin(), comma);
    rest = {comma == rest.end() ? comma : comma + 1, rest.end()};
  }
  return items;
}

}  // namespace toolgate::agents
