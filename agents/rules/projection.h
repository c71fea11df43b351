// A policy's rules, reduced to those that an agent could hold without the gate.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "agents/rules/translation.h"
#include "ruleset/syntax/pattern.h"

namespace toolgate::agents {

using Steps = std::vector<Step>;

// An allow may be exported narrower than it is, and an ask or a deny wider.
struct ProjectedRule {
  EffectKind kind = EffectKind::tool;
  Verdict verdict = Verdict::deny;
  Pattern pattern;
  RuleRef origin;
  std::string shown;

  // For a path: what it matches from the project's root, and elsewhere from the filesystem's.
  // Each covers all below it. A floating pattern has the same steps in both.
  std::vector<Steps> inside;
  std::optional<Steps> outside;

  // For a rule on a line's text: its wildcards. Its pattern then has no steps.
  std::vector<std::string> texts;

  bool allows() const { return verdict == Verdict::allow; }
  bool is_floating() const { return is_path(kind) && pattern.start == PathStart::floating; }
};

class Projection {
 public:
  Projection(Agent agent, const Policy& policy);

  // From the loosest to the strictest. Where the default denies, an ask is a deny, since widening
  // it would loosen. No allow is left whose command or MCP tool has effects on files or hosts.
  const std::vector<ProjectedRule>& rules(EffectKind kind) const { return of(kind).rules; }

  // Ask or deny, if a layer writes it. A default that allows has become a rule.
  std::optional<Verdict> written_default(EffectKind kind) const { return of(kind).written; }
  const RuleRef& origin_of_default(EffectKind kind) const { return of(kind).origin; }
  Verdict fallback(EffectKind kind) const { return written_default(kind).value_or(Verdict::ask); }

  // For a tool of the agent's own: what the rules that name it say, if any does.
  std::optional<Verdict> verdict_on(const std::string& tool) const;

  const Policy& policy() const { return policy_; }
  const Places& places() const { return policy_.places(); }

  void lose(const ProjectedRule& rule, std::string_view what);
  void loosen(std::string origin, std::string message);
  void note(std::string message) { losses_.push_back({"", std::move(message)}); }
  const std::vector<Loss>& losses() const { return losses_; }

 private:
  struct Section {
    std::vector<ProjectedRule> rules;
    std::optional<Verdict> written;  // Its default, and where that is.
    RuleRef origin;
  };

  const Section& of(EffectKind kind) const { return sections_.at(std::to_underlying(kind)); }
  void add(const ListedRule& listed);
  void add_as_far_as_it_goes(const ListedRule& listed, ProjectedRule rule);
  void add_default(const ListedRule& listed);
  std::string objection_to(const ProjectedRule& allow) const;
  void place(const ListedRule& listed, ProjectedRule& rule) const;
  void deny_deleting_commands();

  Agent agent_;
  const Policy& policy_;
  std::array<Section, effect_kind_count> sections_;
  std::vector<Loss> losses_;
};

// The text of a step, with `*` for each of its wildcards.
std::string starred(const Step& step);

// Whether it is one fixed name, of letters, digits and these signs only.
bool is_plain_name(const Step& step, std::string_view signs);

// A tool pattern's origin or name, or `*` if that is left off.
Step tool_part(const Pattern& pattern, std::size_t index);

// The MCP server's and the tool's part of a rule as `starred` gives them, with `_` for each
// character that agents replace in names.
std::string wire_part(const Pattern& pattern, std::size_t index);

// A list or an object of JSON, with one item on each line.
std::string json_block(char open, const std::vector<std::string>& items, std::size_t depth);

}  // namespace toolgate::agents
