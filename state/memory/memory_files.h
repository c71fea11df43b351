// The memories of one machine, each a file in the state folder that only grows.
#pragma once

#include "base/os/fd.h"
#include "state/memory/memory_store.h"

namespace toolgate::state {

inline constexpr std::size_t max_memory_bytes = std::size_t{256} << 20U;

class MemoryFiles final : public MemoryStore {
 public:
  explicit MemoryFiles(const std::string& state_folder);

  Result<std::string> key() const override;
  Result<> add(const std::string& memory, const Marks& marks) const override;
  Result<> read(const std::string& memory,
                const std::function<void(const Marks&)>& take) const override;
  Result<> lead(const std::string& name, const std::string& memory) const override;
  std::shared_ptr<void> hold(const std::string& memory) const override;
  Result<Waits> count(const std::string& project, const std::string& memory,
                      const std::vector<Counter>& counters, Counting counting) const override;

 private:
  Result<Fd> open_or_make(const std::string& name, int flags = 0) const;
  Result<std::string> id_of(const std::string& memory) const;
  void remove_unused() const;

  std::string folder_;
};

}  // namespace toolgate::state
