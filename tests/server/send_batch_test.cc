#include "server/transport/send_batch.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>
#include <thread>

namespace adrank {
namespace {

using namespace std::chrono_literals;

// Both ends of a TCP connection on loopback, set up as gRPC does it.
class Connection {
 public:
  Connection() {
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof(address);
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT_EQ(bind(listener, generic, size), 0);
    EXPECT_EQ(listen(listener, 1), 0);
    EXPECT_EQ(getsockname(listener, generic, &size), 0);
    EXPECT_EQ(connect(client_, generic, size), 0);
    server_ = accept(listener, nullptr, nullptr);
    close(listener);
    const int on = 1;
    EXPECT_EQ(setsockopt(server_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), 0);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    close(client_);
    close(server_);
  }

  void Send(char byte) const {
    iovec bytes = {&byte, 1};
    msghdr message = {};
    message.msg_iov = &bytes;
    message.msg_iovlen = 1;
    EXPECT_EQ(sendmsg(server_, &message, 0), 1);
  }

  // What the kernel has taken, and has not yet put in a packet.
  int UnsentBytes() const {
    int count = -1;
    ioctl(server_, SIOCOUTQNSD, &count);
    return count;
  }

  std::string Receive(size_t count) const {
    std::string text(count, 0);
    recv(client_, text.data(), count, MSG_WAITALL);
    return text;
  }

 private:
  int client_ = socket(AF_INET, SOCK_STREAM, 0);
  int server_ = -1;
};

void SendInSteps(SendBatch& batch, const Connection& connection, const std::string& text) {
  for (const char byte : text) batch.Run([&] { connection.Send(byte); });
}

TEST(SendBatch, HoldsAllButTheFirstOfABurstUntilAStepSendsNothing) {
  const Connection connection;
  SendBatch batch(1h);
  SendInSteps(batch, connection, "abc");
  EXPECT_EQ(connection.UnsentBytes(), 2);
  EXPECT_TRUE(batch.holding());
  batch.Run([] {});
  EXPECT_EQ(connection.UnsentBytes(), 0);
  EXPECT_FALSE(batch.holding());
  EXPECT_EQ(connection.Receive(3), "abc");
}

TEST(SendBatch, NeverHoldsALoneResponse) {
  const Connection connection;
  SendBatch batch(1h);
  for (int call = 0; call < 3; ++call) {
    SendInSteps(batch, connection, "a");
    EXPECT_EQ(connection.UnsentBytes(), 0);
    batch.Run([] {});
  }
}

TEST(SendBatch, ReleasesOneConnectionWhenItTurnsToAnother) {
  const Connection first;
  const Connection second;
  SendBatch batch(1h);
  SendInSteps(batch, first, "ab");
  SendInSteps(batch, second, "c");
  EXPECT_EQ(first.UnsentBytes(), 0);
  EXPECT_EQ(second.UnsentBytes(), 0);
  EXPECT_FALSE(batch.holding());
}

TEST(SendBatch, ReleasesWithinABurstOnceTheLongestHoldHasPassed) {
  const Connection connection;
  SendBatch batch(0ns);
  SendInSteps(batch, connection, "abc");
  EXPECT_EQ(connection.UnsentBytes(), 0);
}

TEST(SendBatch, HoldsNothingThatIsSentByAnotherThreadOrOutsideAStep) {
  const Connection connection;
  SendBatch batch(1h);
  SendInSteps(batch, connection, "a");
  connection.Send('b');
  EXPECT_EQ(connection.UnsentBytes(), 0);
  batch.Run([&] {
    std::thread([&] { connection.Send('c'); }).join();
    EXPECT_EQ(connection.UnsentBytes(), 0);
  });
}

}  // namespace
}  // namespace adrank
