#include "probe/rxd/udp_socket.h"

#include <array>
#include <filesystem>

#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>

#include "dissectors/rxd/wire.h"
#include "probe/base/error.h"
#include "probe/base/number.h"
#include "probe/base/socket.h"

namespace fabscope::probe {
namespace {

/// Tells sockets with equal addresses apart when threads have network namespaces of their own.
std::uint64_t namespace_of(int descriptor) {
  std::uint64_t cookie = 0;
  socklen_t length = sizeof cookie;
  getsockopt(descriptor, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &length);
  return cookie;
}

}  // namespace

std::optional<UdpSocket> UdpSocket::find(const std::string& name) {
  const std::uint64_t ours = namespace_of(Socket(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)).descriptor());
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    const int descriptor = parse_number<int>(entry.path().filename().native()).value_or(-1);
    sockaddr_storage storage{};
    auto* const bound = reinterpret_cast<sockaddr*>(&storage);
    socklen_t length = sizeof storage;
    int protocol = 0;
    socklen_t protocol_length = sizeof protocol;
    if (getsockname(descriptor, bound, &length) == 0 &&
        name == std::string_view(reinterpret_cast<const char*>(bound), length) &&
        getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &protocol_length) == 0 &&
        protocol == IPPROTO_UDP && namespace_of(descriptor) == ours) {
      return UdpSocket(descriptor, {bound, length});
    }
  }
  return std::nullopt;
}

std::uint64_t UdpSocket::drops() const {
  std::array<std::uint32_t, SK_MEMINFO_VARS> counters{};
  socklen_t length = sizeof counters;
  checked(getsockopt(descriptor_, SOL_SOCKET, SO_MEMINFO, counters.data(), &length), "read a socket's drops");
  return counters[SK_MEMINFO_DROPS];
}

void UdpSocket::discard(std::uint64_t seq) const {
  // A socket's filter sees the UDP header first, and loads words as big-endian.
  constexpr std::uint32_t kTypeOffset = 8 + 1;
  constexpr std::uint32_t kSeqOffset = 8 + 8;
  auto program = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS, kTypeOffset),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, static_cast<std::uint32_t>(rxd::Type::ack), 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, static_cast<std::uint32_t>(rxd::Type::rts), 3, 0),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kSeqOffset),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ntohl(static_cast<std::uint32_t>(seq)), 0, 1),
      BPF_STMT(BPF_RET | BPF_K, 0),
      BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
  });
  const sock_fprog filter{program.size(), program.data()};
  checked(setsockopt(descriptor_, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter), "filter a socket");
}

}  // namespace fabscope::probe
