#include "gate/flow/words.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "gate/flow/unwrapped.h"
#include "ruleset/shell/options.h"

namespace toolgate::gate {
namespace {

using Shape = Word::Shape;

constexpr std::size_t longest_word = 2048;
constexpr std::size_t shortest_encoded = 8;
constexpr std::size_t account_digits = 9;
constexpr std::size_t longest_account = 34;  // An IBAN.

// Those that no common file's name ends in.
constexpr std::string_view sure_domains =
    "com net org edu gov io dev app info biz xyz co me ai site online top cloud link ru cn de uk "
    "fr eu us example test invalid";

// What a byte is within a word. Any other ends it.
enum Trait : std::uint8_t {
  letter = 1,
  digit = 2,
  joiner = 4,
  divider = 8,
  capital = 16,
  dot = 32
};

constexpr auto byte_traits = [] {
  std::array<std::uint8_t, 256> table{};
  std::fill(table.begin() + 0x80, table.end(), letter);
  std::fill_n(table.begin() + 'a', 26, letter);
  std::fill_n(table.begin() + 'A', 26, letter | capital);
  std::fill_n(table.begin() + '0', 10, digit);
  for (const unsigned char byte : std::string_view("-_+~%")) table.at(byte) = joiner;
  for (const unsigned char byte : std::string_view("/:@")) table.at(byte) = divider;
  table['.'] = dot;
  return table;
}();

unsigned traits_of(char byte) {
  return byte_traits[static_cast<unsigned char>(byte)];
}

bool is_alphanumeric(char byte) {
  return (traits_of(byte) & (letter | digit)) != 0;
}

bool is_digit(char byte) {
  return traits_of(byte) == digit;
}

std::string_view host_in(std::string_view link) {
  return link.substr(0, link.find_first_of("/:"));
}

bool is_ip_address(std::string_view host) {
  return std::ranges::count(host, '.') == 3 &&
         host.find_first_not_of("0123456789.") == std::string_view::npos;
}

bool starts_with_date(std::string_view word) {
  return word.size() >= 10 && word[4] == '-' && word[7] == '-' &&
         std::ranges::count_if(word.substr(0, 10), is_digit) == 8;
}

bool starts_with_month(std::string_view text) {
  const std::string_view word(text.begin(), std::ranges::find_if_not(text, is_alphanumeric));
  return is_listed_in(
      "January February March April May June July August September October November December Jan "
      "Feb Mar Apr Jun Jul Aug Sep Oct Nov Dec",
      word);
}

std::string_view without_suffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

// Without `mailto:`, and what an ellipsis or a dash has joined to it.
std::string_view mail_in(std::string_view word, std::size_t at_sign) {
  word = word.substr(0, std::min(word.find("..", at_sign), word.find("--", word.rfind('.'))));
  const std::size_t dots = word.rfind("..", at_sign);
  return word.substr(
      std::max(word.rfind(':', at_sign) + 1, dots == std::string_view::npos ? 0 : dots + 2));
}

bool may_be_encoded(std::string_view word) {
  return word.size() >= shortest_encoded && std::ranges::any_of(word.substr(1), [](char byte) {
           return (traits_of(byte) & (capital | digit)) != 0;
         });
}

class WordCutter {
 public:
  WordCutter(std::string_view text, const std::function<void(const Word&)>& take, int depth)
      : text_(unwrapped(text)), take_(take), depth_(depth) {}

  void run() {
    const char* const end = text_.data() + text_.size();  // It points at a NUL.
    for (const char* at = text_.data();;) {
      while (at != end && !is_alphanumeric(*at)) ++at;
      if (at == end) return;
      const char* const start = at;
      unsigned traits = 0;
      for (unsigned each = 0; (each = traits_of(*at)) != 0; ++at) traits |= each;
      const char* last = at;
      if (!is_alphanumeric(last[-1])) {
        while (!is_alphanumeric(last[-1])) --last;
        traits = 0;
        for (const char byte : std::string_view(start, last)) traits |= traits_of(byte);
      }
      const std::string_view word(start, last);
      if (word.size() >= shortest_encoded && traits != letter) take_encoded(word, traits);
      take_word(word.substr(0, longest_word), traits);
      before_ = word;
    }
  }

 private:
  void take_word(std::string_view written, unsigned traits) {
    std::string_view word = written;
    if ((traits & capital) != 0) word = lowered_ = ascii_lower(written);
    const bool is_listed = is_whole_value(written);
    if ((traits & (divider | dot)) != 0) {
      take_compound(word, is_listed, false);
    } else if (traits == digit && word.size() <= 2 && is_ordinal(written)) {
      take_({word, Shape::ordinal});
    } else if ((traits & digit) == 0 || !take_account(word, false)) {
      take_({word, is_listed ? Shape::listed : Shape::plain});
    }
    if ((traits & digit) != 0 || !group_.empty()) take_group(written, traits);
    take_rejoined(written, traits);
  }

  void take_encoded(std::string_view word, unsigned traits) {
    if (depth_ == 0 || word.data() < decoded_until_) return;
    if ((traits & dot) == 0 && may_be_encoded(word) && take_lines_from(word.begin())) return;
    for (std::size_t start = 0, end = 0; start < word.size(); start = end + 1) {
      end = std::min(word.find_first_of("/:.", start), word.size());
      const std::string_view part = word.substr(start, end - start);
      if (part.size() < word.size() && may_be_encoded(part)) take_decoded(part);
    }
  }

  // Mail breaks Base64 into lines.
  bool take_lines_from(const char* at) {
    constexpr std::size_t shortest_line = 60;
    const char* const first = at;
    std::size_t first_bytes = 0;
    std::string joined;
    for (std::size_t line = shortest_line; line >= shortest_line && line % 4 == 0;) {
      const char* const start = at;
      while (is_alphanumeric(*at) || std::string_view("+/-_").contains(*at)) ++at;
      joined.append(start, at);
      if (start == first) first_bytes = joined.size();
      line = *at == '\n' || *at == '\r' ? static_cast<std::size_t>(at - start) : 0;
      while (line > 0 && (*at == '\n' || *at == '\r')) ++at;
    }
    decoded_until_ = at;
    // Its last line may have been full, and what follows be other text.
    return take_decoded(joined) ||
           (joined.size() > first_bytes && take_decoded(std::string_view(joined).substr(
                                               0, joined.size() / first_bytes * first_bytes)));
  }

  bool take_decoded(std::string_view word) {
    const std::string decoded = decoded_word(word);
    if (decoded.empty()) return false;
    WordCutter(decoded, take_, depth_ - 1).run();
    return true;
  }

  void take_compound(std::string_view word, bool is_listed, bool is_derived) {
    const bool is_address = take_address(word, is_derived);
    if (!is_address && !take_account(word, is_derived) && !is_derived)
      take_({word, is_listed ? Shape::listed : Shape::plain});
    if (is_derived) return;
    bool is_past_host = !is_address;
    for (std::size_t start = 0, end = 0; start < word.size(); start = end + 1) {
      end = std::min(word.find_first_of("/:", start), word.size());
      const std::string_view part = without_suffix(word.substr(start, end - start), ".git");
      if (part.empty() || part.size() == word.size()) continue;
      const bool is_host = part.contains('.') && !std::exchange(is_past_host, true);
      if (is_host && (start > 0 || !part.contains('@'))) continue;
      if (!take_address(part, true) && !take_account(part, true))
        take_({part, is_listed ? Shape::listed : Shape::plain, true});
    }
  }

  bool take_address(std::string_view word, bool is_derived) {
    const std::size_t scheme = word.find("://");
    bool is_sure = scheme != std::string_view::npos;
    if (is_sure) word.remove_prefix(scheme + 3);
    std::string moved;
    if (const std::size_t at = word.substr(0, word.find('/')).rfind('@');
        at != std::string_view::npos) {
      const std::string_view after = word.substr(at + 1);
      if (!is_sure && after == host_in(after)) {
        if (!after.contains('.') || is_digit(after.back())) return false;
        take_({mail_in(word, at), Shape::mail, is_derived});
        return true;
      }
      // git's user@host:path.
      word = is_sure ? after : std::string_view(moved = replace_all(after, ":", "/"));
      is_sure = true;
    }
    if (word.starts_with("www.")) {
      word.remove_prefix(4);
      is_sure = true;
    }
    const std::string_view host = without_suffix(host_in(word), ".");
    const std::string_view ending = host.substr(host.rfind('.') + 1);
    const bool has_domain = ending.size() > 1 && ending != host && !is_digit(ending.front());
    is_sure = is_sure || is_ip_address(host) || (has_domain && is_listed_in(sure_domains, ending));
    if (host.empty() || (!is_sure && !has_domain)) return false;

    const std::string_view site = word.substr(0, word.find('/'));
    const std::string_view usual =
        without_suffix(without_suffix(without_suffix(site, ":443"), ":80"), ".");
    const std::string link =
        std::string(usual).append(without_suffix(word.substr(site.size()), ".git"));
    take_({link, is_sure ? Shape::link : Shape::dotted, is_derived});
    if (usual != link) take_({usual, Shape::dotted, true});
    if (host != usual) take_({host, Shape::dotted, true});
    return true;
  }

  bool take_account(std::string_view word, bool is_derived) {
    if (word.size() < account_digits || starts_with_date(word) ||
        word.find_first_of("/:@") != std::string_view::npos || std::ranges::count(word, '.') == 1)
      return false;
    std::string bare;
    std::ranges::copy_if(word, std::back_inserter(bare), is_alphanumeric);
    const auto digits = static_cast<std::size_t>(std::ranges::count_if(bare, is_digit));
    const bool is_account = digits >= account_digits || (digits >= 6 && bare.size() >= 10) ||
                            (digits >= 3 && bare.size() >= 20 && bare.size() == word.size());
    if (is_account) take_with_ending(bare, is_derived);
    return is_account;
  }

  void take_with_ending(std::string_view account, bool is_derived) {
    take_({account, Shape::account, is_derived});
    if (const std::string_view end = ending_of_account(account); end != account)
      take_({end, Shape::dotted, true});
  }

  // People write accounts and telephone numbers in groups.
  void take_group(std::string_view word, unsigned traits) {
    const bool has_digit = (traits & digit) != 0;
    const bool fits = has_digit ? word.size() <= 8 && (traits & (divider | dot)) == 0
                                : word.size() == 4 && (traits_of(word.back()) & capital) != 0;
    const bool starts_anew = !fits || group_.size() + word.size() > longest_account ||
                             gap_before(word).size() > 2 || gap_before(word).contains(',') ||
                             gap_before(word).contains('+') ||
                             (word.size() == 4 && !is_digit(word[1]) && is_digit(word[2]));
    if (starts_anew) group_.clear();
    if (!fits || (group_.empty() && !has_digit)) return;
    const bool is_first = group_.empty();
    std::ranges::copy_if(ascii_lower(word), std::back_inserter(group_), is_alphanumeric);
    if (!is_first &&
        std::cmp_greater_equal(std::ranges::count_if(group_, is_digit), account_digits))
      take_with_ending(group_, true);
  }

  // An address that the end of a line has cut in two.
  void take_rejoined(std::string_view word, unsigned traits) {
    const std::string_view gap = gap_before(word);
    if (gap.size() > 8 || (gap.size() == 1 && gap.front() != '\n') || !gap.contains('\n')) return;
    std::string joined(before_.substr(0, longest_word));
    for (const char byte : gap) {
      if (traits_of(byte) == 0 && !std::string_view("=\r\n >").contains(byte)) return;
      if (traits_of(byte) != 0) joined += byte;
    }
    const bool ends_sentence =
        gap.front() == '.' && before_.find_first_of("/@.") == std::string_view::npos;
    if ((traits & divider) == 0 &&
        (ends_sentence || joined.find_first_of("/@.") == std::string_view::npos))
      return;
    take_compound(ascii_lower(joined.append(word)), false, true);
  }

  std::string_view gap_before(std::string_view word) const {
    return before_.empty() ? std::string_view() : std::string_view(before_.end(), word.begin());
  }

  bool is_ordinal(std::string_view number) const {
    const std::string_view rest(number.end(), text_.data() + text_.size());
    if (gap_before(number).contains('\n') && (rest.starts_with('.') || rest.starts_with(')')))
      return true;
    return (gap_before(number) == " " && starts_with_month(before_)) ||
           (rest.starts_with(' ') && starts_with_month(rest.substr(1)));
  }

  // As in `id: 7`, `"id": "7",`, `- 7` and `["6", "7"]`.
  bool is_whole_value(std::string_view word) const {
    constexpr std::string_view quotes = "\"'";
    const char* after = word.end();
    if (*after == ' ') return false;
    const bool is_quoted = quotes.contains(*after);
    while (quotes.contains(*after)) ++after;
    const bool ends =
        std::string_view("\n\r]{}\0", 6).contains(*after) ||
        (*after == ',' && (is_quoted || quotes.contains(after[after[1] == ' ' ? 2 : 1])));
    if (!ends) return false;
    std::string_view lead(text_.data(), word.begin());
    const auto drop = [&lead](auto is_dropped) {
      while (!lead.empty() && is_dropped(lead.back())) lead.remove_suffix(1);
      return lead.empty() ? '\n' : lead.back();
    };
    const char opening = drop([&](char byte) { return byte == ' ' || quotes.contains(byte); });
    if (opening == '[' || opening == ',') return is_quoted;
    if (opening != ':' && opening != '-') return false;
    lead.remove_suffix(1);
    if (opening == ':') {
      if (lead.ends_with('"') || lead.ends_with('\'')) return true;
      drop([](char byte) { return traits_of(byte) != 0; });
      if ((traits_of(*lead.end()) & capital) != 0) return false;  // People write those.
    }
    return std::string_view("\n\"").contains(
        drop([](char byte) { return byte == ' ' || byte == '-'; }));
  }

  const std::string text_;
  const std::function<void(const Word&)>& take_;
  int depth_;  // How many more encodings are undone.
  std::string_view before_;
  const char* decoded_until_ = nullptr;
  std::string lowered_;
  std::string group_;
};

}  // namespace

void for_each_word(std::string_view text, const std::function<void(const Word&)>& take) {
  WordCutter(text, take, 2).run();
}

std::string_view ending_of_account(std::string_view account) {
  const std::string_view end =
      account.substr(account.size() - std::min(account.size(), account_digits));
  return std::ranges::all_of(end, is_digit) ? end : account;
}

std::vector<std::string> wider_links(std::string_view link) {
  constexpr std::size_t deepest = 16;
  std::vector<std::string> all;
  for (std::size_t end = link.find('/'); end != std::string_view::npos && all.size() < deepest;
       end = link.find('/', end + 1))
    all.emplace_back(without_suffix(link.substr(0, end), ".git"));
  all.emplace_back(link);
  std::ranges::reverse(all);
  std::string_view host = host_in(link);
  if (host != all.back()) all.emplace_back(host);
  while (!is_ip_address(host) && std::ranges::count(host, '.') > 1 && all.size() < 2 * deepest)
    all.emplace_back(host = host.substr(host.find('.') + 1));
  return all;
}

}  // namespace toolgate::gate
