#include "tests/gui/traffic.h"

#include <random>

#include "capture/dump_file.h"
#include "dissectors/rxd/encode.h"
#include "tests/support/frames.h"

namespace fabscope::test {

void write_pingpong(const std::string& path, std::uint64_t packets, std::uint32_t conversations) {
  using rxd::Type;
  const auto file = capture::DumpFile::create(path, {}).value();
  std::minstd_rand jitter;
  Time now(1'700'000'000s);
  std::uint64_t written = 0;
  const auto send = [&](const Endpoint& from, const Endpoint& to, const rxd::Packet& packet) {
    if (written++ >= packets) return;
    Buffer bytes;
    rxd::encode(packet, bytes);
    const Buffer frame = udp_frame(from, to, bytes);
    must(file->write({Payload::whole(frame), now += 1us * (5 + jitter() % 11), {}}));
  };

  const Endpoint first_client = endpoint("10.0.0.1", 41000);
  const Endpoint server = endpoint("10.1.0.1", 20400);
  const Buffer body(16, 0x55);
  for (std::uint64_t round = 0; 4 * round * conversations < packets; ++round) {
    for (std::uint32_t number = 0; number < conversations; ++number) {
      Endpoint client = first_client.with_port(first_client.port + number % 8);
      client.low += number / 8;
      if (round == 0) {
        const Buffer source = rxd::encode_source(client);
        send(client, server, {.type = Type::rts, .rts_id = 1, .payload = Payload::whole(source)});
        send(server, client, {.type = Type::cts, .rts_id = 1, .cts_id = 1});
      }
      for (const auto& [from, to] : {std::pair(client, server), std::pair(server, client)}) {
        send(from, to, {.flags = rxd::kInline, .peer = 1, .seq = round, .payload = Payload::whole(body)});
        send(to, from, {.type = Type::ack, .peer = 1, .seq = round + 1, .window = 128});
      }
    }
  }
  must(file->close());
}

}  // namespace fabscope::test
