// A Java client for tests/server/test_clients.py, which says what each of these clients does. It
// makes 100 calls, half of them compressed, to the first address, with no service config.
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;

public class Client {
  static class Raw implements MethodDescriptor.Marshaller<byte[]> {
    public InputStream stream(byte[] message) {
      return new ByteArrayInputStream(message);
    }

    public byte[] parse(InputStream stream) {
      try {
        return stream.readAllBytes();
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }

  public static void main(String[] arguments) throws IOException {
    String[] address = arguments[0].split("[:,]");
    byte[] request = Files.readAllBytes(Path.of(arguments[2]));
    byte[] expected = Files.readAllBytes(Path.of(arguments[3]));
    ManagedChannel channel =
        NettyChannelBuilder.forAddress(
                new InetSocketAddress(address[0], Integer.parseInt(address[1])))
            .usePlaintext()
            .build();
    MethodDescriptor<byte[], byte[]> rank =
        MethodDescriptor.newBuilder(new Raw(), new Raw())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("adrank.v1.AdService/Rank")
            .build();
    int answered = 0;
    for (; answered < 100; ++answered) {
      CallOptions options =
          CallOptions.DEFAULT
              .withDeadlineAfter(30, TimeUnit.SECONDS)
              .withCompression(answered % 2 == 0 ? "identity" : "gzip");
      byte[] reply = ClientCalls.blockingUnaryCall(channel, rank, options, request);
      if (!Arrays.equals(reply, expected)) throw new AssertionError(Arrays.toString(reply));
    }
    channel.shutdownNow();
    System.out.println(answered);
  }
}
