// The format of an audit file: JSON lines, each ending in a hash of itself and the hash before.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace toolgate::state {

inline constexpr int audit_format_version = 1;

std::string audit_folder(const std::string& state_folder);

// RFC 3339 in UTC with microseconds, so that times sort as text. Valid until the next call.
std::string_view audit_timestamp();

class Chain {
 public:
  // Appends the line, with its line feed, for `record`, an object.
  void seal(std::string_view record, std::string& lines);

  // Whether `line` follows from those before. Either way the chain goes on from it, so that one
  // edit makes one complaint.
  bool verify(std::string_view line);

  const std::string& last_hash() const { return last_hash_; }

 private:
  std::string last_hash_;
};

}  // namespace toolgate::state
