// The signed list of where the parts of a trail ended. Only its latest signature is kept, so it
// cannot be cut back without the key.
//
// Its first line is a head of fixed length: JSON with the members of CheckpointHead, a
// space, and the signature of that JSON. Each further line is a part's name, a space and a record's
// hash. `digest` is the SHA-256 of the digest before it and each such line, and `bytes` their
// length.
#pragma once

#include <map>
#include <set>
#include <string>

#include "state/gate_key.h"

namespace toolgate::state {

inline constexpr std::size_t checkpoint_head_bytes = 320;

// By part, the hash of its last record.
using PartEnds = std::map<std::string, std::string>;

struct CheckpointHead {
  std::string since;
  std::string time;
  std::int64_t count = 0;  // Of the times that it was signed.
  std::size_t bytes = 0;
  std::string digest;

  // Nothing unless this key signed it.
  static std::optional<CheckpointHead> read(std::string_view list, const PublicKey& key);
  // The same, in a third of the time.
  static std::optional<CheckpointHead> read(std::string_view list, const GateKey& key);

  // Returns the line that it has taken in.
  std::string add(std::string_view part, std::string_view hash);
  std::string signed_now(const GateKey& key);
};

struct Checkpoints {
  CheckpointHead head;
  std::map<std::string, std::set<std::string>> hashes;  // By part.

  static Result<Checkpoints> read(std::string_view list, const PublicKey& key);
  std::string signed_now(const GateKey& key);
};

// The rest is for the list that stands beside a folder of audit files. Each may block.

Result<std::string> read_checkpoints_file(const std::string& audit_folder);
// If the list is missing or not this gate's, a new one begins.
Result<> sign_file_ends(const std::string& audit_folder, const PartEnds& ends);
Result<> remove_signed_files(const std::string& audit_folder, const std::set<std::string>& names);

}  // namespace toolgate::state
