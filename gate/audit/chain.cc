#include "gate/audit/chain.h"

#include "base/digest.h"
#include "base/files.h"

namespace toolgate {
namespace {

constexpr std::string_view hash_opening = R"(,"hash":")";
constexpr std::string_view hash_closing = "\"}";
constexpr std::size_t hash_digits = 64;

}  // namespace

std::string audit_folder(const std::string& state_folder) {
  return join_path(state_folder, "audit");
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

}  // namespace toolgate
