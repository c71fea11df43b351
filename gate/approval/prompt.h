// What a person is shown about a call, and what each of their answers would grant.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/secrets.h"
#include "gate/call/call.h"
#include "gate/call/channel.h"
#include "gate/call/session_info.h"
#include "ruleset/grant.h"
#include "ruleset/policy.h"

namespace toolgate::gate {

enum class Lifetime : std::uint8_t { session, always };

struct Offer {
  std::string choice;
  Lifetime lifetime = Lifetime::session;
  std::vector<Grant> grants;
  std::string description;
};

struct Prompt {
  Question question;
  std::vector<Offer> offers;         // For each choice after `deny` and `once`.
  std::vector<std::string> reasons;  // All of them, not masked yet.
  std::string once;                  // What that answer covers.
  bool is_cut = false;               // The question may leave out part of the arguments or reasons.
};

struct PromptContext {
  const Places& places;
  const KnownTools& tools;
  const Secrets& secrets;
  bool has_session = true;  // False for a single call, which leaves nothing to remember it for.
};

// `asks` are those of the decision's effects that no grant answers.
Prompt make_prompt(const Call& call, const Decision& decision,
                   const std::vector<JudgedEffect>& asks, const PromptContext& context);

}  // namespace toolgate::gate
