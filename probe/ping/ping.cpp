#include "probe/ping/ping.h"

#include "probe/base/error.h"
#include "probe/ping/pingers.h"

namespace fabscope::probe {

std::string_view outcome_name(Outcome outcome) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"answers", "wrong_version", "wrong_key", "foreign", "refused", "silent"});
  return kNames[static_cast<std::size_t>(outcome)];
}

Reply Reply::of(Io io, std::string_view if_silent) {
  if (io == Io::timeout) return {Outcome::silent, std::string(if_silent)};
  return {io == Io::unreachable ? Outcome::silent : Outcome::refused, std::string(io_text(io))};
}

std::span<const Pinger* const> pingers() { return kPingers; }

Result<> ping(const Pinger& pinger, const PingOptions& options, const StopFlag& stop,
              const std::function<void(const Reply&)>& on_reply) {
  return attempt([&] {
    const PingOnce ping_once = pinger.prepare(options);
    Instant due = now();
    for (std::uint32_t asked = 0; asked < options.count; ++asked) {
      sleep_until(due, stop);
      if (stop) return;
      due = now() + options.interval;
      on_reply(ping_once());
    }
  });
}

}  // namespace fabscope::probe
