// A credential as the broker uses it, and the answers that must not give it away.
#pragma once

#include <string>
#include <vector>

#include "base/net/http.h"
#include "base/net/url.h"
#include "base/result.h"

namespace toolgate::sandbox {

struct ResolvedCredential {
  Endpoint host;
  std::string header;
  Result<std::string> value;         // An error if a variable in it is unset.
  std::vector<std::string> secrets;  // The parts of the value to keep from the tool.
  std::string url_env;
  std::string base_url;  // Where the tool reaches the host.
};

// Passes an answer on with its secrets starred out, and its links to the host led through the
// broker. Its body is decoded, since a chunk may end in the middle of a secret.
Task<> relay_masked(HttpReader& answer, HttpHead head, Connection& client,
                    const ResolvedCredential& credential);

}  // namespace toolgate::sandbox
