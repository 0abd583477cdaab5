// A real worker on any bytes from one connection. Afterwards it must hold nothing.
#include <sys/socket.h>

#include "server/transport/library_server.h"
#include "server/transport/worker.h"
#include "tests/support/served_model.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace adrank;
  static ServedModel model;
  static PortStats stats;
  static Worker worker({.max_streams = 8}, 0, stats, (InitGrpc(), model.handlers()), nullptr);
  if (size == 0) return 0;
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0) std::abort();
  worker.Adopt(Descriptor(ends[0]));
  {
    // The first byte says how many bytes arrive at a time.
    const Descriptor client(ends[1]);
    const size_t step = 8 * (data[0] + 1);
    send(client.get(), NGHTTP2_CLIENT_MAGIC, NGHTTP2_CLIENT_MAGIC_LEN, MSG_NOSIGNAL);
    worker.Turn(false);
    for (size_t sent = 1; sent < size; sent += step) {
      send(client.get(), data + sent, std::min(step, size - sent), MSG_NOSIGNAL);
      worker.Turn(false);
    }
  }
  while (worker.connection_count() > 0) worker.Turn(false);
  if (stats.buffered_bytes.value() != 0) std::abort();
  return 0;
}
