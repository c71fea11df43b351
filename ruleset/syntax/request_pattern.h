// The methods and the path of a `net` pattern, as in "GET,HEAD example.org/docs".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ruleset/syntax/pattern.h"

namespace toolgate::inline ruleset {

struct RequestPattern {
  std::vector<std::string> methods;  // With none, any.
  std::vector<Step> path;            // It covers all below it.
};

struct WebRequest {
  std::string method;  // Each is empty if it is not known.
  std::string path;
  bool only_reads = false;  // As a GET does, whatever its method.
};

struct HostPatternParts {
  std::string_view methods;
  std::string_view host;
  std::string_view path;
};

HostPatternParts parts_of_host_pattern(std::string_view text);

// Null if the pattern names only a host.
Result<std::shared_ptr<const RequestPattern>> parse_request_pattern(const HostPatternParts& parts);

// Nothing if that cannot be told. One that `loosens` must fit each way to read the path, and any
// other just one, in any letter case.
std::optional<bool> fits(const RequestPattern& pattern, const WebRequest& request, bool loosens);

}  // namespace toolgate::inline ruleset
