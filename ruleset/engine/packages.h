// The policy files of folders that the session did not start in. What happens in such a folder is
// also judged as if the session had, so they can only tighten.
//
// To find them all would take a walk, so each is looked for when a path first leads past it.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "ruleset/policy.h"

namespace toolgate::inline ruleset {

class Rulebook;

struct Package {
  std::string folder;
  std::string stamp;                     // Changes with its file.
  std::shared_ptr<const Package> outer;  // The next one around it, if any.
  PolicyInputs inputs;
  Result<std::shared_ptr<const Rulebook>> rules;
};

class Packages {
 public:
  // Both must outlive this.
  Packages(const PolicyInputs& inputs, const Filesystem& files) : inputs_(inputs), files_(files) {}

  // The innermost one that holds an absolute folder, or null.
  std::shared_ptr<const Package> around(std::string_view folder);

  // Until then, no folder is looked at twice.
  void look_again();

 private:
  using ByFolder = std::map<std::string, std::shared_ptr<const Package>, std::less<>>;

  std::shared_ptr<const Package> look_for(std::string_view folder);
  std::shared_ptr<const Package> compile(const std::string& folder, PackageFile file,
                                         const std::shared_ptr<const Package>& outer);

  const PolicyInputs& inputs_;
  const Filesystem& files_;
  ByFolder compiled_;
  ByFolder seen_;
};

}  // namespace toolgate::inline ruleset
