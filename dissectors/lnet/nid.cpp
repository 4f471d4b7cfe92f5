#include "dissectors/lnet/nid.h"

#include <array>
#include <charconv>

#include <arpa/inet.h>
#include <fmt/core.h>

#include "dissectors/core/model/endpoint.h"
#include "dissectors/core/model/field.h"

namespace fabscope::lnet {
namespace {

constexpr std::uint32_t kLoopback = 9;
constexpr auto kNetworkNames =
    std::to_array<ValueName>({{2, "tcp"}, {5, "o2ib"}, {kLoopback, "lo"}, {12, "mx"}});

}  // namespace

std::optional<Nid> Nid::parse(std::string_view text) {
  const std::size_t at = text.find('@');
  in_addr address{};
  if (at == std::string_view::npos ||
      inet_pton(AF_INET, std::string(text.substr(0, at)).c_str(), &address) != 1) {
    return std::nullopt;
  }
  text.remove_prefix(at + 1);
  for (const ValueName& type : kNetworkNames) {
    if (!text.starts_with(type.name)) continue;
    text.remove_prefix(type.name.size());
    std::uint16_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (!text.empty() && (error != std::errc() || end != text.end())) break;
    return Nid{std::uint64_t{type.value << 16 | number} << 32 | ntohl(address.s_addr)};
  }
  return std::nullopt;
}

std::string Nid::address_text() const {
  const auto address = static_cast<std::uint32_t>(bits);
  if (network() >> 16 == kLoopback) return std::to_string(address);
  return Endpoint{.low = address, .family = Family::ipv4}.host_text();
}

Party Nid::party() const {
  if (network() >> 16 == kLoopback) return {text(), address_text()};
  return Party::named(text(), {.low = static_cast<std::uint32_t>(bits), .family = Family::ipv4});
}

std::string Nid::text() const {
  if (bits == kAny) return "any";
  const std::uint32_t type = network() >> 16;
  const std::uint32_t number = network() & 0xffff;
  const std::string_view name = name_of(kNetworkNames, type);
  if (name.empty()) return fmt::format("{}@<{}:{}>", address_text(), type, number);
  return fmt::format("{}@{}{}", address_text(), name, number == 0 ? "" : std::to_string(number));
}

}  // namespace fabscope::lnet
