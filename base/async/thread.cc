#include "base/async/thread.h"

#include <memory>

namespace toolgate::inline base {

std::optional<pthread_t> start_thread(std::size_t stack_bytes, std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  using Body = std::function<void()>;
  const auto run = [](void* given) -> void* {
    (*std::unique_ptr<Body>(static_cast<Body*>(given)))();
    return nullptr;
  };
  auto* owned = new Body(std::move(body));
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, &attributes, run, owned) == 0;
  pthread_attr_destroy(&attributes);
  if (has_started) return thread;
  delete owned;
  return std::nullopt;
}

}  // namespace toolgate::inline base
