// Brings the trail to the disk and signs it within a second, without making each call wait for
// that.
#pragma once

#include <string>

namespace toolgate::state {

// The file was written up to the record with this hash. Its folder is synced with it, in case that
// is new.
void sync_soon(const std::string& path, const std::string& last_hash);

// For a process that is about to end.
void sync_now();

// The same where an agent waits for that end: a child takes the wait, and then ends too.
void sync_after_exit();

}  // namespace toolgate::state
