#include <algorithm>

#include "cli/common/json.h"
#include "cli/fabprobe/commands.h"

namespace fabscope::cli {
namespace {

using probe::Outcome;
using probe::Reply;

void print_reply(const std::string& target, const Reply& reply, Output& output) {
  std::string outcome(probe::outcome_name(reply.outcome));
  std::ranges::replace(outcome, '_', ' ');
  Text& line = output.text();
  line << Escaped{target} << ' '
       << output.screen().paint(reply.outcome == Outcome::answers ? Style::bold : Style::red, outcome);
  if (reply.round_trip) line << " in " << *reply.round_trip;
  if (reply.version) line << ", version " << Escaped{*reply.version};
  if (reply.identity) line << ", " << Escaped{*reply.identity};
  if (!reply.detail.empty()) line << ": " << reply.detail;
  line << '\n';
  output.flush();
}

Value::Object reply_object(const Reply& reply) {
  return {{"outcome", probe::outcome_name(reply.outcome)},
          {"round_trip", reply.round_trip},
          {"version", reply.version},
          {"identity", reply.identity},
          {"detail", reply.detail}};
}

}  // namespace

Result<> ping_command(const ProbeOptions& options, const probe::StopFlag& stop, Output& output) {
  const std::string& target = options.ping.target;
  std::vector<Reply> replies;
  auto asked = probe::ping(*options.pinger, options.ping, stop, [&](const Reply& reply) {
    replies.push_back(reply);
    if (!options.json) print_reply(target, reply, output);
  });
  if (!asked) return asked;
  if (replies.empty()) return failure("interrupted");

  const Reply& best = *std::ranges::min_element(replies, {}, &Reply::outcome);
  const auto answered =
      static_cast<std::uint64_t>(std::ranges::count(replies, Outcome::answers, &Reply::outcome));
  if (options.json) {
    Value::List all;
    for (const Reply& reply : replies) all.emplace_back(reply_object(reply));
    Value::Object object{{"protocol", options.pinger->name},
                         {"target", target},
                         {"asked", replies.size()},
                         {"answered", answered}};
    std::ranges::move(reply_object(best), std::back_inserter(object));
    object.push_back({"replies", std::move(all)});
    output.text() << to_json(object) << '\n';
  } else if (answered > 0) {
    output.text() << "answered " << answered << " of " << replies.size() << '\n';
  }
  if (answered == 0) return failure("no good answer from {}: {}", target, probe::outcome_name(best.outcome));
  return {};
}

}  // namespace fabscope::cli
