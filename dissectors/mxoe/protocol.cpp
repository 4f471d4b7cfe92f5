#include "dissectors/mxoe/protocol.h"

#include "dissectors/mxoe/decode.h"
#include "dissectors/mxoe/fields.h"
#include "dissectors/mxoe/findings.h"
#include "dissectors/mxoe/summarize.h"
#include "dissectors/mxoe/tracker.h"

namespace fabscope::mxoe {

const Fields field;
const Findings finding;
const Thresholds threshold;
const Limits limit;

const Protocol& protocol() {
  static const Protocol description{
      .name = "mxoe",
      .filter_name = "mxoe",
      .label = "MXoE",
      .title = "Myrinet Express over Ethernet",
      .layer = Layer::transport,
      .types = kTypeNames,
      .fields = field.rows(),
      .findings = finding.rows(),
      .settings = threshold.rows(),
      .limits = limit.rows(),
      .carriers = {Carrier::ether},
      .ethertype = kEthertype,
      .describe = [](const Message& message,
                     FieldTree& tree) { decode(message.data, message.context.as<Layout>(), &tree); },
      .summarize = summarize_message,
      .make_tracker = make_tracker,
  };
  return description;
}

}  // namespace fabscope::mxoe
