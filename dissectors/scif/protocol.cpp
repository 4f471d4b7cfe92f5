#include "dissectors/scif/protocol.h"

#include "dissectors/scif/decode.h"
#include "dissectors/scif/fields.h"
#include "dissectors/scif/findings.h"
#include "dissectors/scif/summarize.h"
#include "dissectors/scif/tracker.h"

namespace fabscope::scif {

const Fields field;
const Findings finding;
const Thresholds threshold;

const Protocol& protocol() {
  static const Protocol description{
      .name = "scif",
      .filter_name = "ompi_scif",
      .label = "SCIF",
      .title = "Open MPI SCIF ring",
      .layer = Layer::transport,
      .types = ob1::kTypeNames,
      .fields = field.rows(),
      .findings = finding.rows(),
      .settings = threshold.rows(),
      .reads_dumps = true,
      .describe = [](const Message& message,
                     FieldTree& tree) { decode(message.data, message.context.as<Header>(), &tree); },
      .summarize = summarize_message,
      .make_tracker = make_tracker,
  };
  return description;
}

}  // namespace fabscope::scif
