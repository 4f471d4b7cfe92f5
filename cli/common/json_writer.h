#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <rapidjson/writer.h>

#include "dissectors/core/model/value.h"

namespace fabscope::cli {

/// Lets RapidJSON append to a Text, through the names that it expects.
// NOLINTBEGIN(readability-identifier-naming)
struct JsonStream {
  using Ch = char;

  void Put(char character) { text << character; }
  void Flush() {}
  /// DEL is the one control character that RapidJSON does not escape.
  friend void PutUnsafe(JsonStream& stream, char character) {
    character == '\x7f' ? stream.text << "\\u007f" : stream.text << character;
  }

  Text& text;
};
// NOLINTEND(readability-identifier-naming)

/// Streams JSON Lines in ASCII, valid whatever bytes the texts hold: invalid UTF-8 becomes U+FFFD.
///
/// RapidJSON copies a byte at a time, so what needs no escaping goes straight into the Text, behind the
/// separator that RapidJSON has written for it.
class JsonWriter : rapidjson::Writer<JsonStream, rapidjson::UTF8<>, rapidjson::ASCII<>> {
 public:
  explicit JsonWriter(Text& out) : Writer(stream_), out_(out), stream_{out} {}

  void begin_object() { StartObject(); }
  void end_object() { EndObject(); }
  void begin_list() { StartArray(); }
  void end_list() { EndArray(); }
  /// After each top-level object.
  void end_line() {
    out_ << '\n';
    Reset(stream_);
  }

  /// A key or value from the source code, such as a field's name. It is not escaped.
  /// Inlined, a literal is copied without a call.
  [[gnu::always_inline]] JsonWriter& name(std::string_view identifier) {
    Prefix(rapidjson::kStringType);
    out_.enclosed('"', identifier);
    return *this;
  }
  template <typename T>
  [[gnu::always_inline]] JsonWriter& member(std::string_view key, const T& known) {
    name(key).value(known);
    return *this;
  }

  void null() { Null(); }
  template <std::integral T>
  void value(T number) {
    if constexpr (std::same_as<T, bool>) {
      Bool(number);
    } else {
      Prefix(rapidjson::kNumberType);
      out_ << number;
    }
  }
  /// Null unless it is finite.
  void value(double number);
  /// Seconds, with every digit.
  void value(Duration duration);
  void value(Hex opaque);
  void value(HexBytes bytes);
  void value(std::string_view text);
  void value(const std::string& text) { value(std::string_view(text)); }
  void value(const char* text) { value(std::string_view(text)); }
  void value(const Value& any);
  template <typename T>
  void value(const std::optional<T>& known) {
    known ? value(*known) : null();
  }
  template <typename T>
  void value(const std::vector<T>& items) {
    begin_list();
    for (const T& item : items) value(item);
    end_list();
  }
  void value(const Value::Object& figures);
  /// Adds them to the open object.
  void members(const Value::Object& figures);

 private:
  Text& out_;
  JsonStream stream_;
};

}  // namespace fabscope::cli
