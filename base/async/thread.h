// A thread with a small stack. std::thread would take 8 MiB of the process's limit on data.
#pragma once

#include <pthread.h>

#include <functional>
#include <optional>

namespace toolgate::inline base {

// Nothing if there is no room for one. The caller joins or detaches it.
std::optional<pthread_t> start_thread(std::size_t stack_bytes, std::function<void()> body);

}  // namespace toolgate::inline base
