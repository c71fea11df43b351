// Which written `default` applies where no rule matches.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "ruleset/engine/rule_pool.h"

namespace toolgate::inline ruleset {

struct Default {
  const WrittenDefault* written = nullptr;  // Null if no layer writes one.
  std::string_view file;
  std::size_t rank = 0;  // A later layer's is higher.
};

class Defaults {
 public:
  // `inputs` must outlive this.
  Defaults(const PolicyInputs& inputs, View view);

  // The last layer's, unless the managed layer's is stricter.
  Default find(EffectKind kind, std::string_view server) const;

  // Each that `find` can return; those that hold for several servers may come more than once.
  std::vector<Default> in_force() const;

 private:
  struct Section {
    Default general;
    std::map<std::string, Default, std::less<>> by_server;

    void set(const Default& setting);
    Default find(std::string_view server) const;
  };

  std::array<Section, effect_kind_count> all_;
  std::array<Section, effect_kind_count> managed_;
};

}  // namespace toolgate::inline ruleset
