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
  std::string base_url;     // Where the tool reaches the host, if not at its real URL.
  std::string placeholder;  // If it is set, only a request that holds it gets the header.
};

// Passes an answer on with its secrets starred out, and its links to the host led through the
// broker. Its body is decoded, since a chunk may end in the middle of a secret. True if
// the connection can take another answer, as one in chunks can only if it `may_be_chunked`.
Task<bool> relay_masked(HttpReader& answer, HttpHead head, Connection& client,
                        const ResolvedCredential& credential, bool may_be_chunked = false);

}  // namespace toolgate::sandbox
