#include "base/net/request_path.h"

#include <algorithm>

#include <re2/re2.h>

#include "base/net/web_url.h"
#include "base/text.h"

namespace toolgate::inline base {

Result<std::array<PathNames, 2>> readings_of_path(std::string_view target) {
  constexpr int most_decodings = 4;
  static const RE2 wide_escape("(?i)%u[0-9a-f]{4}", RE2::Latin1);
  const std::string_view path = target.substr(0, target.find('?'));
  if (!path.starts_with('/') || path.contains('#')) return fail("it is not a path");
  PathNames strict;
  for (const std::string_view name : split(path, '/')) {
    if (!name.empty()) strict.push_back(percent_decode(name));
  }

  std::string decoded(path);
  for (int round = 0; round < most_decodings; ++round) decoded = percent_decode(decoded);
  if (decoded != percent_decode(decoded) || RE2::PartialMatch(decoded, wide_escape) ||
      !is_utf8(decoded))
    return fail("it is encoded in a way that servers read differently");
  if (std::ranges::any_of(decoded, [](unsigned char byte) { return byte < ' '; }))
    return fail("it holds a control character");
  decoded = replace_all(decoded.substr(0, decoded.find_first_of("?#")), "\\", "/");
  PathNames loose;
  for (std::string_view name : split(decoded, '/')) {
    name = name.substr(0, name.find(';'));
    if (name.empty()) continue;
    // Windows drops those at a name's end.
    name = name.substr(0, name.find_last_not_of(". ") + 1);
    if (name.empty()) return fail(R"(it holds "." or "..")");
    loose.emplace_back(name);
  }
  if (std::ranges::count(strict, "..") > 0) return fail(R"(it holds "." or "..")");
  return std::array{std::move(strict), std::move(loose)};
}

PathNames plain_names_of(std::string_view target) {
  const auto readings = readings_of_path(target);
  return readings && readings->front() == readings->back() ? readings->front() : PathNames();
}

}  // namespace toolgate::inline base
