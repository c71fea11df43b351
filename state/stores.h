// What is remembered between calls, each behind what a gate needs of it. `project` is a Project's
// key. Those of `state.db` may block, so a running gate uses them through `Chore::store`.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "ruleset/grant.h"
#include "state/audit/trail.h"
#include "state/audit/trail_source.h"
#include "state/memory/memory_store.h"
#include "state/prompts/prompt_board.h"

namespace toolgate::state {

// By path within the project, the text that each worktree trusted; the asking one's comes first.
using TrustedCopies = std::map<std::string, std::vector<std::string>>;

class TrustStore {
 public:
  virtual Result<TrustedCopies> trusted_copies(const std::string& project,
                                               const std::string& worktree) const = 0;
  // No text forgets the copies of all worktrees.
  virtual Result<> trust(const std::string& project, const std::string& worktree,
                         const std::string& path, const std::optional<std::string>& text) const = 0;

 protected:
  ~TrustStore() = default;
};

struct StoredGrant {
  std::string id;
  std::string created;
  Grant grant;
  std::string person;
};

struct GrantOwner {
  std::string project;
  std::string person;   // Empty where the gate does not know who calls.
  std::string session;  // Empty for none.
};

class GrantStore {
 public:
  // The person's lasting ones, and those of the session.
  virtual Result<std::vector<StoredGrant>> grants(const GrantOwner& owner) const = 0;
  // Everybody's lasting ones.
  virtual Result<std::vector<StoredGrant>> all_grants(const std::string& project) const = 0;
  // No agent says when a session is over, so those of one last a day.
  virtual Result<> add_grants(const GrantOwner& owner, const std::vector<Grant>& grants) const = 0;
  virtual Result<> revoke_grants(const std::string& project,
                                 const std::vector<std::string>& ids) const = 0;

 protected:
  ~GrantStore() = default;
};

// Of rows with the id, the time, the person and then each member of a Grant, as text.
std::vector<StoredGrant> grants_in(const std::vector<std::vector<std::string>>& rows);

// In the place of a tool's name, for the pin of a server's instructions.
inline constexpr std::string_view pinned_instructions = "(instructions)";
// Starts the name of the pin for a tool's app, and of that for an app's page.
inline constexpr std::string_view pinned_app = "(app) ";
// What is pinned for a tool that came later, and for a server that gives no instructions.
inline constexpr std::string_view nothing_pinned = "{}";

struct Pin {
  std::string server;
  std::string tool;
  std::string definition;
  std::string changed;  // What the server last gave instead, or empty.

  bool is_of_tool() const { return tool != pinned_instructions && !tool.starts_with(pinned_app); }
};

enum class IfPinned : std::uint8_t { keep, replace };

class PinStore {
 public:
  virtual Result<std::vector<Pin>> pins(const std::string& project) const = 0;
  // Either way, it notes what has changed.
  virtual Result<> save_pins(const std::string& project, const std::vector<Pin>& pins,
                             IfPinned if_pinned) const = 0;

 protected:
  ~PinStore() = default;
};

struct LoginName {
  std::string url;
  std::string person;  // Empty for one that all share.

  std::string text() const { return person.empty() ? url : url + '\n' + person; }
};

// The tokens for a remote server, as JSON. They hold in every project.
class LoginStore {
 public:
  // Empty if there are none.
  virtual Result<std::string> login(const LoginName& name) const = 0;
  // Nothing forgets them.
  virtual Result<> save_login(const LoginName& name,
                              const std::optional<std::string>& login) const = 0;
  // Held until it is destroyed. Null if another gate has it.
  virtual Result<std::shared_ptr<void>> try_lock_login(const LoginName& name) const = 0;

 protected:
  ~LoginStore() = default;
};

// Gates change a login only under this, since a second use of a refresh token can end it.
Task<Result<std::shared_ptr<void>>> lock_login(const LoginStore& store, LoginName name);

struct Stores {
  const TrustStore& trust;
  const GrantStore& grants;
  const PinStore& pins;
  const LoginStore& logins;
  const MemoryStore& memories;
  // One of each for a session.
  std::function<std::unique_ptr<Trail>(TrailOwner)> open_trail;
  std::function<std::unique_ptr<PromptBoard>(BoardOwner)> open_board;
  // For those who answer, and those who read.
  std::function<Result<std::unique_ptr<Approver>>(Approver::Listener)> open_approver;
  std::function<std::unique_ptr<TrailSource>()> read_trail;
};

}  // namespace toolgate::state
