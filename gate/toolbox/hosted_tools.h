// The tools that the gate runs itself, built-in ones and plugins, as one session has them.
#pragma once

#include "gate/call/catalog.h"
#include "gate/pipeline/permit.h"
#include "rpc/peer.h"

namespace toolgate::gate {

inline bool is_hosted(const Identity& identity) {
  return identity.source() == Source::builtin || identity.source() == Source::plugin;
}

class HostedTools {
 public:
  virtual ~HostedTools() = default;

  virtual std::vector<CatalogEntry> entries() const = 0;
  // For a call that could not work whatever a person answers.
  virtual Task<Refusable<>> check(const Call& call, const Decision& decision) = 0;
  virtual Task<rpc::Reply> run(const Permit& permit, rpc::Progress progress) = 0;
};

}  // namespace toolgate::gate
