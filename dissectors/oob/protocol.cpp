#include "dissectors/oob/protocol.h"

#include "dissectors/oob/decode.h"
#include "dissectors/oob/fields.h"
#include "dissectors/oob/findings.h"
#include "dissectors/oob/summarize.h"
#include "dissectors/oob/tracker.h"

namespace fabscope::oob {

const Fields field;
const Findings finding;
const Thresholds threshold;
const Limits limit;

const Protocol& protocol() {
  static const Protocol description{
      .name = "oob",
      .filter_name = "ompi_oob",
      .label = "OOB",
      .title = "Open MPI out-of-band channel",
      .types = kTypeNames,
      .fields = field.rows(),
      .findings = finding.rows(),
      .settings = threshold.rows(),
      .limits = limit.rows(),
      .carriers = {Carrier::tcp},
      .describe = [](const Message& message,
                     FieldTree& tree) { decode(message.data, message.context.as<Dialect>(), &tree); },
      .summarize = summarize_message,
      .make_tracker = make_tracker,
  };
  return description;
}

}  // namespace fabscope::oob
