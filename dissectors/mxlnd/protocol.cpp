#include "dissectors/mxlnd/protocol.h"

#include "dissectors/lnet/decode.h"
#include "dissectors/mxlnd/decode.h"
#include "dissectors/mxlnd/fields.h"
#include "dissectors/mxlnd/findings.h"
#include "dissectors/mxlnd/summarize.h"
#include "dissectors/mxlnd/tracker.h"

namespace fabscope::mxlnd {
namespace {

void describe_message(const Message& message, FieldTree& tree) {
  const auto envelope = message.context.as<Envelope>();
  decode(envelope.match, message.data, &tree);
  if (!envelope.is_lnet_put) return;
  lnet::hand_over_put(tree, envelope.portal, envelope.lnet_match_bits, {0, message.data.captured.size()});
}

}  // namespace

const Fields field;
const Findings finding;
const Thresholds threshold;
const Limits limit;

const Protocol& protocol() {
  static const Protocol description{
      .name = "mxlnd",
      .filter_name = "mxlnd",
      .label = "MXLND",
      .title = "Lustre MXLND",
      .layer = Layer::driver,
      .types = kTypeNames,
      .fields = field.rows(),
      .findings = finding.rows(),
      .settings = threshold.rows(),
      .limits = limit.rows(),
      .describe = describe_message,
      .summarize = summarize_message,
      .make_tracker = make_tracker,
  };
  return description;
}

}  // namespace fabscope::mxlnd
