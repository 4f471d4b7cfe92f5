#include "dissectors/oob/handshakes.h"

#include <fmt/core.h>

namespace fabscope::oob {
namespace {

Subject subject_of(const Greeting& greeting) {
  return {Party::of(greeting.dialer.endpoint), Party::of(greeting.listener.endpoint)};
}

}  // namespace

bool Handshakes::report_if_different(const Greeting& greeting) {
  if (!job_.version || (greeting.layout == accepted_layout_ && greeting.version == *job_.version))
    return false;
  job_.blamed = true;
  job_.commons.out.raise(finding.version_mismatch, subject_of(greeting), greeting.packet, [&] {
    return fmt::format("{} runs {}, but {} runs {} and will not answer it (packet {}; see --prefix)",
                       job_.party(greeting.dialer).name, release_text(greeting.layout, greeting.version),
                       job_.party(greeting.listener).name, release_text(accepted_layout_, *job_.version),
                       greeting.packet.id.record());
  });
  return true;
}

void Handshakes::on_greeting(std::uint64_t link, Greeting greeting) {
  if (!report_if_different(greeting) && job_.commons.claim(share_))
    waiting_.emplace(link, std::move(greeting));
}

void Handshakes::on_answer(std::uint64_t link, Layout layout, std::string_view version) {
  forget(link);
  if (job_.version) return;
  job_.version = kept_text(version);
  accepted_layout_ = layout;
  std::erase_if(waiting_, [this](const auto& entry) { return report_if_different(entry.second); });
  for (const auto& [id, greeting] : std::exchange(hung_up_, {})) report_if_different(greeting);
  update_share();
}

void Handshakes::on_hang_up(std::uint64_t link) {
  if (!job_.version) hung_up_.insert(waiting_.extract(link));
  forget(link);
}

void Handshakes::forget(std::uint64_t link) {
  waiting_.erase(link);
  update_share();
}

void Handshakes::report_hang_ups() {
  for (const auto& entry : std::exchange(hung_up_, {})) {
    const Greeting& greeting = entry.second;
    job_.blamed = true;
    const auto evidence = [&] {
      return fmt::format(
          "{} runs {}, and {} hung up on it, as it does when its own release differs (packet {}; see "
          "--prefix)",
          job_.party(greeting.dialer).name, release_text(greeting.layout, greeting.version),
          job_.party(greeting.listener).name, greeting.packet.id.record());
    };
    job_.commons.out.raise(finding.version_mismatch, subject_of(greeting), greeting.packet, evidence,
                           Severity::warning);
  }
  update_share();
}

}  // namespace fabscope::oob
