#include "dissectors/core/model/field.h"

namespace fabscope {

std::string_view name_of(ValueNames names, std::uint64_t value) {
  for (const ValueName& entry : names) {
    if (entry.value == value) return entry.name;
  }
  return {};
}

std::string_view field_type_name(FieldType type) {
  switch (type) {
    case FieldType::group: return "group";
    case FieldType::boolean: return "boolean";
    case FieldType::u8: return "u8";
    case FieldType::u16: return "u16";
    case FieldType::u32: return "u32";
    case FieldType::u64: return "u64";
    case FieldType::i32: return "i32";
    case FieldType::i64: return "i64";
    case FieldType::hex8: return "hex8";
    case FieldType::hex16: return "hex16";
    case FieldType::hex32: return "hex32";
    case FieldType::hex64: return "hex64";
    case FieldType::flags: return "flags";
    case FieldType::real: return "real";
    case FieldType::text: return "text";
    case FieldType::bytes: return "bytes";
    case FieldType::duration: return "duration";
    case FieldType::packet: return "packet";
  }
  return {};
}

}  // namespace fabscope
