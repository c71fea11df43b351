// The rules of all layers in one list, each with its origin and how far it is trusted.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ruleset/policy.h"
#include "ruleset/syntax/policy_file.h"

namespace toolgate::inline ruleset {

// A call is judged twice, and gets the stricter verdict: by the trusted text alone, and by the
// current text, in which each untrusted file stands in for its layer's trusted one.
enum class View : std::uint8_t { trusted, current };

enum class Trust : std::uint8_t {
  built_in,
  trusted,
  superseded,  // Trusted, but its layer also has untrusted text.
  untrusted,
};

bool counts_in(View view, Trust trust);

struct SourceFile {
  const PolicyFile* file = nullptr;
  const Layer* layer = nullptr;
  Trust trust = Trust::trusted;
};

// In order of layer.
std::vector<SourceFile> source_files(const PolicyInputs& inputs);

struct PooledList {
  const RuleList* written = nullptr;
  std::string_view file;
  std::string_view anchor;
  Trust trust = Trust::trusted;
};

using RuleId = std::uint32_t;

struct Rule {
  const PooledList* list = nullptr;
  const Pattern* pattern = nullptr;

  Verdict verdict() const { return list->written->verdict; }
  bool grants() const { return verdict() == Verdict::allow && !pattern->negated; }
  // An allow, or an exception to an ask or a deny.
  bool loosens() const { return (verdict() == Verdict::allow) != pattern->negated; }
  bool holds_for(EffectKind kind, std::string_view server) const;
  RuleRef origin() const;
};

class RulePool {
 public:
  // Leaves out the rules of other agents. `inputs` must outlive the pool.
  RulePool(const PolicyInputs& inputs, const Filesystem& files);
  RulePool(const RulePool&) = delete;
  RulePool& operator=(const RulePool&) = delete;

  // Indexed by RuleId: built-in rules, then by layer and line. Those of one list stand together.
  std::span<const Rule> rules() const { return rules_; }
  const Rule& operator[](RuleId id) const { return rules_[id]; }
  bool has_untrusted_text() const { return has_untrusted_text_; }

  // Sorts matches, and drops those of each list in which a negated pattern matched.
  void apply_negations(std::vector<RuleId>& matches) const;

 private:
  std::vector<RuleList> guards_;
  std::vector<PooledList> lists_;
  std::vector<Rule> rules_;
  bool has_untrusted_text_ = false;
};

}  // namespace toolgate::inline ruleset
