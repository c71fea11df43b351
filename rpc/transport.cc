#include "rpc/transport.h"

namespace toolgate::rpc {

void put_on_one_line(std::string& message) {
  for (const char line_end : {'\n', '\r'}) {
    for (std::size_t at = 0; (at = message.find(line_end, at)) != std::string::npos;)
      message[at] = ' ';
  }
}

}  // namespace toolgate::rpc
