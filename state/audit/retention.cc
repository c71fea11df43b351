#include "state/audit/retention.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/json.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/text.h"
#include "state/audit/chain.h"
#include "state/audit/checkpoints.h"
#include "state/audit/syncing.h"
#include "state/audit/trail_source.h"

namespace toolgate::state {
namespace {

// Each is held open until it is gone.
constexpr std::size_t max_removed_at_once = 500;

struct OldFile {
  std::string path;
  std::uint64_t bytes = 0;
  Fd lock;
};

Result<> record_removal(const std::string& folder, const std::vector<OldFile>& files,
                        std::uint64_t limit) {
  std::vector<std::string> removed;
  removed.reserve(files.size());
  for (const OldFile& file : files) {
    removed.push_back(JsonObject()
                          .string("file", base_name(file.path))
                          .integer("bytes", static_cast<std::int64_t>(file.bytes))
                          .take());
  }
  const std::string session = random_hex(8);
  const std::string time(audit_timestamp());
  JsonObject record;
  record.integer("v", audit_format_version).string("time", time).string("session", session);
  record.integer("call", 1).raw("agent", "null").string("project", "");
  record.string("identity", retention_identity);
  record.raw("arguments", JsonObject().raw("removed", json_array(removed)).take());
  record.string("verdict", "allow").raw("effects", "[]").string("outcome", "ok");
  record.string("detail", format("audit.size is {} bytes, so the oldest files went: {}, up to {}",
                                 limit, files.size(), base_name(files.back().path)));
  std::string line;
  Chain chain;
  chain.seal(record.take(), line);
  const std::string path = format("{}/{}-{}.jsonl", folder, replace_all(time, ":", ""), session);
  TOOLGATE_CHECK(write_file(path, line));
  sync_soon(path, chain.last_hash());
  return {};
}

}  // namespace

Result<> keep_within(const std::string& folder, std::uint64_t limit) {
  std::vector<OldFile> all;
  std::uint64_t bytes = 0;
  for (std::string& path : audit_files(folder)) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) continue;
    bytes += all.emplace_back(std::move(path), static_cast<std::uint64_t>(status.st_size)).bytes;
  }
  if (bytes <= limit) return {};
  std::vector<OldFile> going;
  for (OldFile& file : all) {
    // A tenth more goes, or each new file would make one more such record.
    if (bytes <= limit - limit / 10 || going.size() == max_removed_at_once) break;
    file.lock = Fd(open(file.path.c_str(), O_RDONLY | O_CLOEXEC));
    if (flock(file.lock.get(), LOCK_EX | LOCK_NB) != 0) continue;
    bytes -= going.emplace_back(std::move(file)).bytes;
  }
  if (going.empty()) return {};
  TOOLGATE_CHECK(record_removal(folder, going, limit));
  std::set<std::string> names;
  for (const OldFile& file : going) names.emplace(base_name(file.path));
  TOOLGATE_CHECK(remove_signed_files(folder, names));
  return going.size() == max_removed_at_once ? keep_within(folder, limit) : Result<>();
}

}  // namespace toolgate::state
