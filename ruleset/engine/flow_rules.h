// `[flow]` and `[[limit]]` of all layers. They only tighten, so untrusted text has its say too.
#pragma once

#include <vector>

#include "ruleset/engine/servers.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate::inline ruleset {

class FlowRules {
 public:
  // Both must outlive it.
  FlowRules(const std::vector<Layer>& layers, const Servers& servers);

  void fill(Settings& settings) const;
  FlowRole role(const Identity& identity, const std::string& server,
                const Decision& decision) const;
  std::vector<CallLimit> limits_on(const Identity& identity) const;
  std::vector<std::pair<std::string_view, ListedRule>> patterns() const;

 private:
  std::vector<const PolicyFile*> files_;
  const Servers& servers_;
};

}  // namespace toolgate::inline ruleset
