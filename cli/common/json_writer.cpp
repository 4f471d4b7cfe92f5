#include "cli/common/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>

#include "dissectors/core/base/utf8.h"

namespace fabscope::cli {
namespace {

constexpr auto kNeedsEscape = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
  }
  return table;
}();

}  // namespace

void JsonWriter::value(double number) {
  if (!std::isfinite(number)) return null();
  // RapidJSON's own conversion is slow, and every line has a time.
  std::array<char, 32> digits{};
  const std::string_view text(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  Prefix(rapidjson::kNumberType);
  out_ << text;
  if (std::trunc(number) == number && text.find('e') == text.npos) out_ << ".0";
}

void JsonWriter::value(Duration duration) {
  constexpr std::uint64_t kSecond = std::nano::den;
  Prefix(rapidjson::kNumberType);
  auto nanos = static_cast<std::uint64_t>(duration.count());
  if (duration < 0ns) {
    out_ << '-';
    nanos = 0 - nanos;
  }
  std::uint64_t fraction = nanos % kSecond;
  std::size_t digits = 9;
  for (; digits > 1 && fraction % 10 == 0; --digits) fraction /= 10;
  (out_ << nanos / kSecond << '.').digits(fraction, digits);
}

void JsonWriter::value(Hex opaque) {
  Prefix(rapidjson::kStringType);
  out_ << '"' << opaque << '"';
}

void JsonWriter::value(HexBytes bytes) {
  Prefix(rapidjson::kStringType);
  out_ << '"' << bytes << '"';
}

void JsonWriter::value(std::string_view text) {
  bool escapes = false;
  for (const char byte : text) escapes |= kNeedsEscape[static_cast<unsigned char>(byte)];
  if (!escapes) {
    name(text);
    return;
  }
  const std::string valid = repair_utf8(text);
  String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
}

void JsonWriter::value(const Value& any) {
  std::visit(
      [this]<typename T>(const T& held) {
        if constexpr (std::same_as<T, std::monostate>) {
          null();
        } else {
          value(held);
        }
      },
      any.data);
}

void JsonWriter::value(const Value::Object& figures) {
  begin_object();
  members(figures);
  end_object();
}

void JsonWriter::members(const Value::Object& figures) {
  for (const Figure& figure : figures) {
    value(figure.key);
    value(figure.value);
  }
}

}  // namespace fabscope::cli
