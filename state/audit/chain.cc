#include "state/audit/chain.h"

#include <array>
#include <charconv>
#include <ctime>
#include <tuple>

#include "base/digest.h"
#include "base/os/files.h"

namespace toolgate::state {
namespace {

constexpr std::string_view hash_opening = R"(,"hash":")";
constexpr std::string_view hash_closing = "\"}";
constexpr std::size_t hash_digits = 64;

}  // namespace

std::string audit_folder(const std::string& state_folder) {
  return join_path(state_folder, "audit");
}

std::string_view audit_timestamp() {
  constexpr std::size_t second_bytes = std::string_view("YYYY-MM-DDThh:mm:ss").size();
  static std::time_t formatted_second = 0;
  static std::array<char, 32> text{};
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (std::tm fields{}; now.tv_sec != formatted_second) {
    formatted_second = now.tv_sec;
    std::ignore = std::strftime(text.data(), text.size(), "%FT%T", gmtime_r(&now.tv_sec, &fields));
  }
  // The point takes the place of a 1 that keeps the leading zeros.
  char* end = std::to_chars(&text[second_bytes], text.end(), 1'000'000 + (now.tv_nsec / 1000)).ptr;
  text[second_bytes] = '.';
  *end = 'Z';
  return {text.data(), end + 1};
}

void Chain::seal(std::string_view record, std::string& lines) {
  record.remove_suffix(1);
  last_hash_ = sha256({last_hash_, record});
  lines.append(record).append(hash_opening).append(last_hash_).append(hash_closing).push_back('\n');
}

bool Chain::verify(std::string_view line) {
  constexpr std::size_t seal_size = hash_opening.size() + hash_digits + hash_closing.size();
  if (line.size() < seal_size) return false;
  const std::string_view record = line.substr(0, line.size() - seal_size);
  const std::string expected = sha256({last_hash_, record});
  last_hash_ = line.substr(record.size() + hash_opening.size(), hash_digits);
  return line.substr(record.size()) == format("{}{}{}", hash_opening, expected, hash_closing);
}

}  // namespace toolgate::state
