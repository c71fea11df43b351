#include "sandbox/broker/dns.h"

namespace toolgate::sandbox {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t header_size = 12;
constexpr std::size_t max_label_size = 63;
constexpr std::string_view one_question = "\0\1"sv;
constexpr std::string_view ipv4_on_internet = "\0\1\0\1"sv;

// The question's name by reference, its type and class, 30 seconds to live, and four bytes of data.
constexpr std::string_view record_start = "\xC0\x0C\0\1\0\1\0\0\0\x1E\0\4"sv;

}  // namespace

std::string answer_dns(
    std::string_view query,
    const std::function<std::optional<Ipv4>(const std::string& name)>& address_of) {
  constexpr unsigned answer_or_other_operation = 0xF8;
  if (query.size() <= header_size ||
      (static_cast<unsigned char>(query[2]) & answer_or_other_operation) != 0 ||
      query.substr(4, 2) != one_question) {
    return "";
  }
  std::string name;
  std::size_t at = header_size;
  for (std::size_t size = 0; (size = static_cast<unsigned char>(query[at++])) != 0; at += size) {
    if (size > max_label_size || at + size >= query.size()) return "";
    name.append(name.empty() ? "" : ".").append(query.substr(at, size));
  }
  if (query.size() < at + ipv4_on_internet.size()) return "";

  const bool wants_address = query.substr(at).starts_with(ipv4_on_internet);
  const std::optional<Ipv4> address = wants_address ? address_of(name) : std::nullopt;
  constexpr char answer_with_recursion = '\x81';
  const char status = wants_address && !address ? '\x83' : '\x80';  // No such name, or no error.
  std::string answer(query.substr(0, 2));
  answer.append({answer_with_recursion, status, 0, 1, 0, address ? '\1' : '\0', 0, 0, 0, 0});
  answer.append(query.substr(header_size, at + ipv4_on_internet.size() - header_size));
  if (address) answer.append(record_start).append(address->begin(), address->end());
  return answer;
}

}  // namespace toolgate::sandbox
