#include "base/async/mailbox.h"

#include <sys/eventfd.h>

namespace toolgate::inline base {

Mailbox::Mailbox() : bell_(Fd(eventfd(0, EFD_CLOEXEC))) {
  delivering_.start(deliver_all());
}

void Mailbox::post(std::move_only_function<void()> work) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(work));
  eventfd_write(bell_fd_, 1);
}

Task<> Mailbox::deliver_all() {
  while (true) {
    if (eventfd_t rings = 0; eventfd_read(bell_fd_, &rings) != 0) co_await bell_.readable();
    std::unique_lock lock(mutex_);
    DeferredWork arrived = std::exchange(waiting_, {});
    lock.unlock();
    for (auto& work : arrived) work();
  }
}

}  // namespace toolgate::inline base
