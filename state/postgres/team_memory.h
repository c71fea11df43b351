// Memories and the counts of limits in a team's store. A memory is named by its session's id, and
// goes with that session.
#pragma once

#include "state/gate_key.h"
#include "state/memory/memory_store.h"
#include "state/postgres/pool.h"

namespace toolgate::state {

class TeamMemory final : public MemoryStore {
 public:
  TeamMemory(const PgPool& pool, const GateKey& key) : pool_(pool), key_(key) {}

  Result<std::string> key() const override;
  Result<> add(const std::string& memory, const Marks& marks) const override;
  Result<> read(const std::string& memory,
                const std::function<void(const Marks&)>& take) const override;
  Result<> lead(const std::string& name, const std::string& memory) const override;
  std::shared_ptr<void> hold(const std::string& /*memory*/) const override { return nullptr; }
  Result<Waits> count(const std::string& project, const std::string& memory,
                      const std::vector<Counter>& counters, Counting counting) const override;

 private:
  const PgPool& pool_;
  const GateKey& key_;
};

}  // namespace toolgate::state
