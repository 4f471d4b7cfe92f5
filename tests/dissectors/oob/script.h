#pragma once

#include "dissectors/oob/wire.h"
#include "tests/support/tcp_talk.h"

/// Builds OOB messages, and jobs that no recording holds.
namespace fabscope::oob::script {

using Ids = std::vector<std::string>;
using test::operator+;

constexpr std::uint16_t kFamily = 0x1234;
constexpr std::uint16_t kPort = 40'000;
constexpr std::uint8_t kKill = 2, kLaunch = 4, kExit = 7, kHalt = 19;

/// A header of any layout, then the payload. `origin` and `destination` are vpids of daemons.
Buffer message(Layout layout, Type type, std::uint32_t origin, std::uint32_t destination, std::uint32_t tag,
               const Buffer& payload, std::uint16_t family = kFamily);
Buffer ident(std::uint32_t origin, std::uint32_t destination, std::string_view version = "4.0.0",
             Layout layout = Layout::c64, std::uint16_t family = kFamily);
Buffer user(std::uint32_t origin, std::uint32_t destination, std::uint32_t tag, const Buffer& payload);

// Items and payloads of Open MPI 4.
Buffer u8(std::uint8_t value);
Buffer u32(std::uint32_t value);
Buffer size(std::uint64_t value);
Buffer string(std::string_view text);
Buffer name(std::uint16_t local_job, std::uint32_t vpid);
Buffer raw(Bytes bytes);
Buffer callback(std::uint32_t vpid, std::string_view addresses);
Buffer output(std::uint32_t rank, std::uint16_t stream, std::string_view text);
Buffer state(std::uint32_t rank, std::uint32_t state, std::int32_t exit_code = 0);
/// The signature, the inner tag and the command.
Buffer delivery(std::uint8_t command);
Buffer deflated(const Buffer& plain);

/// mpirun at 10.0.0.100, and daemon N on nodeN at 10.0.0.N with rank N.
class Cluster : public test::Scenario {
 public:
  using Scenario::Scenario;

  static Endpoint mpirun() { return test::endpoint("10.0.0.100", kPort); }
  static Endpoint node(std::uint32_t vpid) {
    return test::endpoint("10.0.0." + std::to_string(vpid), 50'000);
  }

  test::TcpTalk& link(std::uint32_t vpid);
  /// Connects and shakes hands.
  void greet(std::uint32_t vpid);
  void call_back(std::uint32_t vpid, const std::string& other_addresses = "");
  void send_up(std::uint32_t vpid, std::uint32_t tag, const Buffer& payload);
  /// To each daemon that has called back.
  void order(std::uint8_t command);
  /// Daemons 1 and 2, each with its rank running.
  void start();
  /// SYNs a second apart.
  void dial(test::TcpTalk& talk, int syns);
  std::string fact(std::string_view key) const;

  std::vector<std::uint32_t> up;

 private:
  std::map<std::uint32_t, test::TcpTalk> links_;
};

std::string fact_of(const test::Scenario& scenario, std::string_view key);
bool contains(std::string_view text, std::string_view part);

}  // namespace fabscope::oob::script
