#include "dissectors/mesh/protocol.h"

#include "dissectors/mesh/decode.h"
#include "dissectors/mesh/fields.h"
#include "dissectors/mesh/summarize.h"

namespace fabscope::mesh {

const Fields field;

const Protocol& protocol() {
  static const Protocol description{
      .name = "mesh",
      .filter_name = "mesh_peer",
      .label = "mesh",
      .title = "Mesh peer link",
      .types = kTypeNames,
      .fields = field.rows(),
      .carriers = {Carrier::tcp},
      .describe = [](const Message& message,
                     FieldTree& tree) { decode(message.data, message.context.as<Layout>(), &tree); },
      .summarize = summarize_message,
  };
  return description;
}

}  // namespace fabscope::mesh
