#include "state/audit/checkpoints.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <ctime>

#include "base/digest.h"
#include "base/json.h"
#include "base/os/fd.h"
#include "base/os/files.h"
#include "base/scope_exit.h"
#include "base/text.h"
#include "base/time_text.h"

namespace toolgate::state {
namespace {

template <typename IsSigned>
std::optional<CheckpointHead> read_head(std::string_view list, IsSigned is_signed) {
  const std::vector<std::string_view> words = split(list.substr(0, checkpoint_head_bytes), ' ');
  if (words.size() < 2 || !is_signed(words[0], words[1])) return std::nullopt;
  const Json head = Json::parse(words[0]).value_or(Json());
  return CheckpointHead{.since = head["since"].text(),
                        .time = head["time"].text(),
                        .count = head["count"].integer().value_or(0),
                        .bytes = static_cast<std::size_t>(head["bytes"].integer().value_or(0)),
                        .digest = head["digest"].text()};
}

std::string checkpoints_path(const std::string& audit_folder) {
  return audit_folder + ".checkpoints";
}

bool write_from(const Fd& file, std::size_t at, std::string_view text) {
  return lseek(file.get(), static_cast<off_t>(at), SEEK_SET) >= 0 && write_all(file.get(), text);
}

// The folder is what is locked, since the file may be replaced.
template <typename Work>
auto with_list_locked(const std::string& folder, int how, Work work) {
  const Fd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(lock.get(), how);
  // A fork may have the descriptor too.
  const ScopeExit unlock([&] { flock(lock.get(), LOCK_UN); });
  return work();
}

}  // namespace

std::optional<CheckpointHead> CheckpointHead::read(std::string_view list, const PublicKey& key) {
  return read_head(list, std::bind_front(&PublicKey::has_signed, &key));
}

std::optional<CheckpointHead> CheckpointHead::read(std::string_view list, const GateKey& key) {
  return read_head(list, [&](std::string_view text, std::string_view signature) {
    return are_same_secret(key.sign(text), signature);
  });
}

std::string CheckpointHead::add(std::string_view part, std::string_view hash) {
  std::string line = format("{} {}\n", part, hash);
  bytes += line.size();
  digest = sha256({digest, line});
  return line;
}

std::string CheckpointHead::signed_now(const GateKey& key) {
  time = utc_text(std::chrono::system_clock::now());
  if (since.empty()) since = time;
  JsonObject head;
  head.string("since", since).string("time", time).integer("count", ++count);
  const std::string text =
      head.integer("bytes", static_cast<std::int64_t>(bytes)).string("digest", digest).take();
  return format("{:{}}\n", format("{} {}", text, key.sign(text)), checkpoint_head_bytes - 1);
}

Result<Checkpoints> Checkpoints::read(std::string_view list, const PublicKey& key) {
  if (list.empty()) return fail("it has no checkpoints: they were removed, or none was signed yet");
  auto head = CheckpointHead::read(list, key);
  if (!head) return fail("its checkpoints were not signed with this key");
  Checkpoints read{std::move(*head)};
  CheckpointHead again;
  // More may follow, which a gate was killed before it could sign.
  const std::string_view lines =
      list.substr(std::min(checkpoint_head_bytes, list.size()), read.head.bytes);
  for (const std::string_view line : split(lines, '\n')) {
    const std::size_t space = line.rfind(' ');
    if (space == std::string_view::npos) continue;
    again.add(line.substr(0, space), line.substr(space + 1));
    read.hashes[std::string(line.substr(0, space))].emplace(line.substr(space + 1));
  }
  if (again.digest != read.head.digest) return fail("its checkpoints were edited or cut");
  return read;
}

std::string Checkpoints::signed_now(const GateKey& key) {
  head = {.since = head.since, .count = head.count};
  std::string lines;
  for (const auto& [part, of_part] : hashes) {
    for (const std::string& hash : of_part) lines += head.add(part, hash);
  }
  return head.signed_now(key) + lines;
}

Result<std::string> read_checkpoints_file(const std::string& audit_folder) {
  return with_list_locked(audit_folder, LOCK_SH, [&]() -> Result<std::string> {
    auto text = read_file(checkpoints_path(audit_folder), std::size_t{1} << 30U);
    TOOLGATE_CHECK(text);
    return std::move(*text).value_or("");
  });
}

Result<> sign_file_ends(const std::string& audit_folder, const PartEnds& ends) {
  if (!is_folder(audit_folder)) return {};
  const auto key = GateKey::in_state_folder(parent_path(audit_folder));
  TOOLGATE_CHECK(key);
  return with_list_locked(audit_folder, LOCK_EX, [&]() -> Result<> {
    const std::string path = checkpoints_path(audit_folder);
    const Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    std::string start(checkpoint_head_bytes, '\0');
    if (pread(file.get(), start.data(), start.size(), 0) < 0)
      return fail_errno("cannot open " + path);
    CheckpointHead head = CheckpointHead::read(start, *key).value_or(CheckpointHead());
    const std::size_t end = checkpoint_head_bytes + head.bytes;
    std::string lines;
    for (const auto& [name, hash] : ends) {
      // The size cap may have taken it meanwhile.
      if (path_exists(join_path(audit_folder, name))) lines += head.add(name, hash);
    }
    if (write_from(file, end, lines) && write_from(file, 0, head.signed_now(*key))) return {};
    return fail_errno("cannot write " + path);
  });
}

Result<> remove_signed_files(const std::string& audit_folder, const std::set<std::string>& names) {
  const auto key = GateKey::in_state_folder(parent_path(audit_folder));
  TOOLGATE_CHECK(key);
  return with_list_locked(audit_folder, LOCK_EX, [&]() -> Result<> {
    const std::string path = checkpoints_path(audit_folder);
    // A list that does not hold stays as it is, for the verifier to see.
    if (auto list =
            Checkpoints::read(text_or_empty(path, std::size_t{1} << 30U), key->public_key())) {
      for (const std::string& name : names) list->hashes.erase(name);
      TOOLGATE_CHECK(write_file(path, list->signed_now(*key)));
    }
    for (const std::string& name : names) unlink(join_path(audit_folder, name).c_str());
    return {};
  });
}

}  // namespace toolgate::state
