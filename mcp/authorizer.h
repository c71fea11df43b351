// Where a client over HTTP gets the token for its requests.
#pragma once

#include <string>

#include "base/async/task.h"
#include "base/net/http.h"
#include "base/result.h"

namespace toolgate::mcp {

class Authorizer {
 public:
  virtual ~Authorizer() = default;

  // The value of the Authorization header, or empty for none. Many tasks may ask at once.
  virtual Task<std::string> authorization() = 0;
  // Ends once no renewal is under way, whose new token would be lost with the gate.
  virtual Task<> settle() = 0;
  // The server answered 401 or 403 to `used`. On success the request is worth one more try. The
  // error tells the user what to do.
  virtual Task<Result<>> renew(HttpHead refusal, std::string used) = 0;
};

}  // namespace toolgate::mcp
