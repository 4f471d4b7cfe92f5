#include "dissectors/mesh/protocol.h"

#include "dissectors/mesh/decode.h"
#include "dissectors/mesh/fields.h"
#include "dissectors/mesh/findings.h"
#include "dissectors/mesh/summarize.h"
#include "dissectors/mesh/tracker.h"

namespace fabscope::mesh {

const Fields field;
const Findings finding;
const Thresholds threshold;
const Limits limit;

const Protocol& protocol() {
  static const Protocol description{
      .name = "mesh",
      .filter_name = "mesh_peer",
      .label = "mesh",
      .title = "Mesh peer link",
      .types = kTypeNames,
      .fields = field.rows(),
      .findings = finding.rows(),
      .settings = threshold.rows(),
      .limits = limit.rows(),
      .carriers = {Carrier::tcp},
      .describe = [](const Message& message,
                     FieldTree& tree) { decode(message.data, message.context.as<Layout>(), &tree); },
      .summarize = summarize_message,
      .make_tracker = make_tracker,
  };
  return description;
}

}  // namespace fabscope::mesh
