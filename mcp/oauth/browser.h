// A login's trip through the user's browser, which ends on a loopback port.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/net/web_url.h"
#include "base/os/process.h"
#include "mcp/oauth/challenge.h"
#include "mcp/oauth/discovery.h"

namespace toolgate::mcp {

// The first program of $BROWSER that exists, or else xdg-open. It may outlive the gate.
Result<> open_browser(const WebUrl& url, const Environment& environment);

struct CallbackPort {
  Fd listener;
  std::string redirect_uri;
};

// `uri` may be empty. With a port neither there nor in `port`, it takes any that is free.
Result<CallbackPort> open_callback_port(const std::string& uri, std::uint16_t port);

// The first answer that carries `state`. Any page can send others, so they do not end the wait.
Task<OAuthForm> await_callback(CallbackPort port, std::string state,
                               std::function<void()> on_stray);

// The code in such an answer, if it is this server's (RFC 9207).
Result<std::string> authorization_code(OAuthForm answer, const AuthorizationServer& server);

}  // namespace toolgate::mcp
