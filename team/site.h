// All that a gateway serves besides MCP: its metadata, and the page with what that asks for.
#pragma once

#include "team/prompt_feed.h"
#include "team/sign_in.h"

namespace toolgate::team {

inline constexpr std::string_view metadata_path = "/.well-known/oauth-protected-resource";

class Site {
 public:
  // `settings` are expanded. All must outlive this.
  Site(const GatewaySettings& settings, const state::GateKey& key, mcp::AccessTokens& tokens,
       PeoplesGates& people)
      : settings_(settings),
        people_(people),
        sign_in_(settings, key, tokens, people),
        prompts_(people.common()) {}

  // False if the connection cannot be used again.
  Task<bool> serve(mcp::HttpVisit& visit);

 private:
  using Answer = Result<std::string>;  // JSON, or what to tell the person.

  Task<bool> travel(mcp::HttpVisit& visit, Task<Result<std::string>> trip);
  Task<bool> serve_data(mcp::HttpVisit& visit, SignedIn viewer);
  Task<Answer> describe(Person person);
  Task<Answer> answer_prompt(Person person, Json request);
  Task<Answer> revoke(Person person, Json request);
  Task<Answer> log_out(Person person, Json request);
  Task<Answer> search(Person person, Json request);
  std::string metadata() const;

  const GatewaySettings& settings_;
  PeoplesGates& people_;
  SignIn sign_in_;
  PromptFeed prompts_;
};

}  // namespace toolgate::team
