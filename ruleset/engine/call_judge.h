// Takes a call apart into its effects, and gives it the strictest of their verdicts.
#pragma once

#include "ruleset/engine/rulebook.h"
#include "ruleset/engine/servers.h"

namespace toolgate::inline ruleset {

struct CallContext {
  const Rulebook& rules;
  const Servers& servers;
  const Servers& plugins;  // By identity, each as a server with one tool.
  const Places& places;
  const Filesystem& files;
  std::string_view folder;  // These three as in a Standpoint.
  std::string_view logs;
  Hold hold;
};

Decision judge_call(const CallContext& context, const Identity& identity, Json arguments);
JudgedEffect judge_without_arguments(const Rulebook& rules, const Identity& identity);

}  // namespace toolgate::inline ruleset
