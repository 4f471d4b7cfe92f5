#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <type_traits>

#include "dissectors/core/base/text.h"
#include "dissectors/core/model/field_tree.h"
#include "dissectors/core/model/flow.h"
#include "dissectors/core/model/frame.h"

namespace fabscope {

/// A value that the tracker knew at this message. It is shown as a generated field.
struct Reading {
  const Field* field;
  std::int64_t value;
  bool of_reverse_flow;  ///< an acknowledgement or a returned credit moves the other direction's numbers
};

class Readings {
 public:
  static constexpr std::size_t kCapacity = 12;

  template <std::integral T>
  void add(const Field& field, T value) {
    push({&field, static_cast<std::int64_t>(value), false});
  }
  template <std::integral T>
  void add_reverse(const Field& field, T value) {
    push({&field, static_cast<std::int64_t>(value), true});
  }
  void add(const Field& field, Duration value) { add(field, value.count()); }
  void add_reverse(const Field& field, Duration value) { add_reverse(field, value.count()); }
  void add(const Field& field, PacketId packet) {
    if (packet) add(field, packet.bits());
  }
  void clear() { size_ = 0; }
  std::span<const Reading> view() const { return {items_.data(), size_}; }

 private:
  void push(Reading reading) {
    if (size_ < kCapacity) items_[size_++] = reading;
  }

  std::size_t size_ = 0;
  std::array<Reading, kCapacity> items_;
};

/// What a decoder needs beside the bytes: a layout, a version, match bits. Only its protocol can read it.
class Context {
 public:
  template <typename T>
  static Context of(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(Context));
    Context context;
    std::memcpy(context.bytes_.data(), &value, sizeof value);
    return context;
  }
  template <typename T>
  T as() const {
    std::array<std::uint8_t, sizeof(T)> bytes;
    std::memcpy(bytes.data(), bytes_.data(), sizeof(T));
    return std::bit_cast<T>(bytes);
  }

 private:
  std::array<std::uint8_t, 24> bytes_{};
};

/// How a message stands out, for front ends that draw or colour it.
struct Marks {
  bool resend : 1 = false;
  bool after_loss : 1 = false;  ///< shows that something before it went missing
  bool control : 1 = false;     ///< an acknowledgement, handshake or keep-alive
  bool malformed : 1 = false;
  bool refusal : 1 = false;
  bool carrier : 1 = false;  ///< the layer above publishes a message of its own for these bytes
  bool handshake : 1 =
      false;  ///< says what later messages need to be understood; the flight recorder keeps it
};

/// All that it takes to show a message again, with no tracker. The spans are valid during the sink's call.
struct Message {
  const Protocol* protocol = nullptr;
  std::uint8_t type = 0;
  Marks marks = {};
  PacketRef packet;  ///< the one that completed it
  Payload data;      ///< bulk bytes count as not captured unless the sink needs payloads
  Extents extents;   ///< where `data.captured` came from, in order
  Context context = {};
  std::span<const Reading> readings = {};

  std::string_view type_name() const;
  std::optional<std::int64_t> reading(const Field& field) const {
    for (const Reading& entry : readings) {
      if (entry.field == &field) return entry.value;
    }
    return std::nullopt;
  }
};

/// Appends the message's fields, then its readings.
void describe(const Message& message, FieldTree& tree);
/// Appends the one-line form, from the type's name on.
void summarize(const Message& message, Text& line);

}  // namespace fabscope
