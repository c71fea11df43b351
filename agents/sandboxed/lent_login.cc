#include "agents/sandboxed/lent_login.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <map>

#include "base/async/event_loop.h"
#include "base/log.h"
#include "base/os/files.h"

namespace toolgate::agents {
namespace {

constexpr std::string_view renewable_keys[] = {
    "access",       "access_token", "accessToken",  "expires",
    "expiresAt",    "expiry_date",  "refresh",      "refresh_token",
    "refreshToken", "id_token",     "last_refresh", "refreshTokenExpiresAt"};

// `original` with the values that `renewed` has for its tokens and their expiry.
std::string with_renewed_tokens(Json original, Json renewed) {
  std::map<std::string, Json> news;
  for (const auto& [key, value] : renewed.members()) news[key] = value;
  const std::string_view text = original.raw();
  std::string merged;
  const char* copied = text.data();
  for (const auto& [key, value] : original.members()) {
    const Json fresh = news[key];
    if (fresh.type() != value.type()) continue;
    const bool is_token =
        std::ranges::count(renewable_keys, key) > 0 && (fresh.number() || !fresh.text().empty());
    if (!is_token && !value.is_object()) continue;
    merged.append(copied, std::to_address(value.raw().begin()));
    merged += is_token ? std::string(fresh.raw()) : with_renewed_tokens(value, fresh);
    copied = std::to_address(value.raw().end());
  }
  return merged.append(copied, std::to_address(text.end()));
}

}  // namespace

Result<std::unique_ptr<LentLogin>> LentLogin::lend(std::string original,
                                                   const std::string& private_home,
                                                   std::string_view name) {
  auto copy = gate::HomeEntry::reach(private_home, name);
  TOOLGATE_CHECK(copy);
  const std::string lock_path = private_home + ".login";
  Fd lock(open(lock_path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!lock || flock(lock.get(), LOCK_SH) != 0) return fail_errno("cannot lock " + lock_path);
  return std::make_unique<LentLogin>(std::move(original), std::move(*copy), std::move(lock));
}

LentLogin::LentLogin(std::string original, gate::HomeEntry copy, Fd lock)
    : original_(std::move(original)), copy_(std::move(copy)), lock_(std::move(lock)) {
  copy_in(text_or_empty(original_, max_login_bytes));
  if (!original_.empty()) tasks_.start(follow());
}

LentLogin::~LentLogin() {
  exchange();
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) copy_.remove();
}

void LentLogin::copy_in(std::string text) {
  inside_ = outside_ = std::move(text);
  if (inside_.empty()) {
    copy_.remove();
  } else if (const auto written = write_file(copy_.path(), inside_); !written) {
    log_line("cannot copy the agent's login in: " + written.error().message);
  }
}

// A change outside wins.
void LentLogin::exchange() {
  if (std::string now = text_or_empty(original_, max_login_bytes); now != outside_) {
    copy_in(std::move(now));
    return;
  }
  std::string now = copy_.text();
  if (now == inside_) return;
  inside_ = std::move(now);
  const auto original = Json::parse(outside_);
  const auto renewed = Json::parse(inside_);
  if (!original || !renewed) return;
  std::string merged = outside_;
  merged.replace(static_cast<std::size_t>(original->raw().data() - outside_.data()),
                 original->raw().size(), with_renewed_tokens(*original, *renewed));
  if (merged == outside_) return;
  if (const auto written = write_file(original_, merged); !written) {
    log_line("cannot keep the agent's renewed login: " + written.error().message);
    return;
  }
  outside_ = std::move(merged);
}

Task<> LentLogin::follow() {
  while (true) {
    co_await sleep_for(std::chrono::seconds(1));
    exchange();
  }
}

}  // namespace toolgate::agents
