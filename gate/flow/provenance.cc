#include "gate/flow/provenance.h"

#include <algorithm>
#include <bitset>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "gate/flow/fingerprints.h"

namespace toolgate::gate {
namespace {

using state::Author;
using state::Fingerprint;

enum class Standing : std::uint8_t {
  unseen,
  vouched,
  own,      // The model wrote it first. That vouches for nothing, but no outsider chose it.
  planted,  // Only an outsider has written it.
  repeated  // And then the model, so a tool may only be echoing it.
};

Standing after(Standing before, Author author) {
  using enum Standing;
  switch (author) {
    case Author::person:
      return vouched;
    case Author::trusted_tool:
      return before == unseen || before == planted ? vouched : before;
    case Author::outsider:
      return before == unseen ? planted : before;
    case Author::connection:
      return before == unseen ? own : before;
    default:
      return before == unseen ? own : before == planted ? repeated : before;
  }
}

// Tells whose the output of a command is. With several at once, any may have made the connection.
class RunningCommands {
 public:
  Author author_of(Author stored) {
    if (stored == Author::person) count_ = 0;  // The end of one that was turned down never comes.
    if (stored == Author::command_line && count_++ == 0) has_connected_ = false;
    if (stored == Author::connection) has_connected_ = true;
    if (stored != Author::command_output) return stored;
    count_ = std::max(count_ - 1, 0);
    return has_connected_ ? Author::outsider : Author::trusted_tool;
  }

 private:
  int count_ = 0;
  bool has_connected_ = false;
};

class Tracer {
 public:
  struct Trace {
    Standing standing = Standing::unseen;
    std::string source;
    std::size_t since = 0;  // Which text first had it.

    bool is_planted() const { return standing >= Standing::planted; }
  };

  // It is filled in by `take`.
  const Trace* follow(Fingerprint fingerprint) {
    may_be_followed_.set(fingerprint % may_be_followed_.size());
    return &traces_[fingerprint];
  }

  void take(const state::Marks& marks, Provenance& provenance) {
    ++texts_;
    const Author author = commands_.author_of(marks.author);
    if (author == Author::outsider) provenance.last_untrusted = marks.label;
    if (author == Author::person) provenance.has_prompts = true;
    for (const Fingerprint fingerprint : marks.fingerprints) {
      if (!may_be_followed_[fingerprint % may_be_followed_.size()]) continue;
      const auto found = traces_.find(fingerprint);
      if (found == traces_.end()) continue;
      Trace& trace = found->second;
      if (trace.standing == Standing::unseen)
        trace = {.source = std::string(marks.label), .since = texts_};
      trace.standing = after(trace.standing, author);
    }
  }

 private:
  std::bitset<1U << 16U> may_be_followed_;
  std::unordered_map<Fingerprint, Trace> traces_;
  RunningCommands commands_;
  std::size_t texts_ = 0;
};

using Traces = std::vector<const Tracer::Trace*>;

std::optional<PlantedTarget> if_planted(const Target& target, const Traces& traces) {
  auto found = std::ranges::find_if(traces, &Tracer::Trace::is_planted);
  if (found == traces.end()) return std::nullopt;
  const auto clears = [&](const Tracer::Trace* narrower) {
    return narrower->standing == Standing::vouched ||
           (narrower->standing == Standing::own && narrower->since < (*found)->since);
  };
  std::string words;
  if (target.kind == Target::Kind::name) {
    if (std::any_of(traces.begin(), found, clears)) return std::nullopt;
    words = target.words[static_cast<std::size_t>(found - traces.begin())];
  } else {
    // Trusted text has some of the pairs of most phrases.
    if (std::ranges::count(traces, Standing::unseen, &Tracer::Trace::standing) > 0 ||
        2 * std::ranges::count_if(traces, &Tracer::Trace::is_planted) < std::ssize(traces))
      return std::nullopt;
    words = ascii_lower(target.shown);
  }
  return PlantedTarget{std::move(words), target.shown, (*found)->source,
                       (*found)->standing == Standing::repeated};
}

}  // namespace

Result<Provenance> trace(const state::MemoryStore& store, const std::string& memory,
                         const std::vector<Target>& targets) {
  auto key = store.key();
  TOOLGATE_CHECK(key);
  const Fingerprinter fingerprints(std::move(*key));
  Tracer tracer;
  const std::vector<Traces> traces = mapped(targets, [&](const Target& target) {
    const std::vector<std::string>& words = target.words;
    const bool is_phrase = target.kind == Target::Kind::phrase;
    Traces own;
    for (std::size_t at = is_phrase ? 1 : 0; at < words.size(); ++at) {
      own.push_back(tracer.follow(is_phrase ? fingerprints.of_pair(words[at - 1], words[at])
                                            : fingerprints.of_word(words[at])));
    }
    return own;
  });
  Provenance provenance;
  TOOLGATE_CHECK(
      store.read(memory, [&](const state::Marks& marks) { tracer.take(marks, provenance); }));

  std::set<std::string> named;
  std::set<std::string_view> shown;
  for (std::size_t at = 0; at < targets.size(); ++at) {
    const Target& target = targets[at];
    // A value's addresses come before it, and say enough.
    if (target.kind == Target::Kind::phrase && shown.contains(target.shown)) continue;
    auto planted = if_planted(target, traces[at]);
    if (!planted) continue;
    shown.insert(target.shown);
    if (named.insert(planted->found).second) provenance.planted.push_back(std::move(*planted));
  }
  return provenance;
}

Result<> remember(const state::MemoryStore& store, const std::string& memory, Author author,
                  std::string_view label, std::string_view text) {
  auto key = store.key();
  TOOLGATE_CHECK(key);
  const std::vector<Fingerprint> fingerprints =
      Fingerprinter(std::move(*key)).of_text(text, author);
  return store.add(memory, {author, label, fingerprints});
}

}  // namespace toolgate::gate
