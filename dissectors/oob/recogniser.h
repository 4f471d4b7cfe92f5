#pragma once

#include "dissectors/core/base/bytes.h"
#include "dissectors/oob/wire.h"

/// Tells OOB from other TCP traffic by its bytes alone: there is no magic number and no fixed port.
namespace fabscope::oob {

struct Detection {
  enum class Strength : std::uint8_t {
    none,
    undecided,  ///< more bytes are needed
    weak,       ///< fits, but could by chance
    sure,
  };

  Strength strength = Strength::none;
  Layout layout = Layout::c64;
};

/// An IDENT as the first bytes of a direction.
Detection detect_handshake(Bytes opening);
/// Whether the first bytes of a direction may be a PROBE. Only its echo tells the layout.
bool may_be_probe(Bytes opening);
/// The layout, if the bytes are exactly the echo of a PROBE.
std::optional<Layout> detect_echo(Bytes reply);

/// The first believable USER header that the bytes hold whole. If they reach the next header, that must be
/// believable too.
std::optional<std::size_t> find_user_header(Bytes bytes, Layout layout);
/// USER messages anywhere in the bytes.
Detection detect_messages(Bytes bytes);

}  // namespace fabscope::oob
