#include "probe/base/control.h"

#include <gmock/gmock.h>

#include "probe/base/error.h"
#include "probe/base/pattern.h"
#include "probe/base/plan.h"

namespace fabscope::probe {
namespace {

TEST(ControlMessage, CarriesEveryByteOnOneLine) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  const std::string line = ControlMessage("ready").set("name", bytes + "%41").line();
  EXPECT_EQ(line.find('\n'), std::string::npos);
  EXPECT_EQ(ControlMessage::parse(line).text("name"), bytes + "%41");
}

TEST(Plan, IsRefusedByAServerIfItAsksForTooMuch) {
  const auto read_with = [](std::string_view key, std::string_view value) {
    ControlMessage message("run");
    Plan{.protocol = "rxd", .window = 16}.write(message);
    return attempt([&] { return Plan::read(ControlMessage::parse(message.set(key, value).line())); });
  };
  EXPECT_EQ(read_with("size", "8388608")->largest_size(), 8U << 20);
  for (const char* size : {"8388609", "-1", "", "1e3", "99999999999999999999"})
    EXPECT_FALSE(read_with("size", size)) << size;
  EXPECT_FALSE(read_with("window", "0"));
  EXPECT_FALSE(read_with("fault", "99"));
  EXPECT_FALSE(read_with("duration", "86400000000001"));
}

TEST(Address, IsReadInEveryForm) {
  EXPECT_EQ(Address::parse("127.0.0.2", 7).text(), "127.0.0.2:7");
  EXPECT_EQ(Address::parse("127.0.0.2:80", 7).text(), "127.0.0.2:80");
  EXPECT_EQ(Address::parse("::1", 7).text(), "[::1]:7");
  EXPECT_EQ(Address::parse("[::1]", 7).text(), "[::1]:7");
  EXPECT_EQ(Address::parse("[::1]:80", std::nullopt).text(), "[::1]:80");
  for (const char* wrong : {"127.0.0.1", "::1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:x"}) {
    EXPECT_THAT(attempt([&] { Address::parse(wrong, std::nullopt); }).error(), testing::HasSubstr("port"));
  }
}

TEST(Pattern, RefusesADamagedOrMisplacedPayload) {
  const Pattern pattern(1, 100);
  const Bytes sent = pattern.payload(5, 100);
  Buffer received(sent.begin(), sent.end());
  EXPECT_TRUE(Pattern(1, 200).matches(5, received));
  EXPECT_FALSE(pattern.matches(6, received));
  EXPECT_FALSE(Pattern(2, 100).matches(5, received));
  received.back() ^= 1;
  EXPECT_FALSE(pattern.matches(5, received));
}

}  // namespace
}  // namespace fabscope::probe
