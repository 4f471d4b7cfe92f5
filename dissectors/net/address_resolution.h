// ARP (RFC 826) and IPv6 neighbour discovery (RFC 4861), as one kind of message.
#pragma once

#include <optional>

#include "dissectors/net/parse.h"

namespace fabscope::net {

struct AddressResolution {
  bool request = false;
  /// The address that the message speaks for. Not known() in a probe for duplicates, which claims none.
  Endpoint sender;
  Endpoint target;        ///< what a request asks for, or whom an answer is for
  std::uint64_t mac = 0;  ///< of `sender`; 0 where the link has none
};

/// Empty for any other packet.
std::optional<AddressResolution> read_address_resolution(const Parsed& parsed);

}  // namespace fabscope::net
